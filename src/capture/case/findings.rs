//! From snapshots to a case, with what its replays showed.

use super::assembly::{Case, Starts};
use super::difference::Difference;
use super::layout::{Extent, SnapshotLayout};
use super::memory::{Pages, length, over_the_limit};
use super::outputs::StaleOutputs;
use super::replay::{Outcome, Replayer};
use super::snapshot::Snapshot;
use super::trimming::Trimmer;
use crate::code::demangle;
use crate::error::{Result, input};
use crate::results::{Warning, WarningKind};
use crate::text::{join, list, quoted_list, size};
use indexmap::{IndexMap, IndexSet};
use std::collections::BTreeSet;

pub(super) struct Findings<'a> {
    pub case: Case<'a>,
    /// `None` if it reproduced.
    pub difference: Option<String>,
    pub warnings: Vec<Warning>,
}

/// What any step of its module uses. A step that left one out would see another's values.
fn variables_of(snapshot: &Snapshot, all: &[Snapshot]) -> Vec<String> {
    let same_module = all.iter().filter(|other| other.code.hash == snapshot.code.hash);
    IndexSet::<_>::from_iter(same_module.flat_map(|other| &other.used_variables)).into_iter().cloned().collect()
}

/// Refused where only a part of an allocation was saved, since no replay vouches for the cut.
fn whole(snapshot: &Snapshot, all: &[Snapshot], most_bytes: u64) -> Result<SnapshotLayout> {
    let layout = SnapshotLayout::new(snapshot, Extent::Whole, true, &variables_of(snapshot, all));
    let regions = Vec::from_iter(layout.pieces.iter().filter_map(|piece| snapshot.region_of(piece.start)));
    if regions.iter().all(|region| region.range == region.allocation) {
        return Ok(layout);
    }
    let bytes = IndexSet::<_>::from_iter(regions.iter().map(|region| &region.allocation)).into_iter().map(length).sum();
    let cause = over_the_limit("no replay showed a part of its allocations to be enough; they take", bytes, most_bytes);
    Err(input!("cannot capture `{}`: {cause}", demangle(&snapshot.symbol)))
}

fn all_whole<'a>(snapshots: &'a [Snapshot], pages: &Pages) -> Result<Case<'a>> {
    let mut case = Case { resets: true, ..Default::default() };
    for snapshot in snapshots {
        let layout = whole(snapshot, snapshots, pages.most_bytes)?;
        case.add_step(snapshot, layout, &Starts::new(), pages)?;
    }
    Ok(case)
}

/// What the case is known to leave out.
fn omissions(case: &mut Case) -> Vec<String> {
    let unchecked = case.leave_shared_variables_unchecked().into_iter().map(|name| {
        format!("the variable `{name}` is set anew for each step, and what they write to it is not checked")
    });
    let of_steps = IndexSet::<_>::from_iter(case.steps.iter().flat_map(|step| step.snapshot.omissions.clone()));
    of_steps.into_iter().chain(unchecked).collect()
}

/// Whether a second run would leave something else than the first.
fn needs_resets(case: &Case, replayer: &mut Replayer, pages: &Pages) -> Result<bool> {
    if !case.writes_anything() {
        return Ok(false);
    }
    let mut again = case.clone();
    for buffer in &mut again.buffers {
        buffer.before = buffer.after.clone();
    }
    Ok(!replayer.run(&again, pages)?.is_right(false, None))
}

/// How a replay differs from the application, if it does.
fn replay_difference(case: &Case, replayer: &mut Replayer, pages: &Pages) -> Result<Option<String>> {
    let is_tolerated = |difference: &Difference| {
        difference.is_rounding_in.is_some() && case.buffers[difference.buffer].dtype().is_some()
    };
    Ok(match replayer.run(case, pages)? {
        Outcome::Same => None,
        // A buffer that has a type is checked with tolerances.
        Outcome::Differs(differences) if differences.iter().all(is_tolerated) => None,
        Outcome::Differs(differences) => Some(explain(&differences, case)),
        Outcome::Failed(cause) => {
            Some(format!("{cause}. It may follow a pointer that is unaligned, tagged or kept as an offset"))
        }
    })
}

fn explain(differences: &[Difference], case: &Case) -> String {
    let typed = |difference: &Difference| {
        let dtype = difference.is_rounding_in?;
        Some(format!("`{}` as {dtype}", case.buffers[difference.buffer].name))
    };
    let cause = match differences.iter().map(typed).collect::<Option<Vec<_>>>() {
        Some(types) => format!(
            "That is only rounding, as atomic adds give, with {}; write the type after its file, and it is checked with tolerances",
            list(types)
        ),
        None => "Its result may depend on the order of its threads, a clock, an address or state that was not seen; or another thread's kernel ran beside it".into(),
    };
    format!("{}. {cause}", differences[0].description)
}

