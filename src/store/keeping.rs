use super::database::{Database, Entries, Failed, has_all, spelt};
use super::lookup::Winners;
use crate::error::{Result, require};
use crate::results::{DeviceInfo, Measurement, Report, Status, Winner};
use crate::timing::Control;
use crate::workload::SearchSpace;
use std::collections::{HashMap, HashSet};
use std::path::Path;

const FAILURES: [Status; 3] = [Status::Wrong, Status::Fault, Status::CompileError];

/// One file with the winner of each space, device and problem that was tuned. Several processes may use it at once.
///
/// [`TuneOptions::store`](crate::TuneOptions) fills it.
pub struct Store(Database);

impl Store {
    /// Opens a store that exists. Reading needs no right to write.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        // Closing a file would release this process's locks on it, so only SQLite opens it.
        let path = path.as_ref();
        let metadata = path.metadata().map_err(|error| crate::Error::reading(path, error))?;
        require!(metadata.is_file(), "cannot read {}: it is not a file", path.display());
        Database::open(path, false).map(Store)
    }

    /// Opens a store to write to, and makes it if there is none.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        crate::files::check_writable(path.as_ref())?;
        let database = Database::open(path.as_ref(), true)?;
        database.change(|_| Ok(())).map(|()| Store(database))
    }

    /// Takes the winner of a run on `space`, as it is set for one problem.
    ///
    /// The winner before it stays only if it was quicker and the run did not try it. Candidates that were wrong, faulted
    /// or did not compile are remembered, and are no winners here until a later run disproves that.
    pub fn add(&self, space: &SearchSpace, report: &Report) -> Result<()> {
        let family = space.family()?.to_string();
        let problem = space.grid.problem();
        let is_here = |result: &Measurement| has_all(&result.params, &problem);
        require!(
            report.tuning.as_ref().is_some_and(|tuning| tuning.family == Some(family))
                && report.results.iter().all(is_here),
            "the report is not of this space and this problem"
        );
        let best = space.winner(report.best.as_ref().unwrap_or(&Measurement::default()), report);
        let with_status =
            |statuses: &'static [Status]| report.results.iter().filter(|result| statuses.contains(&result.status));
        let as_candidate =
            |result: &Measurement| Winner { params: space.axes_in(&result.params), time_us: 0.0, ..best.clone() };
        self.0.change(|entries| {
            forget_failures(entries, &best, space, report)?;
            let failed = with_status(&FAILURES);
            remember(
                entries,
                &Vec::from_iter(failed.map(|result| Failed { status: result.status, candidate: as_candidate(result) })),
            )?;
            if report.best.is_some() {
                let was_tried = |old: &Winner| {
                    with_status(&[Status::Ok, Status::Slower, Status::Timeout])
                        .any(|result| has_all(&result.params, &old.params))
                };
                offer(entries, &best, was_tried)?;
            }
            Ok(())
        })
    }

    /// Remembers that a candidate failed at the problem of `space`, if one of the report's results shows that.
    #[cfg(feature = "cli")]
    pub(crate) fn add_failure(
        &self,
        space: &SearchSpace,
        params: &crate::Params,
        name: &str,
        report: &Report,
    ) -> Result<()> {
        let problem = space.grid.problem();
        let is_its_failure = |result: &&Measurement| {
            let is_its = result.name == name && has_all(&result.params, &problem) && has_all(&result.params, params);
            is_its && FAILURES.contains(&result.status)
        };
        let Some(result) = report.results.iter().find(is_its_failure) else { return Ok(()) };
        let candidate = Winner { checked_against: "reference".into(), ..space.winner(result, report) };
        self.0.change(|entries| remember(entries, &[Failed { status: result.status, candidate }]))
    }

    /// Takes all of another store's entries. Where both have a winner, the quicker stays, and none stays that either has
    /// seen fail. Gives how many winners it took.
    pub fn merge(&self, other: &Store) -> Result<usize> {
        self.merge_until_stopped(other, &Control::default())
    }

    /// If it is stopped, it takes none.
    pub(crate) fn merge_until_stopped(&self, other: &Store, control: &Control) -> Result<usize> {
        let winners = other.entries()?;
        let failures = other.0.read::<Failed>(None)?;
        self.0.change(|entries| {
            for of_one_run in failures.chunk_by(|a, b| a.candidate.is_beside(&b.candidate)) {
                control.check()?;
                remember(entries, of_one_run)?;
            }
            let mut taken = 0;
            for new in &winners {
                control.check()?;
                taken += usize::from(offer(entries, new, |_| false)?);
            }
            Ok(taken)
        })
    }

    /// Every entry, those of older versions of the code too.
    pub fn entries(&self) -> Result<Vec<Winner>> {
        self.0.read(None)
    }

    /// The entries of this space as its code is now, for every device and problem.
    pub fn entries_of(&self, space: &SearchSpace) -> Result<Vec<Winner>> {
        let mut entries = self.0.read::<Winner>(Some(&space.family()?.to_string()))?;
        let details = space.details();
        entries.retain(|entry| entry.may_have_details(&details));
        Ok(entries)
    }

    /// Reads the winners of a space on this model of device, to look problems up in.
    pub fn winners(&self, space: &SearchSpace, device: &DeviceInfo) -> Result<Winners> {
        self.winners_where(space, |own| own.may_be_same_model(device))
    }

    /// The same with no device, for an architecture such as `gfx942`. If several models of it have a winner for one
    /// problem, that with the most compute units counts.
    pub fn winners_for_arch(&self, space: &SearchSpace, arch: &str) -> Result<Winners> {
        self.winners_where(space, |own| own.has_arch(arch))
    }

    fn winners_where(&self, space: &SearchSpace, is_wanted: impl Fn(&DeviceInfo) -> bool) -> Result<Winners> {
        let mut entries = self.entries_of(space)?;
        entries.retain(|entry| is_wanted(&entry.device));
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.device.model().2));
        let mut failures = self.0.read::<Failed>(Some(&space.family()?.to_string()))?;
        let details = space.details();
        failures
            .retain(|Failed { candidate, .. }| is_wanted(&candidate.device) && candidate.may_have_details(&details));
        Ok(Winners::new(space.clone(), entries, failures))
    }
}

