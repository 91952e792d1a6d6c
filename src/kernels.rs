//! hiptime's own kernels, as build.rs made them of kernels/.

use crate::device::{Context, Kernel, OwnFile, OwnKernels};
use crate::error::Result;

include!(concat!(env!("OUT_DIR"), "/kernels.rs"));

/// A kernel of a file in kernels/.
pub(crate) fn builtin(ctx: &Context, file: &str, name: &str) -> Result<Kernel> {
    // SAFETY: build.rs compiled the table from hiptime's own sources.
    unsafe { OWN_KERNELS.in_file(ctx, file, name) }
}

/// A kernel of source that hiptime wrote.
pub(crate) fn generated(ctx: &Context, source: &str, name: &str) -> Result<Kernel> {
    // SAFETY: the source is hiptime's own.
    unsafe { OWN_KERNELS.in_source(ctx, source, name) }
}
