//! Whether a comparison shows a regression.

use crate::options::unless_zero;
use crate::pointers::{borrow, borrow_mut, text};
use crate::results::{create_result, hiptime_report};
use crate::status::{guarded, hiptime_status};
use hiptime::{Error, GateOutcome, Options, Report};
use std::ffi::c_char;

/// Only HIPTIME_GATE_PASSED says that nothing got slower.
#[repr(C)]
pub enum hiptime_gate {
    /// Every pair was judged, and none is slower by more than the limit.
    HIPTIME_GATE_PASSED,
    /// A pair is, or the new side fails or lacks a benchmark.
    HIPTIME_GATE_REGRESSION,
    /// None is known to be, but a pair could not be judged, or there was none.
    HIPTIME_GATE_UNDECIDED,
}

/// Compares two saved reports, given as their JSON. `precision` is the percentage within which two times count as the
/// same, or 0 for the default.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_compare_reports(
    old_json: *const c_char,
    new_json: *const c_char,
    precision: f64,
    report: *mut *mut hiptime_report,
) -> hiptime_status {
    unsafe {
        create_result(report, "report", || {
            let old = Report::from_json(text(old_json, "old_json")?)?;
            let new = Report::from_json(text(new_json, "new_json")?)?;
            hiptime::compare_reports(&old, &new, unless_zero(precision).unwrap_or(Options::default().precision))
        })
    }
}

/// Judges a report's comparisons as --fail-slower does, against a limit in percent. With NaN, any slowdown that is seen
/// and is beyond the precision is a regression.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_report_gate(
    report: *const hiptime_report,
    limit: f64,
    gate: *mut hiptime_gate,
) -> hiptime_status {
    guarded(|| unsafe {
        if limit < 0.0 {
            return Err(Error::Input(format!("`limit` is {limit}; give a percentage, like 2.5")));
        }
        let report = Report::from_json(text(borrow(report, "report")?.json, "report")?)?;
        let outcome = match report.gate((!limit.is_nan()).then_some(limit)).outcome {
            GateOutcome::Passed => hiptime_gate::HIPTIME_GATE_PASSED,
            GateOutcome::Regression => hiptime_gate::HIPTIME_GATE_REGRESSION,
            _ => hiptime_gate::HIPTIME_GATE_UNDECIDED,
        };
        // The caller's variable may not hold a value of the enum yet.
        borrow_mut(gate.cast::<std::mem::MaybeUninit<hiptime_gate>>(), "gate")?.write(outcome);
        Ok(())
    })
}
