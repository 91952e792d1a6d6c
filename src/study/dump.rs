//! Saving a program's buffers, which must cost neither an input nor the report.

use crate::error::{Error, Result};
use crate::files::{Output, check_distinct, check_writable, real_path, save};
use crate::isolate::Runner;
use crate::privacy::{create_private_folder, draft_folder_in, make_private};
use crate::results::{Warning, WarningKind};
use crate::tensor::npy;
use crate::workload::Program;
use std::fs::File;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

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
    let mut outputs = files.clone();
    if let Some(path) = journal {
        outputs.push(("the journal", path.clone()));
    }
    check_distinct(&outputs, inputs)?;
    create_private_folder(folder).map_err(|error| Error::writing(folder, error))?;
    for (index, (_, path)) in files.iter().enumerate() {
        // The first file answers for all that are yet to be made.
        if index == 0 || path.exists() {
            check_writable(path)?;
        }
    }
    Ok(())
}

pub(super) fn not_saved(error: Error) -> Warning {
    Warning::new(WarningKind::NotSaved, format!("the buffers were not saved: {error}"))
}

/// Buffers that are saved, but not yet in their folder. Until they are, it has only an earlier run's.
pub(super) struct DraftDump {
    draft: TempDir,
    folder: PathBuf,
}

impl DraftDump {
    /// This process owns the draft, so it goes even if the worker is killed while it writes.
    pub fn new(runner: &mut Runner, candidate: usize, folder: &Path) -> Result<Self> {
        let draft = draft_folder_in(folder).map_err(|error| Error::writing(folder, error))?;
        runner.dump(candidate, draft.path())?;
        Ok(DraftDump { draft, folder: folder.into() })
    }

    pub fn publish(self) -> Result<()> {
        let failed = |error| Error::writing(&self.folder, error);
        for entry in self.draft.path().read_dir().map_err(failed)? {
            let entry = entry.map_err(failed)?;
            let draft = entry.path();
            let path = self.folder.join(entry.file_name());
            make_private(&draft).map_err(failed)?;
            // A link may lead to another file system, or to a pipe.
            let is_plain = path.metadata().map_or(true, |existing| existing.is_file());
            if !is_plain || std::fs::rename(&draft, real_path(&path)).is_err() {
                save(&path, |file| std::io::copy(&mut File::open(&draft)?, file).map(drop))?;
            }
        }
        Ok(())
    }
}

pub(super) fn dump(runner: &mut Runner, candidate: usize, folder: &Path) -> Result<()> {
    DraftDump::new(runner, candidate, folder)?.publish()
}
