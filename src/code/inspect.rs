//! Describes the kernels in compiled code, with no GPU and no ROCm.

use super::names::{demangle, demangle_in_full};
use super::{Class, Code, amdgpu, bundle};
use crate::error::{Result, require};
use serde::{Deserialize, Serialize};

/// One kernel, for one target, as its code object describes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct KernelInfo {
    /// The name as C++ writes it, such as `scale<float, 4>`.
    pub name: String,
    /// The name in the code object.
    pub symbol: String,
    /// The name with the types of its arguments, which only a C++ symbol tells.
    pub declaration: Option<String>,
    /// The processor, such as `gfx90a`.
    pub arch: String,
    /// The processor with the features that the code needs, such as `gfx90a:xnack-`.
    pub target: String,
    /// The arguments, without those that the runtime fills in.
    pub args: Vec<ArgumentInfo>,
    /// Vector registers for each thread.
    pub vgprs: u32,
    /// Accumulation registers for each thread.
    pub agprs: u32,
    /// Scalar registers for each wave.
    pub sgprs: u32,
    /// Vector registers spilt to memory.
    pub vgpr_spills: u32,
    /// Scalar registers spilt.
    pub sgpr_spills: u32,
    /// Static shared memory for each block.
    pub lds_bytes: u32,
    /// Private memory for each thread.
    pub scratch_bytes: u32,
    /// Threads in a wave.
    pub wave_size: u32,
    /// The most threads in a block.
    pub max_block: u32,
}

/// One argument of a kernel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ArgumentInfo {
    /// How it is passed.
    pub kind: ArgumentKind,
    /// Its bytes.
    pub size: usize,
    /// Its place in the argument block.
    pub offset: usize,
}

/// How an argument is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ArgumentKind {
    /// The address of a buffer.
    Pointer,
    /// A number or a struct.
    Value,
}

/// Lists every kernel of an AMD code object, an offload bundle or a program built by hipcc, once for each target.
pub fn inspect(code: &Code) -> Result<Vec<KernelInfo>> {
    let bytes = code.bytes()?;
    let describe = || {
        require!(
            !code.is_source(),
            "this is not a code object; if it is source, compile it first: hipcc --genco --offload-arch=gfx942"
        );
        let mut kernels = Vec::new();
        for object in bundle::unpack(&bytes)? {
            let metadata = amdgpu::read(&object)?;
            kernels.extend(metadata.kernels.iter().map(|kernel| describe_kernel(kernel, &metadata.target)));
        }
        Ok(kernels)
    };
    describe().map_err(|error: crate::Error| error.within(code.name()))
}

fn describe_kernel(kernel: &amdgpu::KernelMetadata, target: &str) -> KernelInfo {
    let args = kernel.parameters().map(|parameter| ArgumentInfo {
        kind: if parameter.class == Class::Pointer { ArgumentKind::Pointer } else { ArgumentKind::Value },
        size: parameter.size,
        offset: parameter.offset,
    });
    KernelInfo {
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
    }
}
