//! Describes the kernels in compiled code, with no GPU and no ROCm.

use super::names::{Names, demangle, demangle_in_full};
use super::{Built, Class, Code, amdgpu, bundle, target};
use crate::error::{Result, require};
use crate::results::{ArgumentInfo, ArgumentKind, KernelInfo};
use crate::text::{distinct, list};

/// Lists every kernel of an AMD code object, an offload bundle or a program built by hipcc, once for each target.
pub fn inspect(code: &Code) -> Result<Vec<KernelInfo>> {
    let bytes = code.bytes()?;
    let describe = || {
        require!(
            !code.is_source(),
            "this is not a code object; if it is source, name the GPU to compile it for, like --arch gfx942"
        );
        let mut kernels = Vec::new();
        bundle::visit_objects(&bytes, &mut |object| {
            let metadata = amdgpu::read(object)?;
            kernels.extend(metadata.kernels.iter().map(|kernel| describe_kernel(kernel, &metadata.target)));
            Ok(())
        })?;
        Ok(kernels)
    };
    describe().map_err(|error: crate::Error| error.within(code.name()))
}

/// Those of a code's kernels that `device`, a target, can run. Its features may be left out.
pub fn fitting(all: Vec<KernelInfo>, code: &Code, device: &str) -> Result<Vec<KernelInfo>> {
    let targets = std::collections::BTreeSet::from_iter(all.iter().map(|kernel| kernel.target.clone()));
    let fits = |kernel: &KernelInfo| {
        target::fit(if device.contains(':') { &kernel.target } else { &kernel.arch }, device).is_some()
    };
    let fitting = Vec::from_iter(all.into_iter().filter(fits));
    require!(
        !fitting.is_empty() || targets.is_empty(),
        "{} has code for {}, and none for {device}",
        code.name(),
        list(&targets)
    );
    Ok(fitting)
}

/// The block that a compiled kernel states, if it states the same one for every GPU.
pub fn required_block(code: &Code, entry: Option<&str>) -> Option<[u32; 3]> {
    let kernels = inspect(code).ok()?;
    let symbols = distinct(kernels.iter().map(|kernel| kernel.symbol.as_str()));
    let symbol = symbols[Names::new(symbols.iter().copied()).find(entry).ok()?];
    let mut blocks = kernels.iter().filter(|kernel| kernel.symbol == symbol).map(|kernel| kernel.required_block);
    let first = blocks.next()?;
    if blocks.all(|block| block == first) { first } else { None }
}

/// Its entries, or with none all of its kernels.
pub fn kernels_of(built: &Built) -> Result<Vec<KernelInfo>> {
    let mut kernels = Vec::new();
    for (place, image) in built.images.iter().enumerate() {
        let metadata = amdgpu::read(image)?;
        let is_wanted = |name: &String| built.entries.is_empty() || built.entries.contains(&(place, name.clone()));
        let wanted = metadata.kernels.iter().filter(|kernel| is_wanted(&kernel.name));
        kernels.extend(wanted.map(|kernel| describe_kernel(kernel, &metadata.target)));
    }
    Ok(kernels)
}

fn describe_kernel(kernel: &amdgpu::KernelMetadata, target: &str) -> KernelInfo {
    let args = kernel.parameters().map(|parameter| ArgumentInfo {
        kind: if parameter.class == Class::Pointer { ArgumentKind::Pointer } else { ArgumentKind::Value },
        size: parameter.size,
        offset: parameter.offset,
    });
    let info = KernelInfo {
        name: demangle(&kernel.name),
        symbol: kernel.name.clone(),
        declaration: demangle_in_full(&kernel.name),
        arch: target.split(':').next().unwrap_or_default().into(),
        target: target.into(),
        args: args.collect(),
        vgprs: kernel.vgprs,
        agprs: kernel.agprs,
        sgprs: kernel.sgprs,
        vgpr_spills: kernel.vgpr_spills,
        sgpr_spills: kernel.sgpr_spills,
        lds_bytes: kernel.lds_bytes,
        scratch_bytes: kernel.scratch_bytes,
        wave_size: kernel.wave_size,
        max_block: kernel.max_block,
        required_block: kernel.required_block(),
        allocated_vgprs: kernel.allocated_vgprs,
        cu_mode: kernel.cu_mode,
        occupancy: None,
    };
    KernelInfo { occupancy: info.occupancy_for(None, 0).unwrap_or_default(), ..info }
}
