//! Saving a program's buffers, which must cost neither an input nor the report.

use crate::error::{Error, Result};
use crate::files::{Output, check_distinct, check_writable};
use crate::results::{Warning, WarningKind};
use crate::tensor::npy;
use crate::workload::Program;
use std::path::{Path, PathBuf};

pub(crate) fn dump_files(folder: &Path, program: &Program) -> Vec<Output> {
    program.buffers.keys().map(|name| ("the dump", npy::path_in(folder, name))).collect()
}

/// Makes the folder, and refuses before any measuring what could not or should not be written.
pub(super) fn prepare_dump(
    folder: &Path,
    program: &Program,
    journal: Option<&PathBuf>,
    inputs: impl FnOnce() -> Vec<PathBuf>,
) -> Result<()> {
    let files = dump_files(folder, program);
    check_distinct(
        &Vec::from_iter(files.iter().cloned().chain(journal.map(|path| ("the journal", path.clone())))),
        inputs,
    )?;
    std::fs::create_dir_all(folder).map_err(|error| Error::writing(folder, error))?;
    files
        .iter()
        .enumerate()
        .filter(|(place, (_, path))| *place == 0 || path.exists())
        .try_for_each(|(_, (_, path))| check_writable(path))
}

pub(super) fn not_saved(error: Error) -> Warning {
    Warning::new(WarningKind::NotSaved, format!("the buffers were not saved: {error}"))
}
