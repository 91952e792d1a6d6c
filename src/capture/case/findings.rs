//! From snapshots to a case, with what its replays showed.

use super::assembly::Case;
use super::layout::{Extent, Layout};
use super::memory::{Pages, length, over_the_limit};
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
    let same_module = all.iter().filter(|other| other.code.bytes == snapshot.code.bytes);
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

fn assemble<'a>(
    snapshots: &'a [Snapshot],
    layouts: Vec<Option<Layout>>,
    pages: &Pages,
) -> Result<(Case<'a>, Vec<Warning>)> {
    let mut case = Case { resets: true, ..Default::default() };
    for (snapshot, layout) in snapshots.iter().zip(layouts) {
        case.add_step(snapshot, layout.map_or_else(|| whole(snapshot, snapshots, pages.most_bytes), Ok)?, pages)?;
    }
    let unchecked = case.leave_shared_variables_unchecked().into_iter();
    let omissions = IndexSet::<_>::from_iter(snapshots.iter().flat_map(|snapshot| snapshot.omissions.clone()));
    let unchecked = unchecked.map(|name| {
        format!("the variable `{name}` is set anew for each step, and what they write to it is not checked")
    });
    Ok((
        case,
        omissions.into_iter().chain(unchecked).map(|message| Warning::new(WarningKind::NotCaptured, message)).collect(),
    ))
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
            (WarningKind::CutFromPool, format!("of {all} allocated, replays needed only {kept}, in {names}; for a kernel that is to read more, capture with --whole"))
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

impl<'a> Findings<'a> {
    /// For when there is no device to replay on.
    pub fn untried(snapshots: &'a [Snapshot], pages: &Pages, cause: &crate::Error) -> Result<Self> {
        let (case, mut warnings) = assemble(snapshots, vec![None; snapshots.len()], pages)?;
        warnings.extend(warnings_of(&case));
        Ok(Findings { case, difference: Some(format!("it could not be replayed: {cause}")), warnings })
    }

    pub fn new(snapshots: &'a [Snapshot], replayer: &mut Replayer, pages: &mut Pages) -> Result<Self> {
        let mut trimmer = Trimmer { replayer, pages };
        let layout = |snapshot| trimmer.layout(snapshot, &variables_of(snapshot, snapshots), snapshots.len() == 1);
        let layouts = snapshots.iter().map(layout).collect::<Result<Vec<_>>>()?;
        let all_work = layouts.iter().all(Option::is_some);
        let (mut case, mut warnings) = assemble(snapshots, layouts, trimmer.pages)?;
        if all_work {
            let cleared = trimmer.clear_unchanged_outputs(&mut case)?;
            if !cleared.is_empty() {
                let message = format!(
                    "the results were in {} before the launch, so the case starts with zeros there",
                    quoted_list(&cleared)
                );
                warnings.push(Warning::new(WarningKind::OutputCleared, message));
            }
            // With no result to go wrong, a replay vouches for nothing.
            if case.buffers.iter().all(|buffer| !buffer.is_written) {
                (case, warnings) = assemble(snapshots, vec![None; snapshots.len()], trimmer.pages)?;
            }
            case.resets = trimmer.needs_resets(&case)?;
        }
        let omissions = join(
            warnings.iter().filter(|warning| warning.is(WarningKind::NotCaptured)).map(|warning| &warning.message),
            "; ",
        );
        let difference = match trimmer.replayer.run(&case, trimmer.pages)? {
            Outcome::Same => None,
            Outcome::Differs(cause, _) | Outcome::Failed(cause) if !omissions.is_empty() => {
                return Err(input!(
                    "cannot capture `{}`: {omissions}. So its replay went wrong: {cause}",
                    demangle(&snapshots[0].symbol)
                ));
            }
            Outcome::Differs(cause, _) => Some(format!(
                "{cause}. If the kernel adds floats atomically, give that buffer its type, and `run` checks it with tolerances. Or else it reads a clock or state that was not seen, or another thread's kernel ran beside it"
            )),
            Outcome::Failed(cause) => {
                Some(format!("{cause}. It may follow a pointer that is unaligned, tagged or kept as an offset"))
            }
        };
        warnings.extend(warnings_of(&case));
        Ok(Findings { case, difference, warnings })
    }
}
