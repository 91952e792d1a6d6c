//! Results as structs that C reads directly. The library allocates them, so they can grow at the end.

use crate::pointers::{create, destroy};
use crate::status::{c_string, guarded, hiptime_status};
use hiptime::binding::keywords::in_keywords;
use hiptime::{Check, Comparison, Measurement, Report, Warning};
use std::any::Any;
use std::ffi::c_char;

/// A reason to doubt a figure.
#[repr(C)]
pub struct hiptime_warning {
    /// A stable name, such as "noisy".
    pub code: *const c_char,
    pub message: *const c_char,
}

#[repr(C)]
pub struct hiptime_step_time {
    pub name: *const c_char,
    pub time_us: f64,
}

/// How a workload's outputs compared with the right ones. The measurement's `error` names the first wrong element.
#[repr(C)]
pub struct hiptime_check {
    pub passed: bool,
    /// "expect", "reference", "majority" or "old".
    pub against: *const c_char,
    /// Those that were compared in one run, and those of them outside the tolerance.
    pub elements: u64,
    pub wrong: u64,
    pub max_abs_error: f64,
    pub max_rel_error: f64,
}

/// A new program's time over the old one's.
#[repr(C)]
pub struct hiptime_comparison {
    /// Their places among the report's results.
    pub old_result: usize,
    pub new_result: usize,
    /// From 1, for the quickest.
    pub rank: usize,
    /// "faster", "slower", "same" or "unsure".
    pub verdict: *const c_char,
    pub ratio: f64,
    /// It holds together with the other comparisons' intervals.
    pub ratio_ci95: [f64; 2],
}

/// One workload's time, and how sure it is. A number that is not known is NaN.
#[repr(C)]
pub struct hiptime_measurement {
    pub name: *const c_char,
    /// "ok", or in a report also "slower", "wrong", "compile-error", "launch-error", "fault" or "timeout".
    pub status: *const c_char,
    /// Why the workload failed, or null.
    pub error: *const c_char,
    /// For one run.
    pub time_us: f64,
    /// The 95% interval of `time_us`.
    pub ci95_us: [f64; 2],
    pub samples_us: *const f64,
    pub sample_count: usize,
    /// Every run of the workload, warm-up included.
    pub launches: u64,
    pub steps: *const hiptime_step_time,
    pub step_count: usize,
    pub warnings: *const hiptime_warning,
    pub warning_count: usize,
    /// All of it, as one of the results in the command line's JSON.
    pub json: *const c_char,
    /// Null if its outputs were not checked.
    pub check: *const hiptime_check,
    /// "events", "dispatch", or "host" for a callback whose work is not on the stream.
    pub clock: *const c_char,
}

/// What a race or a comparison found.
#[repr(C)]
pub struct hiptime_report {
    /// In the order of the candidates.
    pub results: *const *const hiptime_measurement,
    pub result_count: usize,
    /// The winner of a race, which is one of `results`. Null if no candidate was right.
    pub best: *const hiptime_measurement,
    /// From a comparison: "faster", "slower", "same" or "unsure". Null if a program failed.
    pub verdict: *const c_char,
    /// The new time over the old, and its 95% interval.
    pub ratio: f64,
    pub ratio_ci95: [f64; 2],
    pub warnings: *const hiptime_warning,
    pub warning_count: usize,
    /// All of it, as the command line's --json prints it.
    pub json: *const c_char,
    /// One for each new program that did not fail, in their order. `verdict` and `ratio` are the first one's.
    pub comparisons: *const *const hiptime_comparison,
    pub comparison_count: usize,
}

/// A struct for C, followed by the memory that it points into. A pointer to this is a pointer to that struct.
#[repr(C)]
pub(crate) struct Owned<T>(pub T, pub Arena);

#[derive(Default)]
pub(crate) struct Arena(Vec<Box<dyn Any>>);

