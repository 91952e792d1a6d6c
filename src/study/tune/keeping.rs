//! Keeps a tuning's winners in its store, if it has one.

use super::TuneOptions;
use crate::error::{Result, require};
use crate::results::{Report, Warning, WarningKind, Winner};
use crate::store::Store;
use crate::workload::SearchSpace;

pub(super) struct Keeper(Option<Store>);

impl Keeper {
    pub fn open(tune: &TuneOptions, space: &SearchSpace) -> Result<Self> {
        let Some(path) = &tune.store else { return Ok(Keeper(None)) };
        // A space that has no key is refused before a file is made.
        space.family()?;
        Ok(Keeper(Some(Store::create(path)?)))
    }

    pub fn winners_of(&self, space: &SearchSpace) -> Result<Vec<Winner>> {
        match &self.0 {
            Some(store) => store.entries_of(space),
            None => Ok(Vec::new()),
        }
    }

    /// That failing is no reason to lose the report. `read_again` gives the space as its files are after the run.
    pub fn keep(
        &self,
        space: &SearchSpace,
        read_again: impl FnOnce() -> Result<SearchSpace>,
        report: &Report,
    ) -> Option<Warning> {
        let store = self.0.as_ref()?;
        // With no family, nothing was built.
        report.tuning.as_ref()?.family.as_ref()?;
        let add = || {
            let is_unchanged = read_again().is_ok_and(|now| now.code == space.code);
            require!(is_unchanged, "the code was edited while it was being tuned; tune it again");
            store.add(space, report)
        };
        add().err().map(|error| Warning::new(WarningKind::NotSaved, format!("the winner was not stored: {error}")))
    }
}
