//! The rules by which a candidate is right or wrong. Nothing here touches a device.

use super::contract::{Contract, Mismatch, Redrawing, Reference, Rules, Run, SeparateInput};
use crate::error::{Blame, Error, Result, input};
use crate::results::{Check, DeviceInfo, Time, Warning, WarningKind};
use crate::text::{count, quoted_list, significant, size};
use crate::verify::{TimedRuns, TypicalSizes};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A kernel that keeps state may be right only once, and fast because of it.
pub(crate) const RIGHT_ONLY_AT_FIRST: &str = "its first launch was right, and a later one was not";

/// Runs of the reference, before a difference from it is held against a candidate.
const REPEATS: usize = 3;

/// Each takes a run of the reference.
const MOST_INPUTS_TRIED: usize = 8;

/// Outputs that are under this fraction of the largest input are what an f32 leaves when terms cancel.
const ROUNDING_NOISE: f64 = 4.0 * f32::EPSILON as f64;

/// However short the time for measuring is, a strict check sees so many runs on new inputs.
pub(super) const LEAST_STRICT_RUNS: u64 = 16;

/// Each of its verdicts is `Ok`, or [`Error::Wrong`] or [`Error::Inconclusive`] with the cause.
/// Several devices may use it at once.
pub(super) struct Checker {
    pub rules: Rules,
    pub contract: Contract,
    /// Why the task cannot tell right from wrong.
    blind_spot: Option<String>,
    is_known_to_repeat: AtomicBool,
    /// Whether a candidate has had the right outputs, which noise would not allow.
    was_matched: AtomicBool,
}

impl Checker {
    pub fn new(rules: Rules, contract: Contract) -> Self {
        let blind_spot = if !contract.hiding_zeros.is_empty() {
            Some(hidden_by_zeros(&contract.hiding_zeros))
        } else if rules.is_strict && contract.has_inputs {
            cannot_vary(&contract.redrawing)
        } else {
            None
        };
        Checker { rules, contract, blind_spot, is_known_to_repeat: false.into(), was_matched: false.into() }
    }

    /// Finds out whether a candidate could pass without doing the work, and has the reference learn its typical sizes.
    pub fn examine(&mut self, reference: &mut dyn Reference) -> Result<()> {
        if !self.contract.has_outputs || !self.contract.has_inputs || self.blind_spot.is_some() {
            return Ok(());
        }
        if !reference.compare_with_first()?.is_significant {
            self.blind_spot = Some(
                "the right outputs are all within the tolerance of zero, or not finite; tighten atol, or give the inputs another range".into(),
            );
        } else if reference.can_redraw() {
            self.blind_spot = match self.try_other_inputs(reference) {
                // Its inputs may be valid only for the seed that its author chose.
                Err(error) if error.blame() == Blame::Workload && !self.rules.is_strict => None,
                found => found?,
            };
        }
        Ok(())
    }

    /// Gives the blind spot that they show.
    fn try_other_inputs(&self, reference: &mut dyn Reference) -> Result<Option<String>> {
        let mut may_be_constant = self.rules.is_strict || reference.has_wide_tolerances();
        for _ in 0..TypicalSizes::DRAWS {
            if !may_be_constant && !reference.has_small_output() {
                break;
            }
            reference.run_on_other_inputs()?;
            may_be_constant = may_be_constant && reference.compare_with_first()?.flaw.is_none();
        }
        if may_be_constant {
            return Ok(Some(
                "the right outputs are the same whatever the inputs, so a constant passes; compare an earlier result too, tighten rtol and atol, or give the inputs another range".into(),
            ));
        }
        let inputs = reference.separate_inputs();
        if inputs.len() < 2 || !reference.has_wide_tolerances() {
            return Ok(None);
        }
        for SeparateInput { name, has_open_range } in inputs.into_iter().take(MOST_INPUTS_TRIED) {
            if self.rules.is_strict && has_open_range {
                continue;
            }
            reference.run_with_other(&name)?;
            let moved = reference.compare_with_first()?;
            if moved.flaw.is_none() && moved.check.max_abs_error > 0.0 {
                return Ok(Some(format!(
                    "other values of `{name}` move the right outputs by less than their tolerance, so a kernel that ignores it passes; give it a wider range, such as -4..4"
                )));
            }
        }
        Ok(None)
    }

