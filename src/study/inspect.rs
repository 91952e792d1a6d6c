use crate::code::{Code, kernels_of};
use crate::device::toolchain_for;
use crate::error::{Error, Result};
use crate::results::KernelInfo;

/// Lists every kernel of an AMD code object, an offload bundle, a program built by hipcc or a .mxr file, once for each
/// target.
pub fn inspect(code: &Code) -> Result<Vec<KernelInfo>> {
    let Some(path) = code.path().filter(|path| crate::workload::mxr::is_compiled_program(path)) else {
        return crate::code::inspect(code);
    };
    Ok(crate::workload::mxr::code_in(path)?.iter().map(crate::code::inspect).collect::<Result<Vec<_>>>()?.concat())
}

/// Like [`inspect`], for one AMD architecture such as `gfx942`. Source is compiled, with no GPU.
///
/// `entries` name the kernels wanted, a template's instances among them. With none, it lists all that there are.
pub fn inspect_for(code: &Code, arch: &str, entries: &[&str]) -> Result<Vec<KernelInfo>> {
    let entries = Vec::from_iter(entries.iter().map(|&entry| Some(entry.to_owned())));
    if !code.is_source() && entries.is_empty() {
        let (target, _) = toolchain_for(arch)?;
        return crate::code::fitting(inspect(code)?, code, &target);
    }
    let (_, toolchain) = toolchain_for(arch)?;
    kernels_of(&toolchain.build(code, &entries)?)
}

/// Gives each kernel its occupancy for one launch, or none if it cannot take that, with why not. It fails if none can.
#[doc(hidden)]
pub fn set_launch(kernels: &mut [KernelInfo], block: Option<u32>, shared: u32) -> Result<Vec<Error>> {
    let mut refusals = Vec::new();
    for kernel in kernels.iter_mut() {
        match kernel.occupancy_for(block, shared) {
            Ok(occupancy) => kernel.occupancy = occupancy,
            Err(error) => {
                kernel.occupancy = None;
                refusals.push(error);
            }
        }
    }
    if refusals.len() == kernels.len() && !refusals.is_empty() {
        return Err(refusals.swap_remove(0));
    }
    Ok(refusals)
}
