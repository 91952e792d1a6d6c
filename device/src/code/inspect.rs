//! Describes the kernels in compiled code, with no GPU and no ROCm.

use super::names::{Names, demangle, demangle_in_full};
use super::{Built, Class, Code, amdgpu, bundle, target};
use crate::error::{Result, require};
use crate::results::{ArgumentInfo, ArgumentKind, KernelInfo};
use crate::text::distinct;

/// Lists every kernel of an AMD code object, an offload bundle or a program built by hipcc, once for each target.
pub fn inspect(code: &Code) -> Result<Vec<KernelInfo>> {
    let mut all = Vec::new();
    visit_kernels(code, &mut |_, kernels| {
        all.extend(kernels);
        Ok(())
    })?;
    Ok(all)
}

/// It is given a code object, and that object's kernels.
pub type VisitKernels<'a> = dyn FnMut(&[u8], Vec<KernelInfo>) -> Result<()> + 'a;

/// As [`inspect`], with one code object in memory at a time.
pub fn visit_kernels(code: &Code, visit: &mut VisitKernels) -> Result<()> {
    let bytes = code.bytes()?;
    let mut describe = || {
        require!(
            !code.is_source(),
            "this is not a code object; if it is source, name the GPU to compile it for, like --arch gfx942"
        );
        bundle::visit_objects(&bytes, &mut |object| {
            let metadata = amdgpu::read(object)?;
            visit(object, metadata.kernels.iter().map(|kernel| describe_kernel(kernel, &metadata.target)).collect())
        })
    };
    describe().map_err(|error: crate::Error| error.within(code.name()))
}

impl KernelInfo {
    /// Whether `device`, a target whose features may be left out, can run it.
    #[doc(hidden)]
    pub fn fits(&self, device: &str) -> bool {
        target::fit(if device.contains(':') { &self.target } else { &self.arch }, device).is_some()
    }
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

/// For each image: its entries, or with none all of its kernels.
pub fn kernels_of(built: &Built) -> Result<Vec<Vec<KernelInfo>>> {
    let of_image = |(index, image): (usize, &serde_bytes::ByteBuf)| {
        let metadata = amdgpu::read(image)?;
        let is_wanted = |name: &String| built.entries.is_empty() || built.entries.contains(&(index, name.clone()));
        let wanted = metadata.kernels.iter().filter(|kernel| is_wanted(&kernel.name));
        Ok(wanted.map(|kernel| describe_kernel(kernel, &metadata.target)).collect())
    };
    built.images.iter().enumerate().map(of_image).collect()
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
        instructions: None,
        asm: Vec::new(),
    };
    KernelInfo { occupancy: info.occupancy_for(None, 0).unwrap_or_default(), ..info }
}
