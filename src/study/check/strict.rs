//! What strict checking asks of a candidate besides right outputs in its timed runs, and what it cannot promise.

use super::reference::Known;
use crate::error::{Blame, Error, Result};
use crate::isolate::{Runner, Strictness};
use crate::results::{DeviceInfo, Method, Time, Warning, WarningKind};
use crate::tensor::DType;
use crate::text::{list, significant, size};
use crate::timing::local::{Executable, InputRange, StrictCheck, next_seed};
use crate::timing::{Request, Samples};
use crate::verify::Expectation;
use crate::workload::Program;
use std::hash::{BuildHasher, RandomState};

pub(crate) const NO_CALLERS_TENSORS: &str =
    "strict checking draws the inputs itself, so it cannot use the caller's tensors; give the buffers as shapes";

/// One sign only, and small values.
const RANGES_OF_ALL: [(f64, f64); 3] = [(0.0, 1.0), (-1.0, 0.0), (-0.01, 0.01)];
/// One is enough for `exp` to overflow an f32, and one is not. In every input at once, they would leave few tasks well
/// conditioned.
const LARGE: [f64; 2] = [100.0, 10.0];
const LARGE_INTEGER: i128 = 1 << 20;
const MOST_MADE_LARGE: usize = 8;

/// A seed that no candidate can have seen, from the system's randomness.
pub fn secret_seed() -> u64 {
    next_seed(RandomState::new().hash_one(()))
}

/// The inputs whose range nobody chose, with their places.
fn open_inputs(program: &Program) -> impl Iterator<Item = (usize, &String, DType)> {
    let used = program.used_buffers();
    let open = program
        .buffers
        .iter()
        .enumerate()
        .filter(move |(_, (name, spec))| spec.has_default_range() && used.contains(name.as_str()));
    open.map(|(place, (name, spec))| (place, name, spec.shape.dtype()))
}

/// A kernel may take integers for indices, and the built-in ops never do.
fn takes_any_integer(program: &Program) -> bool {
    program.calls().next().is_none()
}

fn ranges_for(reference: &Program) -> Vec<InputRange> {
    let floats = Vec::from_iter(open_inputs(reference).filter(|(.., dtype)| dtype.is_float()).map(|(place, ..)| place));
    let of_all = RANGES_OF_ALL.iter().filter(|_| !floats.is_empty()).map(|&(low, high)| InputRange {
        low,
        high,
        places: floats.clone(),
    });
    let large = |&place: &usize| LARGE.map(|size| InputRange { low: -size, high: size, places: vec![place] });
    let integers = open_inputs(reference).filter(|_| takes_any_integer(reference)).filter_map(|(place, _, dtype)| {
        let all = dtype.whole_range()?;
        Some(InputRange {
            low: all.start.max(-LARGE_INTEGER) as f64,
            high: all.end.min(LARGE_INTEGER) as f64,
            places: vec![place],
        })
    });
    of_all.chain(floats.iter().take(MOST_MADE_LARGE).flat_map(large)).chain(integers.take(MOST_MADE_LARGE)).collect()
}

fn integers_not_varied(reference: &Program) -> Option<Warning> {
    let integers = open_inputs(reference).filter(|(.., dtype)| !dtype.is_float() && !takes_any_integer(reference));
    let names = Some(list(integers.map(|(_, name, _)| format!("`{name}`")))).filter(|names| !names.is_empty())?;
    let message = format!(
        "integers may be indices, so only 0..128 was tried in {names}; give the real range, like :uniform=0..65536"
    );
    Some(Warning::new(WarningKind::OneRange, message))
}

impl Known {
    /// `may_change` picks the inputs that candidates are allowed to change.
    pub fn strictness(
        &self,
        expectation: Expectation,
        model: &Program,
        may_change: impl Fn(&str) -> bool,
    ) -> Strictness {
        let is_expected = |name: &String| expectation.values.names().any(|expected| expected == name);
        let inputs = match self.reference {
            Some(_) => self.inputs.clone(),
            None => model
                .buffers
                .iter()
                .filter(|(name, spec)| !spec.is_expendable() && !is_expected(name))
                .map(|(name, _)| name.clone())
                .collect(),
        };
        let inputs = inputs.into_iter().filter(|name| !may_change(name)).collect();
        let reference = self.reference.as_ref().map(|reference| reference.candidate);
        Strictness {
            check: StrictCheck { reference, expectation, inputs, exempt: None },
            reference: self.reference.clone(),
        }
    }

