use super::library::{Blas, HandleFunctions, Handles, Library, Owned, Plan, Pointer};
use super::problem::{Matrix, Problem};
use crate::device::{Buffer, Context};
use crate::error::Result;
use crate::tensor::{DType, Shape};
use std::cell::{Cell, RefCell};
use std::ffi::{c_int, c_void};
use std::path::PathBuf;
use std::rc::Rc;

const AS_IT_IS: i32 = 111;
const TRANSPOSED: i32 = 112;
/// Attributes of a product, of a layout and of a preference.
const OPERATION_OF_A: c_int = 0;
const OPERATION_OF_B: c_int = 1;
const BATCH_COUNT: c_int = 0;
const BATCH_STRIDE: c_int = 1;
const MOST_WORKSPACE: c_int = 1;
/// As much as MIGraphX offers it.
const MOST_WORKSPACE_BYTES: u64 = 256 << 20;

/// Only its C++ interface takes a solution by its number.
const SOLUTIONS_BY_INDEX: &str =
    "_ZN13hipblaslt_ext17getAlgosFromIndexEPvRSt6vectorIiSaIiEERS1_I33_hipblasLtMatmulHeuristicResult_tSaIS5_EE";
const IS_SUPPORTED: &str = "_ZN13hipblaslt_ext21matmulIsAlgoSupportedEPvP27hipblasLtMatmulDescOpaque_tPKvP29hipblasLtMatrixLayoutOpaque_tS6_S4_S6_S6_R22_hipblasLtMatmulAlgo_tRm";

/// `hipblasLtMatmulHeuristicResult_t`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
struct Solution {
    algorithm: [u64; 3],
    workspace_bytes: usize,
    rest: [u32; 6],
}

/// `std::vector`.
#[repr(C)]
struct Vector<T> {
    begin: *mut T,
    end: *mut T,
    end_of_room: *mut T,
}

#[rustfmt::skip]
type Matmul = unsafe extern "C" fn(
    Pointer, Pointer,
    *const u64, u64, Pointer, u64, Pointer,
    *const u64, u64, Pointer, u64, Pointer,
    *const [u64; 3], u64, usize, Pointer,
) -> c_int;

pub(super) struct Hipblaslt {
    library: Library,
    handles: Handles,
    matmul: Matmul,
    version: c_int,
    /// The most that any plan needs.
    workspace_bytes: Cell<usize>,
    /// One for each stream.
    workspaces: RefCell<Vec<(Pointer, Buffer)>>,
}

impl Hipblaslt {
    pub fn open(ctx: &Context, folders: &[PathBuf]) -> Result<Rc<dyn Blas>> {
        let library = Library::open("hipBLASLt", "libhipblaslt.so", folders)?;
        let handles =
            Handles::new(HandleFunctions { create: "hipblasLtCreate", destroy: "hipblasLtDestroy", set_stream: None });
        let mut version = 0;
        // SAFETY: these are the functions' types.
        let matmul = unsafe {
            let get: unsafe extern "C" fn(Pointer, *mut c_int) -> c_int = library.function("hipblasLtGetVersion")?;
            library.check("give its version", get(handles.for_stream(&library, ctx)?, &mut version))?;
            library.function("hipblasLtMatmul")?
        };
        Ok(Rc::new(Hipblaslt {
            library,
            handles,
            matmul,
            version,
            workspace_bytes: 0.into(),
            workspaces: RefCell::default(),
        }))
    }

    fn type_of(&self, dtype: DType) -> Result<c_int> {
        Ok(match dtype {
            DType::F32 => 0,
            DType::F64 => 1,
            DType::F16 => 2,
            DType::I8 => 3,
            DType::I32 => 10,
            DType::Bf16 => 14,
            DType::F8E4M3 => 28,
            DType::F8E5M2 => 29,
            DType::F8E4M3Fnuz => 1000,
            DType::F8E5M2Fnuz => 1001,
            _ => return Err(self.library.lacks(format_args!("gemm for {dtype}"))),
        })
    }

    /// # Safety
    /// `setter` is the function for objects of that kind, and `T` the attribute's type.
    unsafe fn set<T>(&self, setter: &str, object: &Owned, attribute: c_int, value: T) -> Result<()> {
        let set: unsafe extern "C" fn(Pointer, c_int, *const c_void, usize) -> c_int =
            unsafe { self.library.function(setter) }?;
        self.library.check("describe the product", unsafe {
            set(object.pointer, attribute, (&raw const value).cast(), size_of::<T>())
        })
    }

