//! Runs a case once, from its files, and holds every byte of it against the application's.

use super::assembly::{Case, CaseBuffer};
use super::difference::Difference;
use super::memory::Pages;
use super::writing::{Form, PROGRAM_FILE};
use crate::error::{Blame, Error, Result};
use crate::isolate::Runner;
use crate::results::DeviceInfo;
use crate::tensor::npy;
use crate::timing::Options;
use crate::timing::local::Executable;
use crate::workload::{BufferSpec, Program};
use std::path::{Path, PathBuf};
use std::time::Instant;

/// ROCm then leaves 64 MiB unmapped around every allocation, so a read beyond one faults even if its value is not used.
const GUARD_PAGES: &[(&str, &str)] = &[("HSA_DISABLE_FRAGMENT_ALLOCATOR", "1"), ("HSA_SVM_GUARD_PAGES", "16384")];

pub(super) enum Outcome {
    Same,
    /// It ran, and some buffers differ.
    Differs(Vec<Difference>),
    Failed(String),
}

impl Outcome {
    /// Leaving aside the buffer at `except`.
    pub fn is_right(&self, allows_rounding: bool, except: Option<usize>) -> bool {
        let is_allowed = |difference: &Difference| {
            Some(difference.buffer) == except || (allows_rounding && difference.is_rounding_in.is_some())
        };
        match self {
            Outcome::Same => true,
            Outcome::Differs(all) => all.iter().all(is_allowed),
            Outcome::Failed(_) => false,
        }
    }
}

pub(super) struct Replayer {
    runner: Runner<'static>,
    folder: PathBuf,
    runs: u64,
    pub began: Instant,
}

/// The device with the same PCI address, or else the one with the same number.
fn open_same_device(device: &DeviceInfo, options: &Options) -> Result<Runner<'static>> {
    let is_same = |runner: &Runner| runner.device.info.pci == device.pci;
    let by_number = Runner::like(device, options);
    if by_number.as_ref().is_ok_and(is_same) {
        return by_number;
    }
    let mut candidate = device.clone();
    candidate.index = 0;
    while let Ok(runner) = Runner::like(&candidate, options) {
        if is_same(&runner) {
            return Ok(runner);
        }
        candidate.index += 1;
    }
    by_number
}

impl Replayer {
    /// On the application's own runtime. Its numbers for the devices may not be this process's.
    pub fn open(device: &DeviceInfo, options: &Options, folder: &Path) -> Result<Self> {
        let options = Options { worker_variables: GUARD_PAGES, worker_is_quiet: true, ..options.clone() };
        let runner = open_same_device(device, &options)?;
        Ok(Replayer { runner, folder: folder.into(), runs: 0, began: Instant::now() })
    }

    /// What the last run left in a buffer.
    pub fn contents(&self, buffer: &CaseBuffer) -> Result<Vec<u8>> {
        BufferSpec::from_npy(npy::path_in(&self.folder.join("dump"), &buffer.name))?.read_file()
    }

    pub fn run(&mut self, case: &Case, pages: &Pages) -> Result<Outcome> {
        let folder = self.folder.join("trial");
        let dump = self.folder.join("dump");
        drop(std::fs::remove_dir_all(&folder));
        drop(std::fs::remove_dir_all(&dump));
        self.runner.options.control.check()?;
        self.runner.options.control.report("replaying", 0.0, || format!("run {}", self.runs + 1));
        self.runs += 1;
        case.write(&folder, pages, Form::Trial)?;
        // Each trial's files have the same names, so it shares no buffer with the one before.
        let executable =
            Executable { is_private: true, ..Executable::new(0, Program::load(folder.join(PROGRAM_FILE))?, 0) };
        let ran = self.runner.run_afresh(&executable).map(drop);
        let dumped = if ran.is_ok() { self.runner.dump(0, &dump) } else { Ok(()) };
        self.runner.unload(0)?;
        dumped?;
        match ran {
            Err(error) if error.blame() == Blame::Workload || matches!(error, Error::OutOfMemory(_)) => {
                return Ok(Outcome::Failed(error.to_string()));
            }
            ran => ran?,
        }
        let mut differences = Vec::new();
        for (index, buffer) in case.buffers.iter().enumerate() {
            differences.extend(Difference::find(case, index, &self.contents(buffer)?, pages)?);
        }
        Ok(if differences.is_empty() { Outcome::Same } else { Outcome::Differs(differences) })
    }
}
