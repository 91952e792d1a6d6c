//! Stands for cuda/ in a build without it, so that an NVIDIA GPU is refused by name and never timed as the CPU.

use super::backend::Backend;
use crate::error::{Error, Result};
use std::path::Path;

pub(super) const LIBRARY_VARIABLE: &str = "HIPTIME_CUDA_LIBRARY";

pub(super) fn is_named_or_loaded() -> bool {
    crate::text::variable(LIBRARY_VARIABLE).is_some()
}

pub(super) fn count(_library: Option<&Path>) -> Result<u32> {
    Err(Error::needs_feature("an NVIDIA GPU", "cuda"))
}

pub(super) fn open(_index: u32, _library: Option<&Path>) -> Result<Box<dyn Backend>> {
    Err(Error::needs_feature("an NVIDIA GPU", "cuda"))
}
