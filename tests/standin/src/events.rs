//! Events, and the times between them.

use crate::capture::Position;
use crate::launch::QUIET_LAUNCHES;
use crate::runtime::{CURRENT_DEVICE, Outcome, Refusal, Runtime, check_current, demand, stale, violation};
use crate::streams::{Packet, Stamp, Work};
use hip_sys::*;
use std::sync::atomic::Ordering;

pub struct Event {
    device: i32,
    is_timed: bool,
    latest: Recording,
}

#[derive(Clone)]
enum Recording {
    Never,
    Queued(Stamp),
    /// In the capture that this stream began. It gets no time.
    Captured(usize, Position),
}

impl Runtime {
    pub fn create_event(&mut self, flags: u32) -> Outcome<usize> {
        self.call.flags = Some(flags);
        let known = hipEventDisableTiming | hipEventDisableSystemFence;
        demand!(flags & !known == 0, hipErrorInvalidValue, "event flags {flags:#x}");
        if self.settings.version == 5 && flags & hipEventDisableSystemFence != 0 {
            return Err(Refusal(hipErrorInvalidValue, None));
        }
        let (handle, is_timed) = (self.new_handle(), flags & hipEventDisableTiming == 0);
        self.events.insert(handle, Event { device: CURRENT_DEVICE.get(), is_timed, latest: Recording::Never });
        Ok(handle)
    }

    pub fn destroy_event(&mut self, handle: usize) -> Outcome {
        self.events.remove(&handle).map(drop).ok_or_else(|| stale("event"))
    }

    fn event(&mut self, handle: usize) -> Outcome<&mut Event> {
        self.events.get_mut(&handle).ok_or_else(|| stale("event"))
    }

    pub fn record(&mut self, event: usize, stream: usize) -> Outcome {
        let stream = self.use_stream(stream)?;
        check_current(self.event(event)?.device, "event")?;
        let counted = QUIET_LAUNCHES.swap(0, Ordering::Relaxed);
        if counted > 0 {
            self.submit(stream, Work { duration_ns: counted * self.settings.launch_ns(""), ..Default::default() })?;
        }
        self.event(event)?.latest = match self.capture_of(stream) {
            Some(capture) => Recording::Captured(capture.origin, capture.positions[&stream].clone()),
            None => {
                let stamp = Stamp::default();
                self.queue(stream, Packet::Record(stamp.clone()))?;
                Recording::Queued(stamp)
            }
        };
        Ok(())
    }

    pub fn order_after(&mut self, stream: usize, event: usize) -> Outcome {
        let stream = self.use_stream(stream)?;
        if let Recording::Captured(origin, position) = self.event(event)?.latest.clone() {
            let capture = self.captures.get_mut(&origin);
            capture.ok_or_else(|| violation(hipErrorCapturedEvent, "its capture has ended"))?.join(stream, &position);
            return Ok(());
        }
        let is_captured = self.capture_of(stream).is_some();
        demand!(!is_captured, hipErrorStreamCaptureIsolation, "a capture waits for an event outside it");
        let stamp = self.stamp(event)?;
        self.queue(stream, Packet::WaitFor(stamp))
    }

    fn stamp(&mut self, event: usize) -> Outcome<Stamp> {
        match &self.event(event)?.latest {
            Recording::Queued(stamp) => Ok(stamp.clone()),
            Recording::Never => Err(violation(hipErrorInvalidHandle, "the event was never recorded")),
            Recording::Captured(..) => Err(violation(hipErrorCapturedEvent, "a captured event has no time")),
        }
    }

    pub fn wait_for_event(&mut self, event: usize) -> Outcome {
        let stamp = self.stamp(event)?;
        self.wait(|_| stamp.get().copied())
    }

    /// Unfinished work is not ready at the first query, and ready at the next unless a gate holds it.
    pub fn query(&mut self, event: usize) -> Outcome {
        self.check_not_capturing("a query")?;
        let reached = self.stamp(event)?.get().copied();
        let was_done = reached.is_some_and(|at| at <= self.now_ns);
        self.now_ns = self.now_ns.max(reached.unwrap_or(0));
        if was_done { Ok(()) } else { Err(Refusal(hipErrorNotReady, None)) }
    }

    pub fn elapsed_millis(&mut self, start: usize, stop: usize) -> Outcome<f32> {
        demand!(self.event(start)?.device == self.event(stop)?.device, hipErrorInvalidHandle, "events of two devices");
        let mut time_of = |event| {
            demand!(self.event(event)?.is_timed, hipErrorInvalidHandle, "the event is not timed");
            let done = self.stamp(event)?.get().copied().filter(|&at| at <= self.now_ns);
            done.map(|at| at as f64).ok_or_else(|| violation(hipErrorNotReady, "the event has not finished"))
        };
        let millis = (time_of(stop)? - time_of(start)?) / 1e6;
        Ok(self.settings.next_bad_time().unwrap_or(millis as f32))
    }
}
