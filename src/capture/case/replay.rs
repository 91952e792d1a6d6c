//! Runs a case once, from its files, and holds every byte of it against the application's.

use super::assembly::{Case, CaseBuffer};
use super::difference::Difference;
use super::memory::Pages;
use super::writing::PROGRAM_FILE;
use crate::error::{Blame, Error, Result};
use crate::isolate::Runner;
use crate::results::DeviceInfo;
use crate::tensor::npy;
use crate::timing::Options;
use crate::timing::local::Executable;
use crate::workload::{BufferSpec, Program};
use std::path::{Path, PathBuf};

pub(super) enum Outcome {
    Same,
    /// It ran, and some buffers differ.
    Differs(Vec<Difference>),
    Failed(String),
}

pub(super) struct Replayer {
    runner: Runner<'static>,
    folder: PathBuf,
    pub runs: u64,
    pub bytes_run: u64,
}

impl Replayer {
    /// On the application's own runtime. Its numbers for the devices may not be this process's.
    pub fn open(device: &DeviceInfo, options: &Options, folder: &Path) -> Result<Self> {
        let first = Runner::like(device, options);
        let is_same = |runner: &Runner| runner.device.info.pci == device.pci;
        let runner = match first {
            Ok(runner) if is_same(&runner) => runner,
            first => {
                let mut all =
                    (0..).map_while(|index| Runner::like(&DeviceInfo { index, ..device.clone() }, options).ok());
                all.find(is_same).map_or(first, Ok)?
            }
        };
        Ok(Replayer { runner, folder: folder.into(), runs: 0, bytes_run: 0 })
    }

    /// What the last run left in a buffer.
    pub fn contents(&self, buffer: &CaseBuffer) -> Result<Vec<u8>> {
        BufferSpec::from_npy(npy::path_in(&self.folder.join("dump"), &buffer.name))?.read_file()
    }

    pub fn run(&mut self, case: &Case, pages: &Pages) -> Result<Outcome> {
        let (folder, dump) = (self.folder.join("trial"), self.folder.join("dump"));
        [&folder, &dump].into_iter().for_each(|old| drop(std::fs::remove_dir_all(old)));
        self.runner.options.control.check()?;
        self.runner.options.control.report("replaying", 0.0, || format!("run {}", self.runs + 1));
        (self.runs, self.bytes_run) = (self.runs + 1, self.bytes_run + case.write(&folder, pages, &[])?);
        // Each trial's files have the same names, so it shares no buffer with the one before.
        let executable =
            Executable { is_private: true, ..Executable::new(0, Program::load(folder.join(PROGRAM_FILE))?) };
        let ran = self.runner.run_afresh(&executable).map(drop);
        let dumped = if ran.is_ok() { self.runner.dump(0, &dump) } else { Ok(()) };
        self.runner.unload(0).and(dumped)?;
        match ran {
            Err(error) if error.blame() == Blame::Workload || matches!(error, Error::OutOfMemory(_)) => {
                return Ok(Outcome::Failed(error.to_string()));
            }
            ran => ran?,
        }
        let mut differences = Vec::new();
        for (place, buffer) in case.buffers.iter().enumerate() {
            differences.extend(Difference::find(case, place, &self.contents(buffer)?, pages)?);
        }
        Ok(if differences.is_empty() { Outcome::Same } else { Outcome::Differs(differences) })
    }

    pub fn reproduces(&mut self, case: &Case, pages: &Pages) -> Result<bool> {
        Ok(matches!(self.run(case, pages)?, Outcome::Same))
    }
}
