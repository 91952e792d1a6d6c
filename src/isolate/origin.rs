//! All that a worker is started with. One that is kept serves only a call that would start it in the same way.

use crate::results::Device;
use crate::text::variable;
use crate::timing::Options;
use rustix::thread::{CpuSet, sched_getaffinity};
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

const COMGR_CACHE: &str = "AMD_COMGR_CACHE";

/// Whether this process is the command, and no caller of the library.
pub(super) static IS_ONE_COMMAND: AtomicBool = AtomicBool::new(false);

#[derive(PartialEq)]
pub(super) struct Origin {
    pub job: Job,
    /// The program, and then its arguments.
    pub words: Vec<PathBuf>,
    variables: &'static [(&'static str, &'static str)],
    pub is_quiet: bool,
    pub surroundings: Surroundings,
}

#[derive(PartialEq)]
pub(super) enum Job {
    Compiling,
    /// On this device, and on this runtime if one is named.
    Running(Device, Option<PathBuf>),
}

/// What a process inherits, and a caller may change between calls.
#[derive(PartialEq)]
pub(super) struct Surroundings {
    environment: Vec<(OsString, OsString)>,
    /// The working folder's file system and inode.
    folder: Option<(u64, u64)>,
    cores: Option<CpuSet>,
}

impl Origin {
    pub fn new(job: Job, options: &Options) -> Self {
        let usual = || vec![variable("HIPTIME_WORKER").unwrap_or_else(|| "hiptime".into()).into()];
        let surroundings = Surroundings {
            environment: std::env::vars_os().collect(),
            folder: std::fs::metadata(".").ok().map(|folder| (folder.dev(), folder.ino())),
            cores: sched_getaffinity(None).ok(),
        };
        let words = if options.worker.is_empty() { usual() } else { options.worker.clone() };
        Origin { job, words, variables: options.worker_variables, is_quiet: options.worker_is_quiet, surroundings }
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).arg("worker").envs(self.variables.iter().copied());
        // comgr's own cache keeps it from using a precompiled header. It also spares a runtime a compile when that
        // starts, which is worth more to a worker that serves only one command.
        if variable(COMGR_CACHE).is_none() && (self.job == Job::Compiling || !IS_ONE_COMMAND.load(SeqCst)) {
            command.env(COMGR_CACHE, "0");
        }
        command
    }
}
