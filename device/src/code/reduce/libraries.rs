//! What stands in for the headers of libraries that a project's file includes.

use crate::code::macros::operand;
use crate::code::sources::Sources;
use crate::code::tokens::{directives, without_prose, words};
use std::collections::BTreeSet;

/// A library that only host code uses.
struct Library {
    /// Its headers and its folders. A name that only starts like one may be the project's own.
    headers: &'static [&'static str],
    /// How its macros start.
    macros: &'static [&'static str],
    stand_in: &'static str,
}

/// With these, a function on tensors can keep its declaration, and a kernel's overloads for PyTorch's types theirs.
const PYTORCH: &str = "namespace c10 { struct Half; struct BFloat16; struct Float8_e4m3fn; struct Float8_e4m3fnuz; \
                       struct Float8_e5m2; struct Float8_e5m2fnuz; }
namespace at { using namespace c10; class Tensor; }
namespace torch { using namespace at; }
#define C10_HOST __host__
#define C10_DEVICE __device__
#define C10_HOST_DEVICE __host__ __device__
#define C10_RESTRICT __restrict
#define C10_ALWAYS_INLINE __attribute__((__always_inline__)) inline
#define C10_LAUNCH_BOUNDS_1(threads) __launch_bounds__(threads)
#define C10_LAUNCH_BOUNDS_2(threads, blocks) __launch_bounds__(threads, blocks)
";

const fn library(headers: &'static [&'static str], macros: &'static [&'static str]) -> Library {
    Library { headers, macros, stand_in: "" }
}

const HOST_LIBRARIES: [Library; 14] = [
    Library { headers: &["torch/", "ATen/", "c10/"], macros: &["TORCH_", "C10_", "AT_"], stand_in: PYTORCH },
    library(&["pybind11/", "Python.h"], &["PYBIND11_", "PY_"]),
    library(&["mpi.h"], &["MPI_", "OMPI_"]),
    library(&["GL/", "glad/", "GLFW/", "vulkan/"], &["GL_", "GLFW_", "VK_"]),
    library(&["hipblas/", "hipblas.h", "hipblaslt/", "hipblaslt.h"], &["HIPBLAS", "hipblasVersion"]),
    library(&["rocblas/", "rocblas.h"], &["ROCBLAS_"]),
    library(&["hipfft/", "hipfft.h", "rocfft/", "rocfft.h"], &["hipfftVersion", "rocfft_version"]),
    library(&["hipsparse/", "hipsparse.h", "rocsparse/", "rocsparse.h"], &["hipsparseVersion", "ROCSPARSE_"]),
    library(&["hipsolver/", "hipsolver.h", "rocsolver/", "rocsolver.h"], &["hipsolverVersion", "ROCSOLVER_"]),
    library(&["rccl/", "rccl.h", "nccl.h"], &["NCCL_", "RCCL_"]),
    library(&["miopen/", "cudnn.h"], &["MIOPEN_", "CUDNN_"]),
    library(&["cublas.h", "cublas_v2.h", "cublasLt.h"], &["CUBLAS"]),
    library(&["cufft.h", "cusparse.h", "cusolverDn.h", "curand.h"], &["CUFFT_", "CUSPARSE_", "CUSOLVER_", "CURAND_"]),
    library(
        &[
            "roctracer/",
            "roctx.h",
            "nvtx3/",
            "nvToolsExt.h",
            "nvml.h",
            "cuda_profiler_api.h",
            "hip/hip_ext.h",
            "hip/hiprtc.h",
        ],
        &[],
    ),
];

/// These set no macro of a kernel's, so one that does not use them compiles where they are not installed.
const TEMPLATE_LIBRARIES: [&str; 4] = ["hipcub/", "cub/", "rocprim/", "thrust/"];

const CUDA_RUNTIME_HEADERS: [&str; 4] =
    ["cuda_runtime.h", "cuda_runtime_api.h", "cuda.h", "device_launch_parameters.h"];
const CUDA_RUNTIME: &str = "#include <hip/hip_runtime.h>\ntypedef struct CUstream_st *cudaStream_t;\n";

/// What a source may expect beside CUDA's headers. Only NVRTC sets the last.
const CUDA_MACROS: [&str; 3] = ["CUDART_VERSION", "CUDA_VERSION", "__CUDA_ARCH__"];

