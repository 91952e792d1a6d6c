//! The exit codes.

use super::terminal::{stopping_signal, tell};
use crate::results::{Gate, GateOutcome, Report, WarningKind};

pub(super) const DONE: u8 = 0;
pub(super) const WORK_FAILED: u8 = 1;
pub(super) const BAD_INPUT: u8 = 2;
const REGRESSION: u8 = 3;
const UNDECIDED: u8 = 4;

/// A suite on a noisy machine may have a doubt for each of its benchmarks.
const MOST_DOUBTS_TOLD: usize = 5;

/// What a shell gives for a program that the signal ended: 130 for Ctrl-C.
fn stop_code() -> u8 {
    128 + stopping_signal().unwrap_or(libc::SIGINT as u8)
}

pub(super) fn exit_code(report: &Report, stopped: bool) -> u8 {
    let failed = match &report.tuning {
        Some(tuning) if tuning.compile_only => report.results.iter().all(|result| result.error.is_some()),
        Some(_) if report.winners.is_empty() => report.best.is_none(),
        Some(_) => report.winners.iter().any(|winner| winner.error.is_some()),
        None => report.results.iter().any(|result| result.error.is_some()),
    };
    let has = |kind: WarningKind| {
        let of_results = report.results.iter().chain(&report.winners).flat_map(|result| &result.warnings);
        report.warnings.iter().chain(of_results).any(|warning| warning.is(kind))
    };
    match () {
        _ if stopped => stop_code(),
        _ if has(WarningKind::MachineFailed) => BAD_INPUT,
        _ if failed => WORK_FAILED,
        _ if has(WarningKind::NotSaved) => BAD_INPUT,
        _ => DONE,
    }
}

/// Tells why a gate did not pass, and gives the exit code that it calls for.
pub(super) fn tell_of_gate(Gate { outcome, reasons }: &Gate) -> u8 {
    match outcome {
        GateOutcome::Passed => DONE,
        GateOutcome::Regression => {
            reasons.iter().for_each(tell);
            REGRESSION
        }
        GateOutcome::Undecided => {
            reasons.iter().take(MOST_DOUBTS_TOLD).for_each(tell);
            tell(format_args!(
                "the gate is undecided for {}; it needs a higher limit, a quieter machine, or reports made with more --processes",
                crate::text::count(reasons.len(), "reason")
            ));
            UNDECIDED
        }
    }
}

/// Tells of an error, and gives the exit code that it calls for.
pub(super) fn tell_of(error: &anyhow::Error) -> u8 {
    use crate::Error::*;
    tell(format_args!("error: {error:#}"));
    match error.downcast_ref() {
        Some(Input(_) | Mismatch(_) | OutOfMemory(_) | Unavailable(_) | Machine(_)) => BAD_INPUT,
        // The command's own errors are those of printing.
        None => BAD_INPUT,
        Some(Interrupted) => stop_code(),
        _ => WORK_FAILED,
    }
}