impl Arena {
    pub fn array<T: 'static>(&mut self, items: Vec<T>) -> *const T {
        let first = items.as_ptr();
        self.0.push(Box::new(items));
        first
    }

    pub fn text(&mut self, text: impl ToString) -> *const c_char {
        self.array(c_string(text).into_bytes_with_nul()).cast()
    }

    fn warnings(&mut self, warnings: &[Warning]) -> *const hiptime_warning {
        let view = |one: &Warning| hiptime_warning {
            code: self.text(&one.code),
            message: self.text(in_keywords(&one.message)),
        };
        let views = warnings.iter().map(view).collect();
        self.array(views)
    }

    fn measurement(&mut self, measured: &Measurement) -> hiptime_measurement {
        let steps = measured.steps.iter();
        let steps =
            steps.map(|step| hiptime_step_time { name: self.text(&step.name), time_us: step.time_us }).collect();
        hiptime_measurement {
            name: self.text(&measured.name),
            status: self.text(measured.status),
            error: measured.error.as_ref().map_or(std::ptr::null(), |error| self.text(in_keywords(error))),
            time_us: measured.time_us.unwrap_or(f64::NAN),
            ci95_us: measured.ci95_us.unwrap_or([f64::NAN; 2]),
            samples_us: self.array(measured.samples_us.clone()),
            sample_count: measured.samples_us.len(),
            launches: measured.launches,
            steps: self.array(steps),
            step_count: measured.steps.len(),
            warnings: self.warnings(&measured.warnings),
            warning_count: measured.warnings.len(),
            json: self.text(serde_json::to_string(measured).expect("a measurement has only text for keys")),
            check: measured.check.as_ref().map_or(std::ptr::null(), |check| self.check(check)),
            clock: self.text(measured.clock),
        }
    }

    fn check(&mut self, check: &Check) -> *const hiptime_check {
        let Check { passed, elements, wrong, max_abs_error, max_rel_error, .. } = *check;
        let against = self.text(&check.against);
        self.array(vec![hiptime_check { passed, against, elements, wrong, max_abs_error, max_rel_error }])
    }

    fn comparison(&mut self, found: &Comparison) -> *const hiptime_comparison {
        let view = hiptime_comparison {
            old_result: found.old,
            new_result: found.new,
            rank: found.rank.unwrap_or_default(),
            verdict: self.text(found.verdict),
            ratio: found.ratio,
            ratio_ci95: found.ci95.unwrap_or([f64::NAN; 2]),
        };
        self.array(vec![view])
    }
}

impl From<Measurement> for Owned<hiptime_measurement> {
    fn from(measured: Measurement) -> Self {
        let mut arena = Arena::default();
        Owned(arena.measurement(&measured), arena)
    }
}

impl From<Report> for Owned<hiptime_report> {
    fn from(report: Report) -> Self {
        let mut arena = Arena::default();
        let views = report.results.iter().map(|result| arena.measurement(result)).collect();
        let first = arena.array(views);
        let winner = report.results.iter().position(|result| Some(result) == report.best.as_ref());
        let comparison = report.comparisons.first();
        let comparisons = report.comparisons.iter().map(|found| arena.comparison(found)).collect();
        let view = hiptime_report {
            results: arena.array((0..report.results.len()).map(|place| first.wrapping_add(place)).collect()),
            result_count: report.results.len(),
            best: winner.map_or(std::ptr::null(), |place| first.wrapping_add(place)),
            verdict: comparison.map_or(std::ptr::null(), |comparison| arena.text(comparison.verdict)),
            ratio: comparison.map_or(f64::NAN, |comparison| comparison.ratio),
            ratio_ci95: comparison.and_then(|comparison| comparison.ci95).unwrap_or([f64::NAN; 2]),
            warnings: arena.warnings(&report.warnings),
            warning_count: report.warnings.len(),
            json: arena.text(report.to_json()),
            comparisons: arena.array(comparisons),
            comparison_count: report.comparisons.len(),
        };
        Owned(view, arena)
    }
}

/// Stores a new result, or null if there is an error.
pub(crate) unsafe fn create_result<T, R>(
    place: *mut *mut T,
    name: &str,
    make: impl FnOnce() -> hiptime::Result<R>,
) -> hiptime_status
where
    Owned<T>: From<R>,
{
    guarded(|| unsafe { create(place.cast(), name, || make().map(Owned::<T>::from)) })
}

/// Not for the measurements inside a report.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_measurement_free(measurement: *mut hiptime_measurement) {
    unsafe { destroy(measurement.cast::<Owned<hiptime_measurement>>()) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_report_free(report: *mut hiptime_report) {
    unsafe { destroy(report.cast::<Owned<hiptime_report>>()) }
}
