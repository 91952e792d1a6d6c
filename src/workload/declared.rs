//! Holds a call against what its kernel's source or symbol declares.

use super::view::split_view;
use super::{Argument, KernelCall, Program};
use crate::code::spellings;
use crate::device::Kernel;
use crate::error::{Error, Result, require};
use crate::tensor::DType;
use crate::tensor::array_file::is_raw;

/// Refuses numbers that the kernel would read as another type of float.
pub(super) fn check_types(program: &Program, call: &KernelCall, kernel: &Kernel) -> Result<()> {
    let parameters = &kernel.declared().numbers;
    if parameters.len() != call.args.len() {
        return Ok(());
    }
    for (argument, declared) in call.args.iter().zip(parameters) {
        let is_struct = matches!(argument, Argument::Struct(_));
        let mut given = argument.leaves();
        given.retain(|leaf| !is_struct || matches!(leaf, Argument::Named(_) | Argument::Null));
        if given.len() != declared.len() {
            continue;
        }
        for (leaf, wanted) in given.into_iter().zip(declared) {
            if let Some(mismatch) = wanted.and_then(|wanted| mismatch(program, call, leaf, wanted)) {
                return Err(Error::Mismatch(format!("kernel {}: {mismatch}", kernel.name())));
            }
        }
    }
    Ok(())
}

fn mismatch(program: &Program, call: &KernelCall, argument: &Argument, wanted: DType) -> Option<String> {
    match argument {
        Argument::Vector(lanes) => {
            let given = lanes.first()?.dtype;
            (!wanted.may_read(given)).then(|| format!("it takes a vector of {wanted}, and was given one of {given}"))
        }
        Argument::Named(view) => {
            let name = split_view(view).0;
            let spec = &program.buffers[name];
            let given = program.view(view).ok()?.shape.dtype();
            // A captured allocation may hold several arrays, and has only one type.
            let is_of_it = |leaf: &&Argument| matches!(leaf, Argument::Named(other) if split_view(other).0 == name);
            let is_arena = spec.file().is_some_and(is_raw) && call.leaves().filter(is_of_it).count() > 1;
            (!spec.is_scratch && !is_arena && !wanted.may_read(given)).then(|| {
                format!(
                    "`{view}` is {given}, and its parameter points to {wanted}; give it {wanted}, or u8 for raw bytes"
                )
            })
        }
        _ => None,
    }
}

/// Refuses a kernel that would read zeros where its own host program puts values.
pub(super) fn check_variables_are_set(program: &Program, call: &KernelCall, kernel: &Kernel) -> Result<()> {
    let is_given = |name: &String| {
        let mut giving = program.calls().filter(|other| !other.symbols.is_empty() && other.code == call.code);
        giving.any(|other| other.symbols.iter().any(|(given, _)| spellings(given).contains(name)))
    };
    for name in &kernel.declared().unset_variables {
        require!(
            is_given(name),
            "kernel {}: it reads the variable `{name}`, which only host code sets, and that does not run here; give its value with --symbol {name}=BUFFER, where a buffer is like i32:1:fill=8 or taps.npy. If it is static, remove that word first.",
            kernel.name()
        );
    }
    Ok(())
}