    /// Judges a run on fresh buffers. What comparing showed is added to `summary`, whatever the verdict.
    pub fn check(&self, run: &mut dyn Run, summary: &mut Option<Check>) -> Result<()> {
        self.check_has_outputs(run)?;
        self.check_outputs(run, summary)?;
        self.was_matched.store(true, Relaxed);
        self.check_inputs(run)?;
        self.check_had_no_head_start(run)?;
        match &self.blind_spot {
            Some(cause) => Err(Error::Inconclusive(format!("the check cannot tell: {cause}"))),
            None => Ok(()),
        }
    }

    /// Judges a run that follows the timed ones.
    pub fn check_again(&self, run: &mut dyn Run, summary: &mut Option<Check>) -> Result<()> {
        self.check(run, summary).map_err(|error| match error {
            Error::Wrong(_) => error.within(RIGHT_ONLY_AT_FIRST),
            other => other,
        })
    }

    pub fn check_has_outputs(&self, run: &dyn Run) -> Result<()> {
        if !self.rules.needs_every_output {
            return Ok(());
        }
        if !self.contract.has_outputs && self.contract.final_outputs.is_empty() {
            return wrong("there is nothing to compare: the old one has no output, and changes nothing".into());
        }
        for (name, form) in &self.contract.final_outputs {
            let cause = match run.mismatch(name) {
                None => continue,
                Some(Mismatch::Missing) => "it has no output of that name".into(),
                Some(Mismatch::Form(own)) => format!("its own is {own}"),
                Some(Mismatch::SameMemory) => "it gives the old one's own memory".into(),
            };
            return wrong(format!("there is nothing to compare with the old one's `{name}` as {form}: {cause}"));
        }
        Ok(())
    }

    fn check_outputs(&self, run: &mut dyn Run, summary: &mut Option<Check>) -> Result<()> {
        let found = run.compare()?;
        let values_differ = found.check.wrong > 0;
        if self.contract.has_outputs {
            self.add_to(summary, found.check);
        }
        if !values_differ && let Some(unwritten) = run.unwritten()? {
            return wrong(unwritten);
        }
        match (found.flaw, &self.contract.unlike_input) {
            (None, _) => Ok(()),
            (Some(flaw), Some(cause)) if self.rules.is_drop_in() => {
                wrong(format!("{flaw}. The old one may be the cause: {cause}"))
            }
            (Some(flaw), _) => wrong(flaw),
        }
    }

    /// Only the reference's marks excuse a change, since a candidate's own would let it excuse itself.
    fn check_inputs(&self, run: &mut dyn Run) -> Result<()> {
        if self.contract.inputs.is_empty() {
            return Ok(());
        }
        for name in run.changed()? {
            if self.contract.inputs.contains(&name) && run.needs(&name)? {
                let reference = self.reference_name();
                return wrong(format!(
                    "it changes its input `{name}`, which {reference} leaves as it is; a program may, if {reference} marks the buffer :reset or :scratch"
                ));
            }
        }
        Ok(())
    }

    fn check_had_no_head_start(&self, run: &mut dyn Run) -> Result<()> {
        if self.rules.is_strict
            && self.rules.is_drop_in()
            && let Some(output) = run.prefilled_output()
        {
            return wrong(format!(
                "its output `{output}` is filled outside the timed span, unlike the old one's; do that in a step"
            ));
        }
        if self.contract.kept.is_empty() {
            return Ok(());
        }
        let by_reference = |name: &str| self.contract.kept.iter().find(|(own, _)| own == name).map(|(_, kept)| *kept);
        keeps_too_much(&run.kept()?, by_reference).map_or(Ok(()), wrong)
    }

