//! Reads DLPack capsules.

use crate::errors::bad_input;
use pyo3::prelude::*;

/// `DLTensor`, which a `DLManagedTensor` starts with.
#[repr(C)]
struct Tensor {
    data: usize,
    _device: [i32; 2],
    rank: i32,
    type_code: u8,
    bits: u8,
    lanes: u16,
    dims: *const i64,
    /// Null if it is row-major.
    strides: *const i64,
    byte_offset: u64,
}

fn type_name(&Tensor { type_code, bits, lanes, .. }: &Tensor) -> PyResult<String> {
    Ok(match (type_code, bits, lanes) {
        (0, _, 1) => format!("i{bits}"),
        (1, _, 1) => format!("u{bits}"),
        (2, _, 1) => format!("f{bits}"),
        (4, 16, 1) => "bf16".into(),
        (5, _, 1) => format!("complex{bits}"),
        (6, 8, 1) => "bool".into(),
        (10, 8, 1) => "f8e4m3".into(),
        (11, 8, 1) => "f8e4m3fnuz".into(),
        (12, 8, 1) => "f8e5m2".into(),
        (13, 8, 1) => "f8e5m2fnuz".into(),
        _ => {
            let kind = format!("DLPack code {type_code}, {lanes} x {bits} bits");
            return Err(bad_input(format!("hiptime has no type for this tensor ({kind}); view it as a real type")));
        }
    })
}

/// The type's name, the dimensions, the strides in elements unless it is row-major, and the address.
type Description = (String, Vec<i64>, Option<Vec<i64>>, u64);

/// The capsule is not consumed: it goes on owning the memory, and must be kept while that is in use.
#[pyfunction]
pub fn read_dlpack(capsule: &Bound<PyAny>) -> PyResult<Description> {
    // SAFETY: this checks the object's type and name, and by the protocol such a capsule points to a managed tensor.
    let tensor =
        unsafe { pyo3::ffi::PyCapsule_GetPointer(capsule.as_ptr(), c"dltensor".as_ptr()).cast::<Tensor>().as_ref() };
    let Some(tensor) = tensor else {
        drop(PyErr::take(capsule.py()));
        return Err(bad_input("__dlpack__() did not give an unused DLPack capsule"));
    };
    let list = |first: *const i64| {
        // SAFETY: a list that is there has one entry for each dimension.
        (!first.is_null()).then(|| unsafe { std::slice::from_raw_parts(first, tensor.rank.max(0) as usize) }.to_vec())
    };
    let address = tensor.data as u64 + tensor.byte_offset;
    Ok((type_name(tensor)?, list(tensor.dims).unwrap_or_default(), list(tensor.strides), address))
}