    fn layout(&self, matrix: &Matrix, batch: i64) -> Result<Owned> {
        const SET: &str = "hipblasLtMatrixLayoutSetAttribute";
        let dtype = self.type_of(matrix.dtype)?;
        // SAFETY: these are the types of the functions and of the attributes.
        unsafe {
            let create: unsafe extern "C" fn(*mut Pointer, c_int, i64, i64, i64) -> c_int =
                self.library.function("hipblasLtMatrixLayoutCreate")?;
            let create = |layout| create(layout, dtype, matrix.rows, matrix.columns, matrix.leading);
            let layout = Owned::new(&self.library, "hipblasLtMatrixLayoutDestroy", create)?;
            if batch > 1 {
                self.set(SET, &layout, BATCH_COUNT, batch as i32)?;
                self.set(SET, &layout, BATCH_STRIDE, matrix.batch_stride)?;
            }
            Ok(layout)
        }
    }

    fn product(&self, problem: &Problem) -> Result<Owned> {
        let sum_type = match problem.accumulate {
            DType::F32 => 2,
            DType::F64 => 7,
            DType::I32 => 9,
            other => return Err(self.library.lacks(format_args!("sums in {other}"))),
        };
        let scale_type = self.type_of(problem.accumulate)?;
        // SAFETY: these are the types of the functions and of the attributes.
        unsafe {
            let create: unsafe extern "C" fn(*mut Pointer, c_int, c_int) -> c_int =
                self.library.function("hipblasLtMatmulDescCreate")?;
            let product = Owned::new(&self.library, "hipblasLtMatmulDescDestroy", |product| {
                create(product, sum_type, scale_type)
            })?;
            for (attribute, matrix) in [(OPERATION_OF_A, problem.a), (OPERATION_OF_B, problem.b)] {
                let operation = if matrix.is_transposed { TRANSPOSED } else { AS_IT_IS };
                self.set("hipblasLtMatmulDescSetAttribute", &product, attribute, operation)?;
            }
            Ok(product)
        }
    }

    /// The address and the size of a stream's.
    fn workspace(&self, stream: &Context) -> Result<(u64, usize)> {
        let bytes = self.workspace_bytes.get();
        if bytes == 0 {
            return Ok((0, 0));
        }
        let mut all = self.workspaces.borrow_mut();
        let suits = |(own, buffer): &&(Pointer, Buffer)| {
            *own == stream.raw_stream() && buffer.shape().elements() >= bytes as u64
        };
        if let Some((_, buffer)) = all.iter().find(suits) {
            return Ok((buffer.address(), bytes));
        }
        let buffer = Buffer::new(stream, &Shape::new(DType::U8, &[bytes as u64])?)?;
        let address = buffer.address();
        all.push((stream.raw_stream(), buffer));
        Ok((address, bytes))
    }
}

impl Blas for Hipblaslt {
    fn describe(&self) -> String {
        format!("hipBLASLt {}.{}.{}", self.version / 100_000, self.version / 100 % 1000, self.version % 100)
    }

    fn plan(self: Rc<Self>, ctx: &Context, problem: &Problem) -> Result<Box<dyn Plan>> {
        let layout = |matrix| self.layout(matrix, problem.batch);
        let layouts = [layout(&problem.a)?, layout(&problem.b)?, layout(&problem.c)?, layout(&problem.d)?];
        let product = self.product(problem)?;
        let handle = self.handles.for_stream(&self.library, ctx)?;
        let mut plan = HipblasltPlan {
            product,
            layouts,
            problem: problem.clone(),
            solution: Solution::default(),
            hipblaslt: self,
        };
        plan.solution =
            if problem.solution == 0 { plan.its_own_choice(handle) } else { plan.numbered_solution(handle) }?;
        let most = &plan.hipblaslt.workspace_bytes;
        most.set(most.get().max(plan.solution.workspace_bytes));
        Ok(Box::new(plan))
    }
}

struct HipblasltPlan {
    product: Owned,
    /// Of `a`, `b`, `c` and `d`.
    layouts: [Owned; 4],
    problem: Problem,
    solution: Solution,
    hipblaslt: Rc<Hipblaslt>,
}

