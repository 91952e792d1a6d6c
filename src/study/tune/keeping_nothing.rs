//! Stands for keeping.rs in a build with no store.

use super::TuneOptions;
use crate::error::Result;
use crate::results::{Report, Warning, Winner};
use crate::workload::SearchSpace;

pub(super) struct Keeper;

impl Keeper {
    pub fn open(_: &TuneOptions, _: &SearchSpace) -> Result<Self> {
        Ok(Keeper)
    }

    pub fn winners_of(&self, _: &SearchSpace) -> Result<Vec<Winner>> {
        Ok(Vec::new())
    }

    pub fn keep(&self, _: &SearchSpace, _: impl FnOnce() -> Result<SearchSpace>, _: &Report) -> Option<Warning> {
        None
    }
}
