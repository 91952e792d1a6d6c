//! What stands in for the headers of libraries that a project's file includes.

use crate::code::macros::operand;
use crate::code::sources::Sources;
use crate::code::tokens::{directives, without_prose, words};
use indexmap::IndexSet;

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

#[derive(Default)]
pub(super) struct StandIns {
    /// Each header's name and text.
    pub headers: Vec<(String, String)>,
    /// Those whose contents are missing.
    pub skipped: Vec<String>,
    /// The macros of the skipped libraries that the source tests, and that no option settles.
    pub tested_macros: Vec<String>,
}

fn is_among(name: &str, headers: &[&str]) -> bool {
    headers.iter().any(|known| name == *known || (known.ends_with('/') && name.starts_with(known)))
}

impl StandIns {
    pub fn new(sources: &Sources, is_cuda: bool) -> Self {
        let mut stand_ins = StandIns::default();
        let mut prefixes = Vec::new();
        // A source that asks whether a header is there gets the true answer.
        for name in sources.foreign.iter().filter(|name| !sources.asks_for(name)) {
            let counterpart = COUNTERPARTS.iter().find(|(known, _)| known == name && !is_cuda);
            let text = if let Some(library) = HOST_LIBRARIES.iter().find(|library| is_among(name, library.headers)) {
                stand_ins.skipped.push(name.clone());
                prefixes.extend(library.macros);
                library.stand_in.into()
            } else if is_among(name, &TEMPLATE_LIBRARIES) {
                format!("#if __has_include_next(<{name}>)\n#include_next <{name}>\n#endif\n")
            } else if is_among(name, &CUDA_RUNTIME_HEADERS) {
                CUDA_RUNTIME.into()
            } else if let Some((_, text)) = counterpart {
                (*text).into()
            } else {
                continue;
            };
            stand_ins.headers.push((name.clone(), text));
        }
        if !prefixes.is_empty() {
            stand_ins.tested_macros = tested_macros(sources, &prefixes);
        }
        stand_ins
    }
}

fn tested_macros(sources: &Sources, prefixes: &[&str]) -> Vec<String> {
    let code = sources.code;
    let is_settled = |name: &str| {
        code.define_names().any(|given| given == name)
            || code.flags.iter().any(|flag| words(flag).any(|word| word == name || word.get(1..) == Some(name)))
    };
    let mut tested = IndexSet::new();
    for text in sources.texts() {
        let text = without_prose(text);
        let lines = directives(&text).into_iter().map(|range| &text[range]);
        let conditions =
            lines.filter_map(|line| ["if", "ifdef", "ifndef", "elif"].iter().find_map(|kind| operand(line, kind)));
        let names = conditions.flat_map(words).filter(|name| prefixes.iter().any(|prefix| name.starts_with(prefix)));
        tested.extend(names.filter(|name| !is_settled(name)).map(String::from));
    }
    tested.into_iter().collect()
}
