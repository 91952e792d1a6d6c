//! Streams on the simulated clock. Work gets its times as soon as nothing holds it; the host's time moves only when it
//! launches or waits.

use crate::hook::Dispatch;
use crate::runtime::{CURRENT_DEVICE, Outcome, Refusal, Runtime, check_current, demand, stale};
use hip_sys::*;
use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

/// What the real runtime is certain to queue on a stream without blocking.
const MOST_PACKETS: usize = 16384;
const MOST_KERNARG_BYTES: usize = 768 << 10;

/// When a stream reached one recording of an event.
pub type Stamp = Arc<OnceLock<u64>>;

/// A kernel, a copy or a whole graph.
#[derive(Clone, Default)]
pub struct Work {
    pub duration_ns: u64,
    /// After how long a load it takes another time, and that time.
    pub settled_ns: Option<[u64; 2]>,
    /// With times from its start.
    pub dispatches: Vec<Dispatch>,
    pub packets: usize,
    pub kernarg_bytes: usize,
    pub modules: Vec<usize>,
    /// The device addresses among the arguments.
    pub pointers: Vec<usize>,
    pub effects: Vec<Effect>,
}

#[derive(Clone)]
pub enum Effect {
    /// To, from and length.
    Copy([usize; 3]),
    /// With the kernel's handle.
    Launch(usize, crate::Launch),
}

/// The kernel `gate` of kernels/clock.hip.
#[derive(Clone, Copy)]
pub struct Gate {
    /// The host's address of its two words.
    pub flags: usize,
    pub ticket: u32,
    pub timeout_ns: u64,
}

impl Gate {
    fn flags(&self) -> &[AtomicU32; 2] {
        // SAFETY: the launch checked the range, and freeing it first waits for the gate.
        unsafe { &*(self.flags as *const [AtomicU32; 2]) }
    }

    fn is_open(&self) -> bool {
        self.flags()[0].load(Ordering::Acquire).wrapping_sub(self.ticket) as i32 >= 0
    }
}

pub enum Packet {
    Work(Work),
    Gate(Gate),
    Record(Stamp),
    WaitFor(Stamp),
}

#[derive(Default)]
pub struct Stream {
    pub device: i32,
    pub is_default: bool,
    /// When the work that has its times ends.
    busy_until_ns: u64,
    /// When its last pause ended.
    busy_since_ns: u64,
    /// What has its times, and has not been handed to the runtime.
    finished: Vec<Dispatch>,
    modules_busy_until_ns: HashMap<usize, u64>,
    /// What a gate holds back, each with the time it was queued.
    held: VecDeque<(u64, Packet)>,
    /// The packets and argument bytes queued since the stream last held nothing.
    backlog: (usize, usize),
}

impl Stream {
    pub fn is_held(&self) -> bool {
        !self.held.is_empty()
    }

    pub fn may_be_running(&self, module: usize, now_ns: u64) -> bool {
        self.modules_busy_until_ns.get(&module).is_some_and(|&end| end > now_ns)
            || self
                .held
                .iter()
                .any(|(_, packet)| matches!(packet, Packet::Work(work) if work.modules.contains(&module)))
    }

    /// Gives the first held packet its times, if it can run.
    fn step(&mut self, [now_ns, event_ns]: [u64; 2], effects: &mut Vec<Effect>) -> Option<()> {
        let (queued_ns, packet) = self.held.front()?;
        let start = self.busy_until_ns.max(*queued_ns);
        if start > self.busy_until_ns || matches!(packet, Packet::Gate(_)) {
            self.busy_since_ns = start;
        }
        self.busy_until_ns = match packet {
            Packet::Work(work) => {
                let settled = work.settled_ns.filter(|[after_ns, _]| start - self.busy_since_ns >= *after_ns);
                let end = start + settled.map_or(work.duration_ns, |[_, duration_ns]| duration_ns);
                effects.extend(work.effects.iter().cloned());
                self.modules_busy_until_ns.extend(work.modules.iter().map(|&at| (at, end)));
                match &work.dispatches[..] {
                    [] => self.finished.push(Dispatch { name: None, call: 0, times_ns: [start, end] }),
                    [only] => self.finished.push(Dispatch { times_ns: [start, end], ..only.clone() }),
                    all => self.finished.extend(all.iter().map(|dispatch| dispatch.later_by(start))),
                }
                end
            }
            Packet::Gate(gate) => {
                let end = gate.is_open().then_some(start.max(now_ns))?;
                self.finished.push(Dispatch { name: Some("gate".into()), call: 0, times_ns: [start, end] });
                end
            }
            Packet::Record(stamp) => *stamp.get_or_init(|| start) + event_ns,
            Packet::WaitFor(stamp) => start.max(*stamp.get()?),
        };
        self.held.pop_front().map(drop)
    }

