use super::backend::ARGUMENT_SLACK;
use super::kernel::ArgumentBlock;
use super::observation::Observer;
use super::{Arg, Buffer, Context, Kernel, LaunchConfig};
use crate::error::Result;
use crate::results::KernelUsage;

/// A launch that was checked and packed once, to be queued many times.
#[derive(Clone)]
pub struct Launch {
    kernel: Kernel,
    config: LaunchConfig,
    /// With slack behind them.
    arguments: Vec<u8>,
    /// The memory that the arguments point to.
    buffers: Vec<Buffer>,
}

impl Launch {
    #[inline]
    pub fn queue(&self, ctx: &Context) -> Result<()> {
        let arguments = &self.arguments[..self.arguments.len() - ARGUMENT_SLACK];
        // SAFETY: `Kernel::bind` laid the arguments out, and left the slack.
        unsafe { ctx.backend().launch(&ctx.stream, self.kernel.function(), &self.config, arguments) }
    }

    /// Waits for the stream, and then runs the block of this index alone.
    pub fn observe(&self, ctx: &Context, block: u64, observer: &mut dyn Observer) -> Result<()> {
        ctx.synchronize()?;
        // SAFETY: `Kernel::bind` laid the arguments out, and left the slack.
        unsafe { ctx.backend().observe(self.kernel.function(), &self.config, &self.arguments, block, observer) }
    }

    /// Keeps alive buffers whose addresses are inside a struct.
    pub fn keeping<'a>(mut self, buffers: impl IntoIterator<Item = &'a Buffer>) -> Self {
        self.buffers.extend(buffers.into_iter().cloned());
        self
    }

    /// What compiled its kernel, where that is known.
    pub fn compiler(&self) -> Option<&str> {
        self.kernel.compiler()
    }

    pub fn usage(&self) -> KernelUsage {
        let signature = self.kernel.signature();
        let block = self.config.threads() as u32;
        let resources = signature.resources;
        let lds_bytes = signature.static_shared + self.config.shared_bytes;
        KernelUsage {
            name: self.kernel.name().into(),
            launches: 1,
            blocks: self.config.block_count(),
            block,
            lds_bytes,
            vgprs: resources.map(|resources| resources.vgprs),
            sgprs: resources.and_then(|resources| resources.sgprs),
            spills: resources.and_then(|resources| resources.spills),
            scratch_bytes: resources.map(|resources| resources.scratch_bytes),
            occupancy: resources.and_then(|resources| resources.occupancy(block, lds_bytes, true)),
            ..Default::default()
        }
    }

    /// The most that it takes of the runtime's pool for arguments.
    pub fn argument_bytes(&self) -> usize {
        self.arguments.len()
    }
}

impl Kernel {
    /// Checks and packs a launch, to queue later.
    #[doc(hidden)]
    pub fn bind(&self, ctx: &Context, config: LaunchConfig, arguments: &[Arg]) -> Result<Launch> {
        let mut block = ArgumentBlock::new();
        let packed = [self.check_and_pack(ctx, &config, arguments, &mut block)?, &[0; ARGUMENT_SLACK]].concat();
        let buffers = arguments
            .iter()
            .filter_map(|argument| if let Arg::Buffer(buffer) = argument { Some(*buffer) } else { None });
        Ok(Launch { kernel: self.clone(), config, arguments: packed, buffers: buffers.cloned().collect() })
    }
}
