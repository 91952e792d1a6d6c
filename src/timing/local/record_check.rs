//! The runtime's records are not a published interface, so they are held against events before they are believed.

use super::dispatch_clock::{DispatchClock, Expected};
use super::gate::{Gate, queue_behind_gate, spin};
use crate::device::records::refusal;
use crate::device::{Context, Event};
use crate::error::Result;
use crate::results::Time;

const TOLERANCE: f64 = 0.03;
/// On a GPU at rest, the events' own cost is within the tolerance of this.
const SHORTEST_SPIN_US: f64 = 500.0;
/// Each spin is twice as long as the last, so that whatever else lies between the events soon counts for nothing.
const MOST_SPINS: i32 = 10;
/// A delay may hide a wrong scale at one length, but not at two.
const AGREEMENTS: usize = 2;

/// One spin on both clocks.
#[derive(Default)]
struct SpinTimes {
    by_record: Time,
    by_events: Time,
}

pub(super) fn check_records(ctx: &Context, clock: &mut DispatchClock, events: &[Event; 2]) -> Result<()> {
    // A kernel is loaded at its first launch, which must not be between the events.
    spin(ctx, Time::default())?;
    ctx.synchronize()?;
    // A runtime that waits after each launch would never let the host open a gate.
    let mut gate = if ctx.serialising_setting().is_some() { None } else { Some(Gate::new(ctx)?) };
    agree_at_two_lengths(|length| time_spin(ctx, clock, events, gate.as_mut(), length))
}

fn time_spin(
    ctx: &Context,
    clock: &mut DispatchClock,
    events: &[Event; 2],
    gate: Option<&mut Gate>,
    length: Time,
) -> Result<SpinTimes> {
    let launches = 1 + usize::from(gate.is_some());
    clock.open_span()?;
    queue_behind_gate(ctx, gate, events, || spin(ctx, length))?;

    let records = clock.read(Expected::AtLeast(launches))?.unwrap_or_default().concat();
    let named = |name: &str| records.iter().find(|record| &*record.name == name).cloned();
    let opened_ns = named("gate").map_or(0, |gate| gate.end_ns);
    let mut recorded_ns = 0;
    if let Some(mut record) = named("spin") {
        record.begin_no_earlier_than(opened_ns);
        recorded_ns = record.nanos();
    }
    let [start, stop] = events;
    Ok(SpinTimes { by_record: Time::from_micros(recorded_ns as f64 / 1e3), by_events: stop.since(start)? })
}

fn agree_at_two_lengths(mut time_spin: impl FnMut(Time) -> Result<SpinTimes>) -> Result<()> {
    let mut agreements = 0;
    let mut last_miss = SpinTimes::default();
    for doublings in 0..MOST_SPINS {
        let times = time_spin(Time::from_micros(SHORTEST_SPIN_US * 2f64.powi(doublings)))?;
        if (times.by_record.as_micros() / times.by_events.as_micros() - 1.0).abs() <= TOLERANCE {
            agreements += 1;
        } else {
            last_miss = times;
        }
        if agreements == AGREEMENTS {
            return Ok(());
        }
    }
    let SpinTimes { by_record, by_events } = last_miss;
    Err(refusal(format_args!(
        "the runtime's records give {by_record} for a kernel that events time at {by_events}; measure by events, or in a process that no profiler has run in"
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether records of this scale pass, when the events around each spin also hold the next delay.
    fn passes(scale: f64, delays_us: impl IntoIterator<Item = f64>) -> bool {
        let mut delays_us = delays_us.into_iter();
        let time_spin = |length: Time| {
            let by_record = Time::from_micros(scale * length.as_micros());
            let by_events = Time::from_micros(length.as_micros() + delays_us.next().unwrap_or(5.0));
            Ok(SpinTimes { by_record, by_events })
        };
        agree_at_two_lengths(time_spin).is_ok()
    }

    #[test]
    fn right_records_pass_however_the_events_are_delayed() {
        assert!(passes(1.0, []));
        assert!(passes(1.0, [400.0, 3000.0].repeat(5)));
        assert!(passes(1.0, [50_000.0; 8]));
    }

    #[test]
    fn a_wrong_scale_is_refused_even_where_a_delay_hides_it() {
        for scale in [0.0, 0.95, 1.05, 1.6, 2.7] {
            let hiding_us = SHORTEST_SPIN_US * (scale - 1.0f64).max(0.0);
            assert!(!passes(scale, []) && !passes(scale, [hiding_us]), "{scale}");
        }
        assert!(!passes(1.6, [300.0; 10]) && !passes(2.7, [850.0; 10]));
    }
}
