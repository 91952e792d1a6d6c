use super::database::Database;
use super::lookup::Winners;
use crate::error::{Result, require};
use crate::results::{DeviceInfo, Measurement, Report, Status, Winner};
use crate::timing::Control;
use crate::workload::SearchSpace;
use std::path::Path;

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
    /// The winner before it stays only if it was quicker and the run did not try it. If the run found it wrong, it goes
    /// even where there is no other.
    pub fn add(&self, space: &SearchSpace, report: &Report) -> Result<()> {
        let family = space.family()?.to_string();
        let problem = space.grid.problem();
        let is_here = |result: &Measurement| {
            problem
                .iter()
                .all(|(name, value)| result.params.get(name).is_some_and(|own| own.canonical() == value.canonical()))
        };
        require!(
            report.tuning.as_ref().is_some_and(|tuning| tuning.family == Some(family))
                && report.results.iter().all(is_here),
            "the report is not of this space and this problem"
        );
        let new = space.winner(report.best.as_ref().unwrap_or(&Measurement::default()), report);
        self.0.change(|entries| {
            let Some(old) = entries.in_place_of(&new)? else {
                return if report.best.is_some() { entries.put(&new) } else { Ok(()) };
            };
            let is_old = |result: &&Measurement| {
                old.params.iter().all(|(name, value)| {
                    result.params.get(name).is_some_and(|own| own.canonical() == value.canonical())
                })
            };
            // A launch or a compile may have failed for this machine's reasons.
            let status = report.results.iter().find(is_old).map(|result| result.status);
            let is_wrong =
                status == Some(Status::Fault) || (status == Some(Status::Wrong) && new.trust() >= old.trust());
            let is_beaten = matches!(status, Some(Status::Ok | Status::Slower | Status::Timeout));
            match report.best {
                Some(_) if is_wrong || new.outranks(&old, is_beaten) => entries.put(&new),
                None if is_wrong => entries.remove(&old),
                _ => Ok(()),
            }
        })
    }

    /// Takes all of another store's entries. Where both have one, the quicker stays. Gives how many it took.
    pub fn merge(&self, other: &Store) -> Result<usize> {
        self.merge_until_stopped(other, &Control::default())
    }

    /// If it is stopped, it takes none.
    pub(crate) fn merge_until_stopped(&self, other: &Store, control: &Control) -> Result<usize> {
        let others = other.entries()?;
        self.0.change(|entries| {
            let mut taken = 0;
            for new in &others {
                control.check()?;
                if entries.in_place_of(new)?.is_none_or(|old| *new != old && new.outranks(&old, false)) {
                    entries.put(new)?;
                    taken += 1;
                }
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
        self.0.read(Some(&space.family()?.to_string()))
    }

    /// Reads the winners of a space on this model of device, to look problems up in.
    pub fn winners(&self, space: &SearchSpace, device: &DeviceInfo) -> Result<Winners> {
        let mut entries = self.entries_of(space)?;
        entries.retain(|entry| entry.device.model() == device.model());
        Ok(Winners::new(space.clone(), entries))
    }

    /// The same with no device, for an architecture such as `gfx942`. If several models of it have a winner for one
    /// problem, that with the most compute units counts.
    pub fn winners_for_arch(&self, space: &SearchSpace, arch: &str) -> Result<Winners> {
        let mut entries = self.entries_of(space)?;
        entries.retain(|entry| entry.device.has_arch(arch));
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.device.compute_units));
        Ok(Winners::new(space.clone(), entries))
    }
}
