//! Launches, held against the code object's metadata.

use crate::code_object::Kernel;
use crate::devices::{MAX_BLOCK, MAX_SHARED_BYTES, WALL_CLOCK_TICK_NS};
use crate::hook::Dispatch;
use crate::log::Launch;
use crate::runtime::{Outcome, Runtime, demand};
use crate::streams::{Effect, Gate, Packet, Work};
use hip_sys::*;
use std::ffi::c_void;
use std::sync::atomic::AtomicU64;

/// Launches that were only counted. Their time goes to the stream of the next event.
pub static QUIET_LAUNCHES: AtomicU64 = AtomicU64::new(0);

/// # Safety
/// `extra` is null, or a list that ends with its terminator or has five words.
unsafe fn packed_arguments(extra: *mut *mut c_void) -> Outcome<Vec<u8>> {
    if extra.is_null() {
        return Ok(Vec::new());
    }
    let word = |place| unsafe { extra.add(place).read() as usize };
    let is_well_formed = word(0) == 1 && word(1) != 0 && word(2) == 2 && word(3) != 0 && word(4) == 3;
    demand!(is_well_formed, hipErrorInvalidValue, "`extra` is not [1, buffer, 2, &size, 3]");
    Ok(unsafe { std::slice::from_raw_parts(word(1) as *const u8, *(word(3) as *const usize)) }.to_vec())
}

fn check_shape(launch: &Launch, kernel: &Kernel) -> Outcome {
    let Launch { global, block, .. } = *launch;
    let threads: u64 = block.map(u64::from).iter().product();
    let sizes_fit = global.iter().all(|items| (1..1 << 32).contains(items));
    demand!(threads > 0 && sizes_fit, hipErrorInvalidConfiguration, "{global:?} work-items in blocks of {block:?}");
    demand!(threads <= MAX_BLOCK.min(kernel.max_block).into(), hipErrorLaunchFailure, "a block of {threads} threads");
    let shared = launch.shared_bytes + kernel.shared_bytes;
    demand!(shared <= MAX_SHARED_BYTES, hipErrorInvalidValue, "{shared} bytes of LDS");
    let is_whole = (0..3).all(|axis| global[axis] % u64::from(block[axis]) == 0);
    demand!(is_whole || kernel.whole_blocks_only == 0, hipErrorInvalidValue, "a partial block of a uniform kernel");
    Ok(())
}

fn word_at(arguments: &[u8], offset: usize) -> u64 {
    u64::from_le_bytes(*arguments[offset..].first_chunk().expect("the size was checked"))
}

impl Runtime {
    /// # Safety
    /// `separate` is null or has a pointer to each argument, and `extra` is null or a list.
    pub unsafe fn arguments(
        &self,
        function: usize,
        separate: *mut *mut c_void,
        extra: *mut *mut c_void,
    ) -> Outcome<Vec<u8>> {
        if separate.is_null() {
            return unsafe { packed_arguments(extra) };
        }
        let (kernel, mut packed) = (&self.function_at(function)?.kernel, Vec::new());
        for (place, argument) in kernel.explicit_arguments().enumerate() {
            packed.resize(argument.offset, 0);
            packed
                .extend(unsafe { std::slice::from_raw_parts(separate.add(place).read().cast::<u8>(), argument.size) });
        }
        Ok(packed)
    }

    /// Whether a launch would be queued on its stream.
    pub fn would_queue(&mut self, function: usize, stream: usize, launch: &Launch) -> bool {
        let is_captured = self.capture_of(stream).is_some();
        !is_captured && self.function_at(function).is_ok_and(|function| check_shape(launch, &function.kernel).is_ok())
    }

    pub fn launch(&mut self, function: usize, stream: usize, launch: Launch) -> Outcome {
        let stream = self.use_stream(stream)?;
        match self.packet(function, stream, launch)? {
            Packet::Work(work) => self.submit(stream, work),
            gate => self.queue(stream, gate),
        }
    }

    pub fn packet(&mut self, handle: usize, stream: usize, mut launch: Launch) -> Outcome<Packet> {
        let function = self.function_at(handle)?;
        let (module, kernel) = (function.module, function.kernel.clone());
        (launch.kernel, launch.target) = (kernel.name.clone(), self.module(module)?.object.target.clone());
        (launch.held, launch.captured) = (self.streams[&stream].is_held(), self.capture_of(stream).is_some());
        self.call.launch = Some(launch.clone());
        check_shape(&launch, &kernel)?;
        let pointers = self.check_arguments(&launch.arguments, &kernel)?;

        self.now_ns += self.settings.host_ns;
        let ticks_at = |offset| word_at(&launch.arguments, offset).saturating_mul(WALL_CLOCK_TICK_NS);
        let duration_ns = match (kernel.name.as_str(), launch.arguments.len()) {
            ("gate", 24) => {
                demand!(!launch.captured, hipErrorInvalidValue, "a gate in a graph would be open at every replay");
                let flags = self.locate(word_at(&launch.arguments, 0) as usize, 8)? as usize;
                let is_shared = self.device_address_of(flags).is_ok();
                demand!(is_shared, hipErrorInvalidValue, "the host cannot reach the gate's flags");
                let ticket = word_at(&launch.arguments, 8) as u32;
                return Ok(Packet::Gate(Gate { flags, ticket, timeout_ns: ticks_at(16) }));
            }
            ("spin", 8) => ticks_at(0),
            (name, _) => self.settings.launch_ns(name),
        };
        let kernarg_bytes = kernel.kernarg_bytes.next_multiple_of(128);
        let settled_ns = self.settings.settled_ns(&kernel.name).filter(|_| kernel.name != "spin");
        let dispatches = vec![Dispatch { name: Some(kernel.name), call: 0, times_ns: [0, duration_ns] }];
        let (modules, effects) = (vec![module], vec![Effect::Launch(handle, launch)]);
        Ok(Packet::Work(Work {
            duration_ns,
            settled_ns,
            dispatches,
            kernarg_bytes,
            modules,
            pointers,
            effects,
            packets: 0,
        }))
    }

    /// Gives the pointers among them.
    fn check_arguments(&mut self, given: &[u8], kernel: &Kernel) -> Outcome<Vec<usize>> {
        let explicit = || kernel.explicit_arguments();
        let size = explicit().map(|argument| argument.offset + argument.size).max().unwrap_or(0);
        demand!(given.len() == size, hipErrorInvalidValue, "{} takes {size} bytes, not {}", kernel.name, given.len());
        let pointers = explicit().filter(|argument| argument.kind == "global_buffer");
        let addresses = pointers.map(|argument| word_at(given, argument.offset) as usize);
        addresses.filter(|&address| address != 0).map(|address| self.locate(address, 0).map(|_| address)).collect()
    }
}
