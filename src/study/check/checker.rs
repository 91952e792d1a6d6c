//! The rules by which a candidate is right or wrong. Nothing here touches a device.

use super::contract::{Contract, Mismatch, Redrawing, Reference, Rules, Run};
use crate::error::{Blame, Error, Result, input};
use crate::results::{Check, DeviceInfo, Time, Warning, WarningKind};
use crate::text::{count, quoted_list, significant, size};
use crate::verify::{TimedRuns, TypicalSizes};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A kernel that keeps state may be right only once, and fast because of it.
pub(crate) const RIGHT_ONLY_AT_FIRST: &str = "its first launch was right, and a later one was not";

/// Runs of the reference, before a difference from it is held against a candidate.
const REPEATS: usize = 3;

/// Each of its verdicts is `Ok`, or [`Error::Wrong`] with the cause. Several devices may use it at once.
pub(super) struct Checker {
    pub rules: Rules,
    pub contract: Contract,
    /// Why the task cannot tell right from wrong.
    blind_spot: Option<&'static str>,
    is_known_to_repeat: AtomicBool,
}

impl Checker {
    pub fn new(rules: Rules, contract: Contract) -> Self {
        Checker { rules, contract, blind_spot: None, is_known_to_repeat: false.into() }
    }

    /// Finds out whether a candidate could pass without doing the work, and has the reference learn its typical sizes.
    pub fn examine(&mut self, reference: &mut dyn Reference) -> Result<()> {
        if !self.contract.has_outputs {
            return Ok(());
        }
        if !reference.compare_with_first()?.is_significant {
            self.blind_spot = Some(
                "the right outputs are all within the tolerance of zero, or not finite; tighten atol, or give the inputs another range",
            );
        }
        if !reference.can_redraw() {
            return Ok(());
        }
        let mut may_be_constant = self.rules.is_strict && self.blind_spot.is_none();
        for _ in 0..TypicalSizes::DRAWS {
            if !may_be_constant && !reference.has_small_output() {
                break;
            }
            match reference.run_on_other_inputs() {
                // Its inputs may be valid only for the seed that its author chose.
                Err(error) if error.blame() == Blame::Workload && !self.rules.is_strict => break,
                outcome => outcome?,
            }
            may_be_constant = may_be_constant && reference.compare_with_first()?.flaw.is_none();
        }
        if may_be_constant {
            self.blind_spot = Some(
                "the right outputs are the same whatever the inputs, so a constant passes; compare an earlier result too, or give the inputs another range",
            );
        }
        Ok(())
    }

    /// Judges a run on fresh buffers. What comparing showed is added to `summary`, whatever the verdict.
    pub fn check(&self, run: &mut dyn Run, summary: &mut Option<Check>) -> Result<()> {
        self.check_has_outputs(run)?;
        self.check_outputs(run, summary)?;
        self.check_inputs(run)?;
        self.check_had_no_head_start(run)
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
        let seed = runs.seed;
        match (runs.late_output, runs.outputs.flaw, runs.changed_input, range) {
            (Some(output), ..) => wrong(format!("it was still writing `{output}` after its timed span had ended")),
            (_, Some(flaw), _, Some(range)) => wrong(format!("with {range}, from the seed {seed}, {flaw}")),
            (_, Some(flaw), _, None) => wrong(format!("in a timed run on the inputs of the seed {seed}, {flaw}")),
            (_, _, Some(input), _) => wrong(format!("a timed run changed its input `{input}`")),
            (None, None, None, _) => Ok(()),
        }
    }

    /// Asked before a mismatch, `flaw`, is held against a candidate. It fails if the reference may be at fault.
    pub fn doubt(&self, reference: &mut dyn Reference, flaw: &str) -> Result<()> {
        let name = self.reference_name();
        if !self.rules.is_drop_in()
            && let Some(cause) = &self.contract.unlike_input
        {
            return Err(input!("{name}: {cause}. So its outputs say nothing: {flaw}"));
        }
        if self.is_known_to_repeat.load(Relaxed) {
            return Ok(());
        }
        for _ in 0..REPEATS {
            reference.run_again()?;
            if let Some(difference) = reference.compare_with_first()?.flaw {
                return Err(input!(
                    "the outputs of {name} differ from run to run, so no other's can be held against them: {difference}. Add a step that puts them in a fixed order, mark that buffer :scratch, or give it a tolerance"
                ));
            }
        }
        self.is_known_to_repeat.store(true, Relaxed);
        Ok(())
    }

    /// What the task cannot show.
    pub fn warnings(&self) -> Vec<Warning> {
        let checks_nothing = |why| Warning::new(WarningKind::ChecksNothing, format!("the task checks nothing: {why}"));
        let mut warnings = Vec::from_iter(self.blind_spot.map(checks_nothing));
        if self.rules.is_strict {
            warnings.extend(lost_defences(&self.contract.redrawing));
        }
        warnings
    }

    fn add_to(&self, summary: &mut Option<Check>, check: Check) {
        Check { against: self.rules.against.to_string(), ..check }.add_to(summary);
    }

    fn reference_name(&self) -> &'static str {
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

fn lost_defences(redrawing: &Redrawing) -> Option<Warning> {
    let cause = match redrawing {
        Redrawing::All => return None,
        Redrawing::InOneRange(integers) => {
            let message = format!(
                "integers may be indices, so only 0..128 was tried in {}; give the real range, like :uniform=0..65536",
                quoted_list(integers)
            );
            return Some(Warning::new(WarningKind::OneRange, message));
        }
        Redrawing::AllBut(names) => format!("the values of {} were given, and cannot be redrawn", quoted_list(names)),
        Redrawing::None => "no input is random, so none can be redrawn".into(),
        Redrawing::NotAllowed => "`expect` holds for one set of inputs only, so they were not redrawn".into(),
    };
    let lost = "a candidate may remember or hard-code what follows from them, or read it where another left it, and no other range is tried";
    Some(Warning::new(WarningKind::NotRedrawn, format!("{cause}; {lost}; every timed run was still checked")))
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
