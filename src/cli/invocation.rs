//! What every command that makes a report does around making it.

use super::exit::{exit_code, tell_of};
use super::flags::{Formats, Sampling};
use super::terminal::{ProgressDisplay, tell};
use crate::text::variable;
use crate::{Device, Options, Report, Time};
use anyhow::Result;
use std::path::PathBuf;
use std::time::Instant;

pub(super) struct Invocation {
    pub words: Vec<String>,
    pub worker: Vec<PathBuf>,
    pub began: Instant,
}

impl Invocation {
    pub fn worker(&self) -> Vec<PathBuf> {
        if variable("HIPTIME_WORKER").is_some() { Vec::new() } else { self.worker.clone() }
    }

    /// Makes a report under a progress bar, prints it, and gives it with the exit code that it calls for.
    pub fn produce(
        &self,
        sampling: &Sampling,
        formats: &Formats,
        base: Options,
        make: impl FnOnce(Device, Options) -> crate::Result<Report>,
    ) -> Result<(Report, u8)> {
        let progress = ProgressDisplay::start();
        let device = sampling.device.unwrap_or_default();
        let worker = self.worker();
        let options =
            Options { worker, control: progress.control.clone(), dump: formats.dump.clone(), ..sampling.over(base) };
        let made = make(device, options);
        let stopped = progress.control.is_stopped();
        drop(progress);
        let made = made?;
        // Comparing saved reports runs nothing, and so takes no time of its own.
        let ran_on_cpu = made.device.device() == Device::Cpu && made.wall_ms > 0.0;
        let report =
            Report { command: self.words.clone(), wall_ms: Time::from(self.began.elapsed()).as_millis(), ..made };
        let was_chosen = device != Device::Auto
            || variable("HIPTIME_DEVICE").is_some()
            || self.words.iter().any(|word| word.starts_with("--devices"));
        if ran_on_cpu && !was_chosen {
            tell("no GPU was found, so this ran on the cpu back end");
        }
        let mut code = exit_code(&report, stopped);
        let shown = if stopped { formats.show_stopped(&report) } else { formats.show(&report) };
        if let Err(error) = shown {
            code = tell_of(&error);
        }
        Ok((report, code))
    }
}
