use super::backend::{self, Handle};

/// Loaded code.
pub(super) struct Module {
    pub handle: Handle<backend::Module>,
    /// Of the device that it is on.
    pub identity: usize,
    /// The symbols of its variables, where the image lists them.
    pub variables: Vec<String>,
    pub compiler: Option<String>,
}

impl Module {
    pub fn new(identity: usize, handle: Handle<backend::Module>, compiler: Option<String>) -> Self {
        Module { handle, identity, variables: Vec::new(), compiler }
    }
}
