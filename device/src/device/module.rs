use super::backend::{self, Handle};
use crate::code::{LeftOut, WritableVariable};

/// Loaded code.
pub(super) struct Module {
    pub handle: Handle<backend::Module>,
    /// Of the device that it is on.
    pub identity: usize,
    /// The symbols of its variables, where the image lists them.
    pub variables: Vec<String>,
    pub writable: Vec<WritableVariable>,
    pub compiler: Option<String>,
    pub left_out: LeftOut,
}

impl Module {
    pub fn new(identity: usize, handle: Handle<backend::Module>, compiler: Option<String>) -> Self {
        Module { handle, identity, variables: Vec::new(), writable: Vec::new(), compiler, left_out: LeftOut::default() }
    }
}
