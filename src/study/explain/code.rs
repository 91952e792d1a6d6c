//! Adds what the code objects of a program tell to the usage of its kernels.

use crate::analysis::instructions::{Decoder, Listing};
use crate::code::{Toolchain, kernels_of};
use crate::device::{LaunchConfig, toolchain_for};
use crate::error::Result;
use crate::isolate::Runner;
use crate::results::{KernelInfo, KernelUsage};
use crate::workload::Program;

/// On an AMD GPU they get their instructions. On `cpu` they get those and their registers for the `arch` of the options.
pub(super) fn add_code(usages: &mut [KernelUsage], program: &Program, runner: &mut Runner) -> Result<()> {
    let (toolchain, is_for_another) = match (&runner.device.toolchain, &runner.options.arch) {
        (own @ Toolchain::Amd { .. }, _) => (own.clone(), false),
        (Toolchain::Host { .. }, Some(arch)) if !arch.starts_with("sm_") => (toolchain_for(arch)?.1, true),
        _ => return Ok(()),
    };
    let launches = launches_of(program, &toolchain, runner)?;
    for usage in usages {
        let mut alike = launches.iter().filter(|(kernel, config)| {
            (&kernel.name, config.block_count(), config.threads()) == (&usage.name, usage.blocks, usage.block.into())
        });
        // Two builds of one kernel with one launch cannot be told apart.
        let Some((kernel, config)) = alike.next().filter(|first| alike.all(|other| other == *first)) else { continue };
        usage.instructions = kernel.instructions.clone();
        if is_for_another {
            usage.arch = Some(kernel.arch.clone());
            usage.vgprs = Some(kernel.vgprs);
            usage.sgprs = Some(kernel.sgprs);
            usage.spills = Some(kernel.vgpr_spills + kernel.sgpr_spills);
            usage.scratch_bytes = Some(kernel.scratch_bytes);
            usage.lds_bytes = kernel.lds_bytes + config.shared_bytes;
            usage.occupancy = kernel.occupancy_for(Some(usage.block), config.shared_bytes).unwrap_or_default();
        }
    }
    Ok(())
}

fn launches_of(
    program: &Program,
    toolchain: &Toolchain,
    runner: &mut Runner,
) -> Result<Vec<(KernelInfo, LaunchConfig)>> {
    let mut decoder = Decoder::default();
    let mut launches = Vec::new();
    for ((code, entries), built) in program.modules().into_iter().zip(runner.compile(program, toolchain)?) {
        let mut by_image = kernels_of(&built)?;
        for (image, kernels) in built.images.iter().zip(&mut by_image) {
            // With no comgr, the rest of the explanation still holds.
            drop(decoder.decode(image, kernels, Listing::None));
        }
        for (entry, (image, symbol)) in entries.iter().zip(&built.entries) {
            let Some(kernel) = by_image[*image].iter().find(|kernel| kernel.symbol == *symbol) else { continue };
            let calls = program.calls().filter(|call| call.entry == *entry && call.code == *code);
            let mut configs = calls.map(|call| call.config()).collect::<Result<Vec<_>>>()?;
            configs.dedup();
            launches.extend(configs.into_iter().map(|config| (kernel.clone(), config)));
        }
    }
    Ok(launches)
}
