use super::library::{Blas, HandleFunctions, Handles, Library, Plan, Pointer};
use super::problem::{Matrix, Problem};
use crate::device::Context;
use crate::error::Result;
use crate::tensor::DType;
use std::ffi::{CStr, c_char, c_int};
use std::path::PathBuf;
use std::rc::Rc;

const AS_IT_IS: c_int = 111;
const TRANSPOSED: c_int = 112;
const BY_SOLUTION_INDEX: c_int = 1;

#[rustfmt::skip]
type Gemm = unsafe extern "C" fn(
    Pointer, c_int, c_int, c_int, c_int, c_int,
    *const u64, u64, c_int, c_int, i64,
    u64, c_int, c_int, i64,
    *const u64, u64, c_int, c_int, i64,
    u64, c_int, c_int, i64,
    c_int, c_int, c_int, i32, u32,
) -> c_int;

pub(super) struct Rocblas {
    library: Library,
    handles: Handles,
    gemm: Gemm,
    version: String,
}

impl Rocblas {
    pub fn open(folders: &[PathBuf]) -> Result<Rc<dyn Blas>> {
        let library = Library::open("rocBLAS", "librocblas.so", folders)?;
        let mut version = [0; 256];
        // SAFETY: these are the functions' types, and the text ends within its array.
        let (gemm, version) = unsafe {
            let get: unsafe extern "C" fn(*mut c_char, usize) -> c_int =
                library.function("rocblas_get_version_string")?;
            library.check("give its version", get(version.as_mut_ptr(), version.len() - 1))?;
            (library.function("rocblas_gemm_strided_batched_ex")?, CStr::from_ptr(version.as_ptr()).to_string_lossy())
        };
        let version = version.trim_end_matches('.').into();
        let names = HandleFunctions {
            create: "rocblas_create_handle",
            destroy: "rocblas_destroy_handle",
            set_stream: Some("rocblas_set_stream"),
        };
        Ok(Rc::new(Rocblas { library, handles: Handles::new(names), gemm, version }))
    }

    fn type_of(&self, dtype: DType) -> Result<c_int> {
        Ok(match dtype {
            DType::F16 => 150,
            DType::F32 => 151,
            DType::F64 => 152,
            DType::I8 => 160,
            DType::I32 => 162,
            DType::Bf16 => 168,
            _ => return Err(self.library.lacks(format_args!("gemm for {dtype}"))),
        })
    }
}

impl Blas for Rocblas {
    fn describe(&self) -> String {
        format!("rocBLAS {}", self.version)
    }

    fn plan(self: Rc<Self>, _: &Context, problem: &Problem) -> Result<Box<dyn Plan>> {
        // MIGraphX does this too, and numbers its solutions for the problem that results.
        let problem = problem.without_batch().unwrap_or_else(|| problem.clone());
        let input_type = self.type_of(problem.a.dtype)?;
        let result_type = self.type_of(problem.d.dtype)?;
        let sum_type = self.type_of(problem.accumulate)?;
        Ok(Box::new(RocblasPlan { rocblas: self, problem, input_type, result_type, sum_type }))
    }
}

struct RocblasPlan {
    rocblas: Rc<Rocblas>,
    problem: Problem,
    input_type: c_int,
    result_type: c_int,
    sum_type: c_int,
}

impl Plan for RocblasPlan {
    fn queue(&self, stream: &Context) -> Result<()> {
        let Rocblas { library, handles, gemm, .. } = &*self.rocblas;
        let Problem { a, b, c, d, m, n, k, batch, alpha, beta, solution, .. } = &self.problem;
        let operation = |matrix: &Matrix| if matrix.is_transposed { TRANSPOSED } else { AS_IT_IS };
        let handle = handles.for_stream(library, stream)?;
        // SAFETY: the problem describes buffers that outlive this plan.
        #[rustfmt::skip]
        let status = unsafe {
            gemm(
                handle, operation(a), operation(b), *m as c_int, *n as c_int, *k as c_int,
                alpha, a.address, self.input_type, a.leading as c_int, a.batch_stride,
                b.address, self.input_type, b.leading as c_int, b.batch_stride,
                beta, c.address, self.result_type, c.leading as c_int, c.batch_stride,
                d.address, self.result_type, d.leading as c_int, d.batch_stride,
                *batch as c_int, self.sum_type, BY_SOLUTION_INDEX, *solution, 0,
            )
        };
        library.check("multiply", status)
    }
}