/// How its buffers are unlike the application's memory.
fn warnings_of(case: &Case) -> Vec<Warning> {
    let mut on_host = IndexSet::new();
    let mut cut = IndexMap::new();
    let mut pools = IndexSet::new();
    for step in &case.steps {
        for buffer in step.buffers.iter().map(|&index| &case.buffers[index]) {
            let Some(region) = step.snapshot.region_of(buffer.range.start) else { continue };
            if region.is_on_host {
                on_host.insert(&buffer.name);
            }
            if length(&buffer.range) < length(&region.allocation) {
                cut.insert(&buffer.name, length(&buffer.range));
                pools.insert(&region.allocation);
            }
        }
    }
    let mut warnings = Vec::new();
    let kept: u64 = cut.values().sum();
    let all: u64 = pools.into_iter().map(length).sum();
    if kept < all {
        let names = quoted_list(cut.keys().copied());
        let [kept, all] = [kept, all].map(size);
        let message = format!(
            "of {all} allocated, replays needed only {kept}, in {names}; --whole keeps all, for a rewritten kernel that reads more"
        );
        warnings.push(Warning::new(WarningKind::CutFromPool, message));
    }
    if !on_host.is_empty() {
        let names = quoted_list(on_host);
        let message = format!(
            "the application had pinned or managed memory for {names}, and the case has the device's, so its time may differ"
        );
        warnings.push(Warning::new(WarningKind::HostMemory, message));
    }
    if !case.writes_anything() {
        let message = "the launch was not seen to write anything, so the case has no [check]";
        warnings.push(Warning::new(WarningKind::ChecksNothing, message));
    }
    warnings
}

/// The names of the buffers that had, or may have had, a launch's results in them before it.
#[derive(Default)]
struct StaleNames {
    cleared: IndexSet<String>,
    untried: IndexSet<String>,
}

impl StaleNames {
    /// `starts` and `untried` are of the case's last step.
    fn add_last_step(&mut self, case: &Case, starts: &Starts, untried: Vec<usize>) {
        let step = &case.steps[case.steps.len() - 1];
        let name = |piece: usize| case.buffers[step.buffers[piece]].name.clone();
        let cleared_in_order: BTreeSet<String> = starts.keys().copied().map(name).collect();
        self.cleared.extend(cleared_in_order);
        self.untried.extend(untried.into_iter().map(name));
    }

    fn warnings(&self) -> Vec<Warning> {
        let mut warnings = Vec::new();
        if !self.cleared.is_empty() {
            let names = quoted_list(&self.cleared);
            let message = format!(
                "results were in {names} before the launch, so the case starts with other bytes in their place"
            );
            warnings.push(Warning::new(WarningKind::OutputCleared, message));
        }
        if !self.untried.is_empty() {
            let names = quoted_list(&self.untried);
            let message = format!("if the launch wrote to {names} what was there already, that is not checked");
            warnings.push(Warning::new(WarningKind::Unchecked, message));
        }
        warnings
    }
}

/// A layout that replays show to be enough, or else the whole one, and what its outputs start as.
fn plan_step(
    snapshot: &Snapshot,
    all: &[Snapshot],
    outputs: &mut StaleOutputs,
    replayer: &mut Replayer,
    pages: &mut Pages,
) -> Result<(SnapshotLayout, Starts)> {
    let variables = variables_of(snapshot, all);
    let may_drop_variables = all.len() == 1;
    for allows_rounding in [false, true] {
        let mut trimmer = Trimmer { replayer, pages, allows_rounding, all };
        if let Some(layout) = trimmer.layout(snapshot, &variables, may_drop_variables)? {
            let starts = outputs.starts(Case::of(snapshot, &layout, pages)?, replayer, pages, allows_rounding)?;
            return Ok((layout, starts));
        }
    }
    Ok((whole(snapshot, all, pages.most_bytes)?, Starts::new()))
}

impl<'a> Findings<'a> {
    fn of(case: Case<'a>, difference: Option<String>, omissions: Vec<String>) -> Self {
        let omissions = omissions.into_iter().map(|message| Warning::new(WarningKind::NotCaptured, message));
        Findings { warnings: omissions.chain(warnings_of(&case)).collect(), case, difference }
    }

    /// For when there is no device to replay on.
    pub fn untried(snapshots: &'a [Snapshot], pages: &Pages, cause: &crate::Error) -> Result<Self> {
        let mut case = all_whole(snapshots, pages)?;
        let omissions = omissions(&mut case);
        Ok(Findings::of(case, Some(format!("it could not be replayed: {cause}")), omissions))
    }

    pub fn new(snapshots: &'a [Snapshot], replayer: &mut Replayer, pages: &mut Pages) -> Result<Self> {
        let mut case = Case::default();
        let mut outputs = StaleOutputs::default();
        let mut stale_names = StaleNames::default();
        for snapshot in snapshots {
            let (layout, starts) = plan_step(snapshot, snapshots, &mut outputs, replayer, pages)?;
            case.add_step(snapshot, layout, &starts, pages)?;
            stale_names.add_last_step(&case, &starts, std::mem::take(&mut outputs.untried));
        }
        // With no result to go wrong, a replay vouches for nothing.
        if !case.writes_anything() {
            case = all_whole(snapshots, pages)?;
        }
        let omissions = omissions(&mut case);
        case.resets = needs_resets(&case, replayer, pages)?;
        let difference = replay_difference(&case, replayer, pages)?;
        if difference.is_some() && !omissions.is_empty() {
            let name = demangle(&snapshots[0].symbol);
            let omissions = join(&omissions, "; ");
            return Err(input!("cannot capture `{name}`: its replay went wrong, and {omissions}"));
        }
        let mut findings = Findings::of(case, difference, omissions);
        findings.warnings.extend(stale_names.warnings());
        Ok(findings)
    }
}
