use crate::code::{Code, kernels_of};
use crate::device::toolchain_for;
use crate::error::Result;
use crate::results::KernelInfo;

/// Like [`inspect`](crate::inspect), for one AMD architecture such as `gfx942`. Source is compiled, with no GPU.
///
/// `entries` name the kernels wanted, a template's instances among them. With none, it lists all that there are.
pub fn inspect_for(code: &Code, arch: &str, entries: &[&str]) -> Result<Vec<KernelInfo>> {
    let entries = Vec::from_iter(entries.iter().map(|&entry| Some(entry.to_owned())));
    if !code.is_source() && entries.is_empty() {
        return crate::code::inspect_fitting(code, &toolchain_for(arch)?.0);
    }
    kernels_of(&toolchain_for(arch)?.1.build(code, &entries)?)
}