    /// Judges timed runs that were each on inputs of their own. `range` describes those, if they were unusual.
    pub fn check_timed(&self, runs: TimedRuns, range: Option<&str>, summary: &mut Option<Check>) -> Result<()> {
        // The errors on an unusual range say nothing of those on the usual one.
        if range.is_none() || runs.is_wrong() {
            self.add_to(summary, Check { passed: !runs.is_wrong(), ..runs.outputs.check });
        }
        if let Some(range) = range
            && runs.outputs.is_excused
        {
            self.excuse(range, summary);
        }
        let seed = runs.seed;
        match (runs.late_output, runs.outputs.flaw, runs.changed_input, range) {
            (Some(output), ..) => wrong(format!("it was still writing `{output}` after its timed span had ended")),
            (_, Some(flaw), _, Some(range)) => wrong(format!("with {range}, from the seed {seed}, {flaw}")),
            (_, Some(flaw), _, None) => wrong(format!("in a timed run on the inputs of the seed {seed}, {flaw}")),
            (_, _, Some(input), Some(range)) => wrong(format!("with {range}, it changed its input `{input}`")),
            (_, _, Some(input), None) => wrong(format!("a timed run changed its input `{input}`")),
            (None, None, None, _) => Ok(()),
        }
    }

    /// Notes a range that says nothing of a candidate.
    pub fn excuse(&self, range: &str, summary: &mut Option<Check>) {
        self.add_to(summary, Check { passed: true, excused_ranges: vec![range.into()], ..Default::default() });
    }

    /// Asked before a mismatch, `flaw`, is held against a candidate. It fails if the reference may be at fault.
    pub fn doubt(&self, reference: &mut dyn Reference, flaw: &str) -> Result<()> {
        let name = self.reference_name();
        if !self.rules.is_drop_in()
            && let Some(cause) = &self.contract.unlike_input
        {
            return Err(input!("{name}: {cause}. So its outputs say nothing: {flaw}"));
        }
        // Where a check was asked for, other inputs are no excuse.
        if !self.rules.needs_every_output
            && let Some(cause) = &self.contract.unlike_input
        {
            return Err(Error::Inconclusive(format!(
                "the outputs differ, but so do the inputs of {name}: {cause}; give both the same inputs, or turn the check off"
            )));
        }
        if self.is_known_to_repeat.load(Relaxed) {
            return Ok(());
        }
        let mut largest_output = 0.0;
        for _ in 0..REPEATS {
            reference.run_again()?;
            let again = reference.compare_with_first()?;
            if let Some(difference) = again.flaw {
                return Err(Error::Inconclusive(format!(
                    "the outputs of {name} differ from run to run, so no other's can be held against them: {difference}. Add a step that puts them in a fixed order, mark that buffer :scratch, or give it a tolerance"
                )));
            }
            largest_output = again.largest_expected;
        }
        let largest_input = reference.largest_input()?;
        // Among new programs a copy of the old one is common, and matches even noise.
        let is_reproduced = !self.rules.is_drop_in() && self.was_matched.load(Relaxed);
        if !is_reproduced && largest_output > 0.0 && largest_output < ROUNDING_NOISE * largest_input {
            return Err(Error::Inconclusive(format!(
                "the outputs of {name} are at most {largest_output:.1e}, for inputs of up to {largest_input:.1e}, and so may be only rounding noise; compare an earlier result, or give the inputs another range. The difference is this: {flaw}"
            )));
        }
        self.is_known_to_repeat.store(true, Relaxed);
        Ok(())
    }

    /// What the task cannot show.
    pub fn warnings(&self) -> Vec<Warning> {
        let is_judged_strictly = self.rules.is_strict && self.blind_spot.is_none();
        Vec::from_iter(is_judged_strictly.then(|| lost_defences(&self.contract.redrawing)).flatten())
    }