    fn time_out_gate(&mut self) -> Option<()> {
        let &(queued_ns, Packet::Gate(gate)) = self.held.front()? else { return None };
        gate.flags()[1].store(gate.ticket, Ordering::Release);
        self.busy_until_ns = self.busy_until_ns.max(queued_ns) + gate.timeout_ns;
        let times_ns = [self.busy_until_ns - gate.timeout_ns, self.busy_until_ns];
        self.finished.push(Dispatch { name: Some("gate".into()), call: 0, times_ns });
        self.held.pop_front().map(drop)
    }
}

impl Runtime {
    pub fn create_stream(&mut self, flags: u32) -> Outcome<usize> {
        demand!(flags == hipStreamNonBlocking, hipErrorInvalidValue, "a blocking stream waits for the default one");
        let handle = self.new_handle();
        (self.call.stream, self.call.flags) = (Some(handle), Some(flags));
        self.streams.insert(handle, Stream { device: CURRENT_DEVICE.get(), ..Default::default() });
        Ok(handle)
    }

    /// Checks a caller's stream, and gives its key. Null is the current device's default stream.
    pub fn use_stream(&mut self, handle: usize) -> Outcome<usize> {
        self.call.stream = Some(handle);
        let device = CURRENT_DEVICE.get();
        if handle == 0 {
            self.streams.entry(device as usize).or_insert(Stream { device, is_default: true, ..Default::default() });
            return Ok(device as usize);
        }
        check_current(self.streams.get(&handle).ok_or_else(|| stale("stream"))?.device, "stream").map(|()| handle)
    }

    pub fn destroy_stream(&mut self, handle: usize) -> Outcome {
        demand!(handle != 0, hipErrorInvalidHandle, "the default stream cannot be destroyed");
        self.use_stream(handle)?;
        self.wait_for_stream(handle)?;
        self.streams.remove(&handle);
        Ok(())
    }

    /// Queues work, or captures it.
    pub fn submit(&mut self, stream: usize, mut work: Work) -> Outcome {
        work.dispatches.iter_mut().for_each(|dispatch| dispatch.call = crate::api_calls::CURRENT_CALL.get());
        match self.capture_of(stream) {
            Some(capture) => capture.add(stream, work),
            None => self.queue(stream, Packet::Work(work)),
        }
    }

    pub fn queue(&mut self, key: usize, packet: Packet) -> Outcome {
        let stream = self.streams.get_mut(&key).ok_or_else(|| stale("stream"))?;
        let (packets, bytes) = if stream.is_held() { stream.backlog } else { (0, 0) };
        stream.backlog = match &packet {
            Packet::Work(work) => (packets + work.packets.max(1), bytes + work.kernarg_bytes),
            _ => (packets + 1, bytes),
        };
        let is_full = stream.is_held() && (stream.backlog.0 > MOST_PACKETS || stream.backlog.1 > MOST_KERNARG_BYTES);
        stream.held.push_back((self.now_ns, packet));
        if is_full || self.settings.serialises {
            self.wait_for_stream(key)?;
        }
        Ok(())
    }

    /// Gives times to all that can run.
    pub fn advance(&mut self) {
        let mut effects = Vec::new();
        let times_ns = [self.now_ns, self.settings.event_ns];
        while self.streams.values_mut().any(|stream| stream.step(times_ns, &mut effects).is_some()) {}
        for stream in self.streams.values_mut() {
            let (device, is_hooked) = (stream.device, self.hook.is_some());
            self.finished.extend(stream.finished.drain(..).filter(|_| is_hooked).map(|dispatch| (device, dispatch)));
        }
        for effect in effects {
            match effect {
                Effect::Copy(copy) => self.copy_within_device(copy),
                Effect::Launch(function, launch) => self.run_on_host(function, &launch),
            }
        }
    }

    /// Blocks the host until `end` gives a time. A waiting host opens no gate, so those in the way time out.
    pub fn wait(&mut self, end: impl Fn(&Self) -> Option<u64>) -> Outcome {
        self.check_not_capturing("a wait")?;
        if self.has_faulted {
            return Err(Refusal(hipErrorIllegalAddress, None));
        }
        loop {
            self.advance();
            if let Some(end_ns) = end(self) {
                self.now_ns = self.now_ns.max(end_ns);
                return Ok(());
            }
            self.call.gate_timed_out = true;
            let gave_up = self.streams.values_mut().any(|stream| stream.time_out_gate().is_some());
            demand!(gave_up, hipErrorIllegalState, "the wait would never end");
        }
    }

    pub fn wait_for_stream(&mut self, key: usize) -> Outcome {
        self.wait(|runtime| {
            runtime.streams.get(&key).filter(|stream| !stream.is_held()).map(|idle| idle.busy_until_ns)
        })?;
        self.deliver_records()
    }

    pub fn wait_for_device(&mut self, device: i32) -> Outcome {
        self.wait(|runtime| {
            let mut streams = runtime.streams.values().filter(|stream| stream.device == device);
            streams.try_fold(0, |end, stream| (!stream.is_held()).then_some(stream.busy_until_ns.max(end)))
        })?;
        self.deliver_records()
    }
}
