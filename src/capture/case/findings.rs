//! From snapshots to a case, with what its replays showed.

use super::assembly::{Case, Starts};
use super::difference::Difference;
use super::layout::{Extent, Layout};
use super::memory::{Pages, length, over_the_limit};
use super::outputs::StaleOutputs;
use super::replay::{Outcome, Replayer};
use super::snapshot::Snapshot;
use super::trimming::Trimmer;
use crate::code::demangle;
use crate::error::{Result, input};
use crate::results::{Warning, WarningKind};
use crate::text::{join, list, size};
use indexmap::{IndexMap, IndexSet};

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
fn whole(snapshot: &Snapshot, all: &[Snapshot], most_bytes: u64) -> Result<Layout> {
    let layout = Layout::new(snapshot, Extent::Whole, true, &variables_of(snapshot, all));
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
    snapshots.iter().try_for_each(|snapshot| {
        case.add_step(snapshot, whole(snapshot, snapshots, pages.most_bytes)?, &Starts::new(), pages)
    })?;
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
    let mut again = case.clone();
    again.buffers.iter_mut().for_each(|buffer| buffer.before = buffer.after.clone());
    Ok(case.buffers.iter().any(|buffer| buffer.is_written) && !replayer.run(&again, pages)?.is_right(false, None))
}

fn explain(differences: &[Difference], case: &Case) -> String {
    let typed = |each: &Difference| Some(format!("`{}` as {}", case.buffers[each.place].name, each.is_rounding_in?));
    let cause = match differences.iter().map(typed).collect::<Option<Vec<_>>>() {
        Some(types) => format!(
            "That is only rounding, as atomic adds give, with {}; write the type after its file, and it is checked with tolerances",
            list(types)
        ),
        None => "Its result may depend on the order of its threads, a clock, an address or state that was not seen; or another thread's kernel ran beside it".into(),
    };
    format!("{}. {cause}", differences[0].description)
}

fn quoted_list<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    list(names.into_iter().map(|name| format!("`{name}`")))
}

/// How its buffers are unlike the application's memory.
fn warnings_of(case: &Case) -> Vec<Warning> {
    let (mut on_host, mut cut, mut pools) = (IndexSet::new(), IndexMap::new(), IndexSet::new());
    for step in &case.steps {
        for buffer in step.buffers.iter().map(|&place| &case.buffers[place]) {
            let Some(region) = step.snapshot.region_of(buffer.range.start) else { continue };
            on_host.extend(region.is_on_host.then_some(&buffer.name));
            if length(&buffer.range) < length(&region.allocation) {
                cut.insert(&buffer.name, length(&buffer.range));
                pools.insert(&region.allocation);
            }
        }
    }
    let (kept, all) = (size(cut.values().sum()), size(pools.into_iter().map(length).sum()));
    let warnings = [
        (!cut.is_empty()).then(|| {
            let names = quoted_list(cut.keys().copied());
            (WarningKind::CutFromPool, format!("of {all} allocated, replays needed only {kept}, in {names}; --whole keeps all, for a rewritten kernel that reads more"))
        }),
        (!on_host.is_empty()).then(|| {
            let names = quoted_list(on_host);
            (WarningKind::HostMemory, format!("the application had pinned or managed memory for {names}, and the case has the device's, so its time may differ"))
        }),
        case.buffers.iter().all(|buffer| !buffer.is_written).then(|| {
            (WarningKind::ChecksNothing, "the launch was not seen to write anything, so the case has no [check]".into())
        }),
    ];
    warnings.into_iter().flatten().map(|(kind, message)| Warning::new(kind, message)).collect()
}

fn warnings_of_outputs(
    cleared: &IndexSet<String>,
    untried: &IndexSet<String>,
) -> impl Iterator<Item = Warning> + use<> {
    let (cleared, untried) = (quoted_list(cleared), quoted_list(untried));
    let warnings = [
        (!cleared.is_empty()).then(|| {
            let message = format!(
                "results were in {cleared} before the launch, so the case starts with other bytes in their place"
            );
            Warning::new(WarningKind::OutputCleared, message)
        }),
        (!untried.is_empty()).then(|| {
            let message = format!("if the launch wrote to {untried} what was there already, that is not checked");
            Warning::new(WarningKind::Unchecked, message)
        }),
    ];
    warnings.into_iter().flatten()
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
        let (mut case, mut outputs) = (Case::default(), StaleOutputs::default());
        let (mut cleared, mut untried) = (IndexSet::new(), IndexSet::new());
        for snapshot in snapshots {
            let (variables, mut found) = (variables_of(snapshot, snapshots), None);
            for allows_rounding in [false, true] {
                let mut trimmer = Trimmer { replayer, pages, allows_rounding };
                if let Some(layout) = trimmer.layout(snapshot, &variables, snapshots.len() == 1)? {
                    let starts =
                        outputs.starts(Case::of(snapshot, &layout, pages)?, replayer, pages, allows_rounding)?;
                    found = Some((layout, starts));
                    break;
                }
            }
            let as_it_is = || Ok::<_, crate::Error>((whole(snapshot, snapshots, pages.most_bytes)?, Starts::new()));
            let (layout, starts) = found.map_or_else(as_it_is, Ok)?;
            case.add_step(snapshot, layout, &starts, pages)?;
            let name = |piece: usize| case.buffers[case.steps[case.steps.len() - 1].buffers[piece]].name.clone();
            cleared.extend(std::collections::BTreeSet::from_iter(starts.into_keys().map(name)));
            untried.extend(outputs.untried.drain(..).map(name));
        }
        // With no result to go wrong, a replay vouches for nothing.
        if case.buffers.iter().all(|buffer| !buffer.is_written) {
            case = all_whole(snapshots, pages)?;
        }
        let omissions = omissions(&mut case);
        case.resets = needs_resets(&case, replayer, pages)?;
        let difference = match replayer.run(&case, pages)? {
            Outcome::Same => None,
            Outcome::Differs(differences) => Some(explain(&differences, &case)),
            Outcome::Failed(cause) => {
                Some(format!("{cause}. It may follow a pointer that is unaligned, tagged or kept as an offset"))
            }
        };
        if difference.is_some() && !omissions.is_empty() {
            let (name, omissions) = (demangle(&snapshots[0].symbol), join(&omissions, "; "));
            return Err(input!("cannot capture `{name}`: its replay went wrong, and {omissions}"));
        }
        let mut findings = Findings::of(case, difference, omissions);
        findings.warnings.extend(warnings_of_outputs(&cleared, &untried));
        Ok(findings)
    }
}
