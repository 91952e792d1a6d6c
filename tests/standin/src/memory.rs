//! Device memory, mapped host memory and copies.

use crate::runtime::{CURRENT_DEVICE, Outcome, Refusal, Runtime, check_current, demand, stale, violation};
use crate::streams::{Effect, Work};
use hip_sys::*;
use std::ffi::c_void;

#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    Device,
    Host,
    Module(usize),
}

pub struct Allocation {
    pub device: i32,
    pub owner: Owner,
    /// Zeroed lazily by the system, so a large one costs nothing.
    pub bytes: Vec<u8>,
}

impl Runtime {
    pub fn free_bytes(&self) -> usize {
        let here = self.allocations.values().filter(|allocation| allocation.device == CURRENT_DEVICE.get());
        self.settings.memory_bytes.saturating_sub(here.map(|allocation| allocation.bytes.len()).sum())
    }

    pub fn allocate(&mut self, bytes: usize, owner: Owner) -> Outcome<usize> {
        self.check_not_capturing("an allocation")?;
        demand!(bytes > 0, hipErrorInvalidValue, "an allocation of no bytes");
        if bytes > self.free_bytes() {
            return Err(Refusal(hipErrorOutOfMemory, None));
        }
        let address = self.new_address(bytes);
        self.allocations.insert(address, Allocation { device: CURRENT_DEVICE.get(), owner, bytes: vec![0; bytes] });
        Ok(address)
    }

    /// Gives the host's address, which is not the device's.
    pub fn allocate_on_host(&mut self, bytes: usize, flags: u32) -> Outcome<usize> {
        let wanted = hipHostMallocCoherent | hipHostMallocMapped;
        demand!(
            flags == wanted,
            hipErrorInvalidValue,
            "a running kernel may not see host memory with flags {flags:#x}"
        );
        let address = self.allocate(bytes, Owner::Host)?;
        Ok(self.locate(address, bytes)? as usize)
    }

    pub fn device_address_of(&self, host: usize) -> Outcome<usize> {
        let mut all = self.allocations.iter();
        let found = all.find(|(_, found)| found.owner == Owner::Host && found.bytes.as_ptr() as usize == host);
        found.map(|(&address, _)| address).ok_or_else(|| stale("host allocation"))
    }

    pub fn free(&mut self, address: usize, owner: Owner) -> Outcome {
        self.check_not_capturing("a free")?;
        let allocation = self.allocations.get(&address).filter(|allocation| allocation.owner == owner);
        let device = allocation.ok_or_else(|| stale("allocation"))?.device;
        self.wait_for_device(device)?;
        self.allocations.remove(&address);
        Ok(())
    }

    /// Where a range of the current device's memory is kept.
    pub fn locate(&mut self, address: usize, bytes: usize) -> Outcome<*mut u8> {
        let (device, kept) = self.locate_anywhere(address, bytes)?;
        check_current(device, "memory").map(|()| kept)
    }

    pub fn locate_anywhere(&mut self, address: usize, bytes: usize) -> Outcome<(i32, *mut u8)> {
        let before = self.allocations.range_mut(..=address).next_back();
        let inside = before.filter(|(start, found)| (address - **start).saturating_add(bytes) <= found.bytes.len());
        let outside = || violation(hipErrorInvalidValue, &format!("{bytes} bytes at {address:#x} are not allocated"));
        let (start, allocation) = inside.ok_or_else(outside)?;
        Ok((allocation.device, allocation.bytes.as_mut_ptr().wrapping_add(address - start)))
    }

    /// The start and the size of the allocation that an address is in.
    pub fn address_range(&self, address: usize) -> Outcome<(usize, usize)> {
        let before = self.allocations.range(..=address).next_back().map(|(&start, found)| (start, found.bytes.len()));
        match before.map(|(start, bytes)| (start, bytes, address - start)) {
            Some((start, bytes, offset)) if offset < bytes => Ok((start, bytes)),
            // What the real one gives for an address that only the driver knows.
            Some((_, bytes, offset)) if offset < bytes + 4096 => Ok((0x100, usize::MAX)),
            _ => Err(Refusal(hipErrorNotFound, None)),
        }
    }

    /// # Safety
    /// The host's side, if there is one, has `bytes` bytes.
    pub unsafe fn copy(
        &mut self,
        to: *mut c_void,
        from: *const c_void,
        bytes: usize,
        kind: hipMemcpyKind,
        stream: usize,
    ) -> Outcome {
        let stream = self.use_stream(stream)?;
        self.call.flags = Some(kind);
        let (to, from, host) = match kind {
            hipMemcpyHostToDevice => (self.locate(to as usize, bytes)?, from.cast::<u8>(), from as usize),
            hipMemcpyDeviceToHost => (to.cast(), self.locate(from as usize, bytes)?.cast_const(), to as usize),
            hipMemcpyDeviceToDevice => {
                let (to, from) = (to as usize, from as usize);
                self.locate(to, bytes).and(self.locate(from, bytes))?;
                demand!(to.abs_diff(from) >= bytes, hipErrorInvalidValue, "the ranges of a copy overlap");
                return self
                    .submit(stream, Work { effects: vec![Effect::Copy([to, from, bytes])], ..Default::default() });
            }
            _ => return Err(violation(hipErrorInvalidValue, "the copy has no direction")),
        };
        demand!(host != 0 && host >> 48 == 0, hipErrorInvalidValue, "{host:#x} is not the host's memory");
        if kind == hipMemcpyDeviceToHost {
            self.crash_if_only_kernels_are_recorded();
        }
        // A copy to or from pageable memory blocks the host.
        self.wait_for_stream(stream)?;
        unsafe { std::ptr::copy(from, to, bytes) };
        Ok(())
    }

    pub fn copy_within_device(&mut self, [to, from, bytes]: [usize; 3]) {
        if let (Ok((_, to)), Ok((_, from))) = (self.locate_anywhere(to, bytes), self.locate_anywhere(from, bytes)) {
            // SAFETY: both ranges were just located.
            unsafe { std::ptr::copy(from, to, bytes) };
        }
    }
}