/// CUDA's headers for device code, each in HIP's words.
const COUNTERPARTS: [(&str, &str); 4] = [
    ("cuda_fp16.h", "#include <hip/hip_fp16.h>\n"),
    (
        "cuda_bf16.h",
        "#include <hip/hip_bf16.h>\ntypedef __hip_bfloat16 __nv_bfloat16, nv_bfloat16;\n\
         typedef __hip_bfloat162 __nv_bfloat162, nv_bfloat162;\n",
    ),
    ("cooperative_groups.h", "#include <hip/hip_runtime.h>\n#include <hip/hip_cooperative_groups.h>\n"),
    ("cooperative_groups/reduce.h", "#include <hip/cooperative_groups/hip_reduce.h>\n"),
];

/// Above any library's version, and true in a condition.
const OTHER_VALUE: &str = "999999999";

#[derive(Default)]
pub(super) struct StandIns {
    /// Each header's name and text.
    pub headers: Vec<(String, String)>,
    /// Those whose contents are missing.
    pub skipped: Vec<String>,
    /// For each header, the macros that the real one may set, that the source tests, and that no option settles.
    tested_macros: Vec<Vec<String>>,
}

fn is_among(name: &str, headers: &[&str]) -> bool {
    headers.iter().any(|known| name == *known || (known.ends_with('/') && name.starts_with(known)))
}

impl StandIns {
    pub fn new(sources: &Sources, is_cuda: bool) -> Self {
        let mut stand_ins = StandIns::default();
        let tested = tested_macros(sources);
        let cuda_macros = if is_cuda { &CUDA_MACROS[..2] } else { &CUDA_MACROS };
        // A source that asks whether a header is there gets the true answer.
        for name in sources.foreign.iter().filter(|name| !sources.asks_for(name)) {
            let counterpart = COUNTERPARTS.iter().find(|(known, _)| known == name && !is_cuda);
            let library = HOST_LIBRARIES.iter().find(|library| is_among(name, library.headers));
            let (text, prefixes) = if let Some(library) = library {
                stand_ins.skipped.push(name.clone());
                (library.stand_in.into(), library.macros)
            } else if is_among(name, &TEMPLATE_LIBRARIES) {
                (format!("#if __has_include_next(<{name}>)\n#include_next <{name}>\n#endif\n"), &[][..])
            } else if is_among(name, &CUDA_RUNTIME_HEADERS) {
                (CUDA_RUNTIME.into(), cuda_macros)
            } else if let Some((_, text)) = counterpart {
                ((*text).into(), cuda_macros)
            } else {
                continue;
            };
            stand_ins.headers.push((name.clone(), text));
            let is_its_own = |name: &&String| prefixes.iter().any(|prefix| name.starts_with(prefix));
            stand_ins.tested_macros.push(tested.iter().filter(is_its_own).cloned().collect());
        }
        stand_ins
    }

    pub fn tested_macros(&self) -> BTreeSet<&String> {
        self.tested_macros.iter().flatten().collect()
    }

    /// The headers as they would be if they set each of those macros.
    pub fn headers_with_macros(&self) -> Vec<(String, String)> {
        let with_macros = |((name, text), macros): (&(String, String), &Vec<String>)| {
            let lines = macros.iter().map(|name| format!("#ifndef {name}\n#define {name} {OTHER_VALUE}\n#endif\n"));
            (name.clone(), format!("{text}\n{}", String::from_iter(lines)))
        };
        self.headers.iter().zip(&self.tested_macros).map(with_macros).collect()
    }
}

fn tested_macros(sources: &Sources) -> Vec<String> {
    let code = sources.code;
    let is_settled = |name: &str| {
        code.define_names().any(|given| given == name)
            || code.flags.iter().any(|flag| words(flag).any(|word| word == name || word.get(1..) == Some(name)))
    };
    let mut tested = BTreeSet::new();
    for text in sources.texts() {
        let text = without_prose(text);
        let lines = directives(&text).into_iter().map(|range| &text[range]);
        let conditions =
            lines.filter_map(|line| ["if", "ifdef", "ifndef", "elif"].iter().find_map(|kind| operand(line, kind)));
        tested.extend(conditions.flat_map(words).filter(|name| !is_settled(name)).map(String::from));
    }
    tested.into_iter().collect()
}
