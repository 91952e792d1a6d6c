use crate::code::Signature;
use crate::error::{Error, Result};
use crate::results::DeviceInfo;
use crate::text::join;
use serde::{Deserialize, Serialize};

/// The shape of a launch. Each size has one to three dimensions.
///
/// ```
/// let config = hiptime_device::LaunchConfig::blocks([64, 64], [16, 16]).shared(1024);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LaunchConfig {
    /// Work-items in each dimension.
    #[doc(hidden)]
    pub global: [u64; 3],
    #[doc(hidden)]
    pub block: [u32; 3],
    #[doc(hidden)]
    pub shared_bytes: u32,
}

fn three<T: Copy + From<u8>, const N: usize>(sizes: [T; N]) -> [T; 3] {
    const { assert!(N >= 1 && N <= 3, "a launch has one to three dimensions") };
    std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1.into()))
}

impl LaunchConfig {
    /// `grid` blocks of `block` threads.
    pub fn blocks<const G: usize, const B: usize>(grid: [u32; G], block: [u32; B]) -> Self {
        let grid = three(grid);
        let block = three(block);
        Self::work_items([0, 1, 2].map(|axis| u64::from(grid[axis]) * u64::from(block[axis])), block)
    }

    /// `global` work-items in blocks of `block`, as MIGraphX launches. The last block may be partial if the kernel
    /// was compiled to allow that.
    pub fn work_items<const G: usize, const B: usize>(global: [u64; G], block: [u32; B]) -> Self {
        LaunchConfig { global: three(global), block: three(block), shared_bytes: 0 }
    }

    /// Sets the dynamic shared memory (LDS) of each block.
    pub fn shared(self, bytes: u32) -> Self {
        LaunchConfig { shared_bytes: bytes, ..self }
    }

    /// Enough blocks of `threads` for `items`, each block taking `per_block` of them.
    #[doc(hidden)]
    pub fn covering(items: u64, per_block: u64, threads: u32) -> Self {
        Self::work_items([items.div_ceil(per_block).saturating_mul(threads.into())], [threads])
    }

    /// The blocks in each dimension, and whether they are all whole. For a configuration that passed its check.
    #[inline]
    pub(crate) fn grid(&self) -> ([u32; 3], bool) {
        let mut whole = true;
        let grid = [0, 1, 2].map(|axis| {
            let global = self.global[axis] as u32;
            let block = self.block[axis];
            whole &= global.is_multiple_of(block);
            global.div_ceil(block)
        });
        (grid, whole)
    }

    #[doc(hidden)]
    pub fn block_count(&self) -> u64 {
        self.grid().0.into_iter().map(u64::from).product()
    }

    #[doc(hidden)]
    pub fn threads(&self) -> u64 {
        (u64::from(self.block[0]) * u64::from(self.block[1])).saturating_mul(self.block[2].into())
    }

    #[inline]
    pub(crate) fn check(&self, device: &DeviceInfo, kernel: &Signature) -> Result<()> {
        let threads = self.threads();
        let shared = u64::from(self.shared_bytes) + u64::from(kernel.static_shared);
        let fits = threads != 0
            && threads <= device.max_block.min(kernel.max_block.unwrap_or(u32::MAX)).into()
            && kernel.required_block.is_none_or(|required| required == self.block)
            && shared <= device.max_shared_bytes.into()
            && self.global.iter().all(|&items| items != 0 && items <= u32::MAX.into())
            && self.global[0].checked_mul(self.global[1] * self.global[2]).is_some()
            && (kernel.partial_blocks || self.grid().1);
        if fits { Ok(()) } else { Err(Error::Mismatch(self.why_not(device, kernel))) }
    }

    #[cold]
    fn why_not(&self, device: &DeviceInfo, kernel: &Signature) -> String {
        let threads = self.threads();
        let block = join(self.block, ",");
        let global = join(self.global, ",");
        let dynamic = u64::from(self.shared_bytes);
        let fixed = u64::from(kernel.static_shared);
        if threads == 0 || self.global.contains(&0) {
            "the grid or the block has a dimension of 0; each must be at least 1".into()
        } else if let Some(required) = kernel.required_block.filter(|&required| required != self.block) {
            format!(
                "the block is {block}, and the kernel was compiled for {} only; give that, or none",
                join(required, ",")
            )
        } else if threads > device.max_block.into() {
            format!("the block is too large: {block} is {threads} threads, and the device allows {}", device.max_block)
        } else if let Some(most) = kernel.max_block.filter(|&most| threads > most.into()) {
            format!(
                "the block is too large: {block} is {threads} threads, and the kernel was compiled for at most {most} (its __launch_bounds__)"
            )
        } else if dynamic + fixed > device.max_shared_bytes.into() {
            format!(
                "too much shared memory (LDS): {dynamic} dynamic and {fixed} static bytes, and the device allows {} in all",
                device.max_shared_bytes
            )
        } else if self.global.iter().any(|&items| items > u32::MAX.into()) || kernel.partial_blocks || self.grid().1 {
            format!(
                "the grid is too large: it has {global} work-items, and the limit is 2^32 - 1 in each dimension and 2^64 in all"
            )
        } else {
            format!(
                "the global size {global} is no multiple of the block {block}, and the kernel was compiled for whole blocks only; \
                 round it up, or for an AMD GPU compile with -fno-offload-uniform-block"
            )
        }
    }
}