    /// Says which defences are lost, if any are.
    pub fn lost_defences(&self) -> Option<Warning> {
        let cause = match &self.reference {
            None => "`expect` holds for one set of inputs only, so they were not redrawn".into(),
            Some(Executable { program, .. }) => {
                let used = program.used_buffers();
                let given = used.iter().filter(|&&name| program.buffers[name].is_given());
                match list(given.map(|name| format!("`{name}`"))) {
                    names if !names.is_empty() => format!("the values of {names} were given, and cannot be redrawn"),
                    _ if used.iter().any(|&name| program.buffers[name].is_seeded()) => {
                        return integers_not_varied(program);
                    }
                    _ => "no input is random, so none can be redrawn".into(),
                }
            }
        };
        let lost = "a candidate may remember or hard-code what follows from them, or read it where a rival left it, and no other range is tried";
        let kept = "every timed run was still checked, on refilled buffers";
        Some(Warning::new(WarningKind::NotRedrawn, format!("{cause}; {lost}; {kept}")))
    }

    /// Runs a candidate on values that the default fill never gives. It fails with [`Error::Wrong`] if it is wrong there.
    pub fn try_ranges(&self, runner: &mut Runner, candidate: &Executable, spent: &mut Samples) -> Result<()> {
        let Some(reference) = &self.reference else { return Ok(()) };
        for range in ranges_for(&reference.program) {
            let mut run = |executable: &Executable| {
                runner.load(executable)?;
                runner.sample_in(executable.candidate, &Request::new(Method::Events, 1, 1), Some(range.clone()))
            };
            match run(candidate) {
                Ok(samples) => spent.add_cost_of(&samples),
                Err(error @ Error::Wrong(_)) => return Err(error),
                // The task is not meant for this range if the reference cannot run on it either.
                Err(error) if error.blame() == Blame::Workload => match run(reference) {
                    Ok(_) => return Err(error.within(format_args!("with inputs in {}..{}", range.low, range.high))),
                    Err(own) if own.blame() == Blame::Workload => {}
                    Err(own) => return Err(own),
                },
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// The least that a run must move: its outputs, or what the reference says that it moves, if it has that much.
    pub fn least_bytes(&self, model: &Program) -> u64 {
        let outputs = self.values.contents.names().filter_map(|name| model.buffers.get(name));
        let task = self.reference.as_ref().map_or(model, |reference| &reference.program);
        let intermediates = task.intermediates();
        let held =
            task.buffers.iter().filter(|(name, spec)| !spec.is_scratch && !intermediates.contains(name.as_str()));
        let held: u64 = held.map(|(_, spec)| spec.shape.distinct_bytes()).sum();
        let written: u64 = outputs.filter(|spec| spec.is_output).map(|spec| spec.shape.distinct_bytes()).sum();
        written.max(held.min(task.work().1.unwrap_or(0.0) as u64))
    }
}

/// Says why a time is impossible for a run that moves `bytes`, of which the last cache may hold a part.
pub(crate) fn too_quick(time_us: f64, bytes: u64, device: &DeviceInfo) -> Option<String> {
    let peak = device.peak_gb_per_s?;
    let least_us = bytes.saturating_sub(device.last_cache_bytes) as f64 / peak / 1e3;
    (time_us < least_us).then(|| {
        let [time, least] = [time_us, least_us].map(Time::from_micros);
        format!(
            "it takes {time}, and moving {} takes at least {least} at the memory's peak of {} GB/s",
            size(bytes),
            significant(peak)
        )
    })
}

#[test]
fn only_what_the_cache_cannot_hold_is_held_to_the_peak() {
    let mut device = DeviceInfo::default();
    device.last_cache_bytes = 1_000_000;
    assert!(too_quick(1.9, 3_000_000, &device).is_none());
    device.peak_gb_per_s = Some(1000.0);
    assert!(too_quick(0.001, 1_000_000, &device).is_none());
    assert!(too_quick(2.1, 3_000_000, &device).is_none());
    assert!(too_quick(1.9, 3_000_000, &device).unwrap().contains("1000 GB/s"));
}