/// Forgets the failures that a run has disproved. Only its finalists were looked at for races and stray reads.
fn forget_failures(entries: &Entries, best: &Winner, space: &SearchSpace, report: &Report) -> Result<()> {
    let statuses: HashMap<_, _> =
        report.results.iter().map(|result| (spelt(&space.axes_in(&result.params)), result.status)).collect();
    for (row, failed) in entries.beside::<Failed>(best)? {
        let is_disproved = match (failed.status, statuses.get(&spelt(&failed.candidate.params))) {
            (Status::Wrong, Some(Status::Ok)) => best.trust() >= failed.candidate.trust(),
            (_, Some(Status::Ok)) | (Status::CompileError, Some(Status::Slower)) => true,
            _ => false,
        };
        if is_disproved {
            entries.remove::<Failed>(row)?;
        }
    }
    Ok(())
}

/// Adds failures that are all for one problem on one device, and removes the winners that they rule out.
fn remember(entries: &Entries, failures: &[Failed]) -> Result<()> {
    let Some(first) = failures.first() else { return Ok(()) };
    let identity = |failed: &Failed| (spelt(&failed.candidate.params), failed.status as u8, failed.candidate.trust());
    let mut known =
        HashSet::<_>::from_iter(entries.beside(&first.candidate)?.iter().map(|(_, failed)| identity(failed)));
    for failed in failures {
        if known.insert(identity(failed)) {
            entries.put(failed)?;
        }
    }
    for (row, winner) in entries.beside::<Winner>(&first.candidate)? {
        if failures.iter().any(|failed| failed.rules_out(&winner)) {
            entries.remove::<Winner>(row)?;
        }
    }
    Ok(())
}

/// Keeps a winner unless it is known to fail, or the one in its place is better. True if it was kept.
fn offer(entries: &Entries, new: &Winner, has_beaten: impl Fn(&Winner) -> bool) -> Result<bool> {
    let is_ruled_out = entries.beside::<Failed>(new)?.iter().any(|(_, failed)| failed.rules_out(new));
    let in_its_place = entries.beside::<Winner>(new)?;
    if is_ruled_out || !in_its_place.iter().all(|(_, old)| new != old && new.outranks(old, has_beaten(old))) {
        return Ok(false);
    }
    for (row, _) in in_its_place {
        entries.remove::<Winner>(row)?;
    }
    entries.put(new).map(|()| true)
}
