//! What the libraries have in common: how they are found, and what they are asked.

use super::problem::Problem;
use crate::code::library::{already_loaded, entries_named, load_failure};
use crate::device::Context;
use crate::error::{Error, Result};
use hip_sys::libloading;
use std::ffi::{c_int, c_void};
use std::mem::ManuallyDrop;
use std::path::PathBuf;

pub(super) type Pointer = *mut c_void;

/// One library, on one device. What it takes of the device goes when it is dropped.
pub(super) trait Blas {
    /// Its name and its version.
    fn describe(&self) -> String;

    /// Does all that need not be done for each call.
    fn plan(self: std::rc::Rc<Self>, ctx: &Context, problem: &Problem) -> Result<Box<dyn Plan>>;
}

pub(super) trait Plan {
    /// The first call on a stream may allocate.
    fn queue(&self, stream: &Context) -> Result<()>;
}

/// A library that stays loaded, as its kernels are registered with the runtime.
pub(super) struct Library {
    loaded: ManuallyDrop<libloading::Library>,
    pub title: &'static str,
}

impl Library {
    /// Takes the one that this process has, or else the first of a file name that starts with `name` in `folders`.
    pub fn open(title: &'static str, name: &str, folders: &[PathBuf]) -> Result<Self> {
        let installed = || folders.iter().find_map(|folder| entries_named(folder, name).into_iter().next());
        let path = already_loaded(name)
            .or_else(installed)
            .ok_or_else(|| Error::Unavailable(format!("{title} ({name}) is not installed")))?;
        // SAFETY: it is the maker's library, by its name and its place.
        let loaded = unsafe { libloading::Library::new(&path) };
        let loaded = loaded
            .map_err(|error| Error::Unavailable(format!("{title} cannot be loaded: {}", load_failure(&error))))?;
        Ok(Library { loaded: ManuallyDrop::new(loaded), title })
    }

    /// # Safety
    /// `T` is the type of the function.
    pub unsafe fn function<T: Copy>(&self, name: &str) -> Result<T> {
        let found = unsafe { self.loaded.get::<T>(name.as_bytes()) };
        found.map(|function| *function).map_err(|_| Error::Unavailable(format!("this {} has no {name}", self.title)))
    }

    /// All of the libraries give 0 for success.
    pub fn check(&self, doing: &str, status: c_int) -> Result<()> {
        match status {
            0 => Ok(()),
            _ => Err(Error::Device(format!("{} failed to {doing}, with the status {status}", self.title))),
        }
    }

    pub fn lacks(&self, what: impl std::fmt::Display) -> Error {
        Error::Unavailable(format!("{} has no {what}", self.title))
    }
}

/// An object of a library, with the function that destroys it.
pub(super) struct Owned {
    pub pointer: Pointer,
    destroy: unsafe extern "C" fn(Pointer) -> c_int,
}

impl Owned {
    /// # Safety
    /// `create` makes an object that the function named `destroy` takes.
    pub unsafe fn new(library: &Library, destroy: &str, create: impl FnOnce(*mut Pointer) -> c_int) -> Result<Self> {
        let destroy = unsafe { library.function(destroy) }?;
        let mut pointer = std::ptr::null_mut();
        library.check("start", create(&mut pointer)).map(|()| Owned { pointer, destroy })
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: it was created, and is destroyed once.
        unsafe { (self.destroy)(self.pointer) };
    }
}

/// A library's handle for each stream, since a handle has one workspace.
pub(super) struct Handles {
    names: HandleFunctions,
    by_stream: std::cell::RefCell<Vec<(Pointer, Owned)>>,
}

#[derive(Clone, Copy)]
pub(super) struct HandleFunctions {
    pub create: &'static str,
    pub destroy: &'static str,
    /// `None` if the stream is given with each call.
    pub set_stream: Option<&'static str>,
}

impl Handles {
    pub fn new(names: HandleFunctions) -> Self {
        Handles { names, by_stream: Default::default() }
    }

    /// The stream's device must be the current one.
    pub fn for_stream(&self, library: &Library, stream: &Context) -> Result<Pointer> {
        let stream = stream.raw_stream();
        let mut all = self.by_stream.borrow_mut();
        if let Some((_, handle)) = all.iter().find(|(own, _)| *own == stream) {
            return Ok(handle.pointer);
        }
        // SAFETY: these are the functions' types in all of the libraries.
        let handle = unsafe {
            let create: unsafe extern "C" fn(*mut Pointer) -> c_int = library.function(self.names.create)?;
            let handle = Owned::new(library, self.names.destroy, |handle| create(handle))?;
            if let Some(name) = self.names.set_stream {
                let set_stream: unsafe extern "C" fn(Pointer, Pointer) -> c_int = library.function(name)?;
                library.check("take a stream", set_stream(handle.pointer, stream))?;
            }
            handle
        };
        let pointer = handle.pointer;
        all.push((stream, handle));
        Ok(pointer)
    }
}
