//! Reading what C passes, and handing objects back. Every pointer is null or valid; `name` is its parameter's.

use crate::status::guarded;
use hiptime::{Error, Result};
use std::ffi::{CStr, OsStr, c_char};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// Far beyond any struct that a later version could have, so a larger `size` was never set.
const LARGEST_STRUCT: usize = 4096;

#[cold]
pub(crate) fn null(name: &str) -> Error {
    Error::Input(format!("`{name}` is a null pointer"))
}

#[inline]
pub(crate) unsafe fn borrow<'a, T>(pointer: *const T, name: &str) -> Result<&'a T> {
    unsafe { pointer.as_ref() }.ok_or_else(|| null(name))
}

pub(crate) unsafe fn borrow_mut<'a, T>(pointer: *mut T, name: &str) -> Result<&'a mut T> {
    unsafe { pointer.as_mut() }.ok_or_else(|| null(name))
}

/// Stores what `make` gives. The place is checked first, so that no work is done for nothing.
pub(crate) unsafe fn store<T>(place: *mut T, name: &str, make: impl FnOnce() -> Result<T>) -> Result<()> {
    unsafe { borrow_mut(place.cast::<MaybeUninit<T>>(), name) }?;
    unsafe { place.write(make()?) };
    Ok(())
}

/// Stores a new object, or null if there is an error.
pub(crate) unsafe fn create<T>(place: *mut *mut T, name: &str, make: impl FnOnce() -> Result<T>) -> Result<()> {
    unsafe {
        store(place, name, || Ok(std::ptr::null_mut()))?;
        store(place, name, || Ok(Box::into_raw(Box::new(make()?))))
    }
}

pub(crate) unsafe fn destroy<T>(object: *mut T) {
    if !object.is_null() {
        guarded(|| {
            drop(unsafe { Box::from_raw(object) });
            Ok(())
        });
    }
}

pub(crate) unsafe fn optional_text<'a>(pointer: *const c_char, name: &str) -> Result<Option<&'a str>> {
    let text = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_str());
    text.transpose().map_err(|_| Error::Input(format!("`{name}` is not UTF-8")))
}

pub(crate) unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Result<&'a str> {
    unsafe { optional_text(pointer, name) }?.ok_or_else(|| null(name))
}

pub(crate) unsafe fn optional_path(pointer: *const c_char) -> Option<PathBuf> {
    (!pointer.is_null()).then(|| OsStr::from_bytes(unsafe { CStr::from_ptr(pointer) }.to_bytes()).into())
}

/// An empty array may be null.
pub(crate) unsafe fn array<'a, T>(first: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if first.is_null() => Err(null(name)),
        _ if count > isize::MAX as usize / size_of::<T>() => {
            Err(Error::Input(format!("`{name}` cannot have a length of {count}")))
        }
        _ => Ok(unsafe { std::slice::from_raw_parts(first, count) }),
    }
}

pub(crate) unsafe fn texts<'a>(first: *const *const c_char, count: usize, name: &str) -> Result<Vec<&'a str>> {
    let each = |(place, &pointer)| unsafe { text(pointer, &format!("{name}[{place}]")) };
    unsafe { array(first, count, name) }?.iter().enumerate().map(each).collect()
}

/// Splits each `NAME=VALUE`.
pub(crate) unsafe fn settings<'a>(
    first: *const *const c_char,
    count: usize,
    name: &str,
) -> Result<Vec<(&'a str, &'a str)>> {
    let split = |setting: &'a str| {
        setting.split_once('=').ok_or_else(|| Error::Input(format!("`{name}` has `{setting}`; write NAME=VALUE")))
    };
    unsafe { texts(first, count, name) }?.into_iter().map(split).collect()
}

/// Reads a struct that begins with its size, from a caller whose header may be older or newer. Null gives all zeros.
///
/// All zeros must be a valid `T`, and `T` must have no padding at its end, where a later field would go unnoticed.
pub(crate) unsafe fn growable<T>(pointer: *const T, name: &str) -> Result<T> {
    let mut value = MaybeUninit::<T>::zeroed();
    if let Some(&size) = unsafe { pointer.cast::<usize>().as_ref() } {
        if size == 0 || size > LARGEST_STRUCT || size % align_of::<T>() != 0 {
            return Err(Error::Input(format!("`{name}->size` is {size}; set it to the struct's sizeof")));
        }
        let bytes = pointer.cast::<u8>();
        let known = size.min(size_of::<T>());
        if (known..size).any(|at| unsafe { bytes.add(at).read() } != 0) {
            return Err(Error::Input(format!("`{name}` sets a field that this hiptime does not have; upgrade it")));
        }
        unsafe { bytes.copy_to_nonoverlapping(value.as_mut_ptr().cast(), known) };
    }
    Ok(unsafe { value.assume_init() })
}