impl HipblasltPlan {
    fn layouts(&self) -> [Pointer; 4] {
        self.layouts.each_ref().map(|layout| layout.pointer)
    }

    fn its_own_choice(&self, handle: Pointer) -> Result<Solution> {
        type Choose = unsafe extern "C" fn(
            Pointer,
            Pointer,
            Pointer,
            Pointer,
            Pointer,
            Pointer,
            Pointer,
            c_int,
            *mut Solution,
            *mut c_int,
        ) -> c_int;
        let library = &self.hipblaslt.library;
        let [a, b, c, d] = self.layouts();
        let mut solution = Solution::default();
        let mut found = 0;
        // SAFETY: these are the functions' types, and there is room for the one solution that is asked for.
        let status = unsafe {
            let create: unsafe extern "C" fn(*mut Pointer) -> c_int =
                library.function("hipblasLtMatmulPreferenceCreate")?;
            let preference = Owned::new(library, "hipblasLtMatmulPreferenceDestroy", |preference| create(preference))?;
            self.hipblaslt.set(
                "hipblasLtMatmulPreferenceSetAttribute",
                &preference,
                MOST_WORKSPACE,
                MOST_WORKSPACE_BYTES,
            )?;
            let choose: Choose = library.function("hipblasLtMatmulAlgoGetHeuristic")?;
            choose(handle, self.product.pointer, a, b, c, d, preference.pointer, 1, &mut solution, &mut found)
        };
        if status != 0 || found == 0 {
            return Err(library.lacks(format_args!("kernel for this product of {} on this GPU", self.problem.a.dtype)));
        }
        Ok(solution)
    }

    fn numbered_solution(&self, handle: Pointer) -> Result<Solution> {
        type Find = unsafe extern "C" fn(Pointer, *mut Vector<i32>, *mut Vector<Solution>) -> c_int;
        type Fit = unsafe extern "C" fn(
            Pointer,
            Pointer,
            *const u64,
            Pointer,
            Pointer,
            *const u64,
            Pointer,
            Pointer,
            *mut [u64; 3],
            *mut usize,
        ) -> c_int;
        let library = &self.hipblaslt.library;
        let Problem { alpha, beta, solution: number, .. } = &self.problem;
        let unfit = || {
            library.lacks(format_args!("solution {number} for this product; a program keeps the numbers of the version that it was compiled with"))
        };
        let [a, b, c, d] = self.layouts();
        let mut numbers = [*number];
        let range = numbers.as_mut_ptr_range();
        let mut wanted = Vector { begin: range.start, end: range.end, end_of_room: range.end };
        let null = std::ptr::null_mut();
        let mut found = Vector { begin: null, end: null, end_of_room: null };
        // SAFETY: these are the functions' types. The first only reads its numbers, and allocates its answer with malloc.
        unsafe {
            let status = library.function::<Find>(SOLUTIONS_BY_INDEX)?(handle, &mut wanted, &mut found);
            let first = (status == 0 && found.begin < found.end).then(|| *found.begin);
            libc::free(found.begin.cast());
            let mut solution = first.ok_or_else(unfit)?;
            let Solution { algorithm, workspace_bytes, .. } = &mut solution;
            match library.function::<Fit>(IS_SUPPORTED)?(
                handle,
                self.product.pointer,
                alpha,
                a,
                b,
                beta,
                c,
                d,
                algorithm,
                workspace_bytes,
            ) {
                0 => Ok(solution),
                _ => Err(unfit()),
            }
        }
    }
}

impl Plan for HipblasltPlan {
    fn queue(&self, stream: &Context) -> Result<()> {
        let Hipblaslt { library, handles, matmul, .. } = &*self.hipblaslt;
        let Problem { a, b, c, d, alpha, beta, .. } = &self.problem;
        let [a_layout, b_layout, c_layout, d_layout] = self.layouts();
        let handle = handles.for_stream(library, stream)?;
        let (workspace, workspace_bytes) = self.hipblaslt.workspace(stream)?;
        // SAFETY: the problem describes buffers that outlive this plan.
        #[rustfmt::skip]
        let status = unsafe {
            matmul(
                handle, self.product.pointer,
                alpha, a.address, a_layout, b.address, b_layout,
                beta, c.address, c_layout, d.address, d_layout,
                &self.solution.algorithm, workspace, workspace_bytes, stream.raw_stream(),
            )
        };
        library.check("multiply", status)
    }
}