    fn add_to(&self, summary: &mut Option<Check>, check: Check) {
        Check { against: self.rules.against.to_string(), ..check }.add_to(summary);
    }

    pub fn reference_name(&self) -> &'static str {
        if self.rules.is_drop_in() { "the old one" } else { "the reference" }
    }
}

fn wrong(flaw: String) -> Result<()> {
    Err(Error::Wrong(flaw))
}

/// A caller's output may hold right values already, so a run must write as much of it as others do.
pub(super) fn keeps_too_much(kept: &[(String, u64)], by_others: impl Fn(&str) -> Option<u64>) -> Option<String> {
    kept.iter().find_map(|(name, own)| {
        let more = own.saturating_sub(by_others(name)?);
        (more > 0)
            .then(|| format!("{} of `{name}` that others write had only the value from before", count(more, "element")))
    })
}

/// Fails if a time is impossible for a run that moves `bytes`, of which the last cache may hold a part.
pub(super) fn check_is_possible(time_us: f64, bytes: u64, device: &DeviceInfo) -> Result<()> {
    let Some(peak) = device.peak_gb_per_s else { return Ok(()) };
    let least_us = bytes.saturating_sub(device.last_cache_bytes) as f64 / peak / 1e3;
    if time_us >= least_us {
        return Ok(());
    }
    wrong(format!(
        "it takes {}, and moving {} takes at least {} at the memory's peak of {} GB/s",
        Time::from_micros(time_us),
        size(bytes),
        Time::from_micros(least_us),
        significant(peak)
    ))
}

fn hidden_by_zeros(inputs: &[String]) -> String {
    format!(
        "a kernel that ignores an input passes while that is all zeros. Give {} a file or a fill, such as uniform=0..N where N is safe for an index, or `zeros` if no other value occurs: as -D NAME=FILL for a .mxr file, and in place of `zeros:fixed` in a program file",
        quoted_list(inputs)
    )
}

/// Why a candidate could pass a strict check by knowing the answer.
fn cannot_vary(redrawing: &Redrawing) -> Option<String> {
    match redrawing {
        Redrawing::None => {
            Some("no input can be varied, so a candidate may know the answer; draw an input at random".into())
        }
        Redrawing::Untyped(name) => Some(format!(
            "`{name}` has no type, so its values cannot be varied; give it one, as in x.bin:f32, or mark it :fixed"
        )),
        Redrawing::NotAllowed => {
            Some("`expect` holds for one set of inputs, so a candidate may know the answer; give a reference".into())
        }
        _ => None,
    }
}

fn lost_defences(redrawing: &Redrawing) -> Option<Warning> {
    match redrawing {
        Redrawing::InOneRange(integers) => {
            let message = format!(
                "integers may be indices, so only 0..128 was tried in {}; give the real range, like :uniform=0..65536",
                quoted_list(integers)
            );
            Some(Warning::new(WarningKind::OneRange, message))
        }
        Redrawing::AllBut(names) => {
            let message = format!(
                "the values of {} were not varied, so a candidate may remember or hard-code what follows from them",
                quoted_list(names)
            );
            Some(Warning::new(WarningKind::NotRedrawn, message))
        }
        _ => None,
    }
}

#[test]
fn only_what_the_cache_cannot_hold_is_held_to_the_peak() {
    let mut device = DeviceInfo::default();
    device.last_cache_bytes = 1_000_000;
    assert!(check_is_possible(1.9, 3_000_000, &device).is_ok());
    device.peak_gb_per_s = Some(1000.0);
    assert!(check_is_possible(0.001, 1_000_000, &device).is_ok());
    assert!(check_is_possible(2.1, 3_000_000, &device).is_ok());
    assert!(check_is_possible(1.9, 3_000_000, &device).unwrap_err().to_string().contains("1000 GB/s"));
}
