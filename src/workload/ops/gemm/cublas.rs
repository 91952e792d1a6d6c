use super::library::{Blas, HandleFunctions, Handles, Library, Plan, Pointer};
use super::problem::Problem;
use crate::device::Context;
use crate::error::Result;
use crate::tensor::DType;
use std::ffi::c_int;
use std::path::PathBuf;
use std::rc::Rc;

const ITS_OWN_CHOICE: c_int = -1;

#[rustfmt::skip]
type Gemm = unsafe extern "C" fn(
    Pointer, c_int, c_int, c_int, c_int, c_int,
    *const u64, u64, c_int, c_int, i64,
    u64, c_int, c_int, i64,
    *const u64, u64, c_int, c_int, i64,
    c_int, c_int, c_int,
) -> c_int;

pub(super) struct Cublas {
    library: Library,
    handles: Handles,
    gemm: Gemm,
    version: [c_int; 3],
}

impl Cublas {
    pub fn open(folders: &[PathBuf]) -> Result<Rc<dyn Blas>> {
        let library = Library::open("cuBLAS", "libcublas.so", folders)?;
        let mut version = [0; 3];
        // SAFETY: these are the functions' types.
        let gemm = unsafe {
            let get: unsafe extern "C" fn(c_int, *mut c_int) -> c_int = library.function("cublasGetProperty")?;
            for (property, part) in (0..).zip(&mut version) {
                library.check("give its version", get(property, part))?;
            }
            library.function("cublasGemmStridedBatchedEx")?
        };
        let names = HandleFunctions {
            create: "cublasCreate_v2",
            destroy: "cublasDestroy_v2",
            set_stream: Some("cublasSetStream_v2"),
        };
        Ok(Rc::new(Cublas { library, handles: Handles::new(names), gemm, version }))
    }

    /// Its codes for elements of that type, and for sums in it.
    fn types_of(&self, dtype: DType) -> Result<(c_int, c_int)> {
        Ok(match dtype {
            DType::F32 => (0, 68),
            DType::F64 => (1, 70),
            DType::F16 => (2, 64),
            DType::I8 => (3, 72),
            DType::I32 => (10, 72),
            DType::Bf16 => (14, 68),
            _ => return Err(self.library.lacks(format_args!("gemm for {dtype}"))),
        })
    }
}

impl Blas for Cublas {
    fn describe(&self) -> String {
        format!("cuBLAS {}", crate::text::join(self.version, "."))
    }

    fn plan(self: Rc<Self>, _: &Context, problem: &Problem) -> Result<Box<dyn Plan>> {
        if problem.c != problem.d || problem.solution != 0 || problem.accumulate == DType::Bf16 {
            return Err(self.library.lacks("numbered solutions, sums in bf16, or term that is not the result itself"));
        }
        let (input_type, _) = self.types_of(problem.a.dtype)?;
        let (result_type, _) = self.types_of(problem.d.dtype)?;
        let (_, sum_type) = self.types_of(problem.accumulate)?;
        Ok(Box::new(CublasPlan { cublas: self, problem: problem.clone(), input_type, result_type, sum_type }))
    }
}

struct CublasPlan {
    cublas: Rc<Cublas>,
    problem: Problem,
    input_type: c_int,
    result_type: c_int,
    sum_type: c_int,
}

impl Plan for CublasPlan {
    fn queue(&self, stream: &Context) -> Result<()> {
        let Cublas { library, handles, gemm, .. } = &*self.cublas;
        let Problem { a, b, d, m, n, k, batch, alpha, beta, .. } = &self.problem;
        let handle = handles.for_stream(library, stream)?;
        // SAFETY: the problem describes buffers that outlive this plan.
        #[rustfmt::skip]
        let status = unsafe {
            gemm(
                handle, a.is_transposed.into(), b.is_transposed.into(), *m as c_int, *n as c_int, *k as c_int,
                alpha, a.address, self.input_type, a.leading as c_int, a.batch_stride,
                b.address, self.input_type, b.leading as c_int, b.batch_stride,
                beta, d.address, self.result_type, d.leading as c_int, d.batch_stride,
                *batch as c_int, self.sum_type, ITS_OWN_CHOICE,
            )
        };
        library.check("multiply", status)
    }
}
