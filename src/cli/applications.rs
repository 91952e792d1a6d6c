//! The commands that run an application.

use super::exit::{DONE, WORK_FAILED, exit_code, tell_of};
use super::flags::{Formats, byte_count, seconds, whole};
use super::forwarding::{forward_to, is_stopped, take_signals};
use super::invocation::Invocation;
use super::output::print;
use super::terminal::tell;
use crate::capture::{Launcher, capture_with, trace_with};
use crate::render::{self, wrapped};
use crate::{CaptureOptions, Control, Progress, Report, TraceOptions};
use anyhow::Result;
use clap::Args;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

#[derive(Args)]
pub(super) struct TraceArgs {
    /// Also write every launch as a timeline, for Perfetto or chrome://tracing
    #[arg(long, value_name = "FILE")]
    chrome: Option<PathBuf>,
    /// Print the report as JSON; the application's standard output goes to standard error
    #[arg(long)]
    json: bool,
    /// The same with CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    /// The application and its arguments, after --
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

#[derive(Args)]
pub(super) struct CaptureArgs {
    /// The kernel's name or symbol; * is any text, and ? any character
    #[arg(long, value_name = "NAME", default_value = "*")]
    kernel: String,
    /// Which of the matching launches, counting from 0
    #[arg(long, value_name = "K", value_parser = whole::<u64>, default_value_t = 0, allow_negative_numbers = true)]
    launch: u64,
    /// Take this many from there on, as that many steps
    #[arg(long, value_name = "N", value_parser = whole::<u64>, default_value_t = 1, allow_negative_numbers = true)]
    count: u64,
    /// A new or empty folder for the case
    #[arg(long, short, value_name = "DIR", default_value = "case")]
    out: PathBuf,
    /// The limit of the case's size
    #[arg(long, value_name = "N", value_parser = byte_count, default_value = "16GiB")]
    max_bytes: u64,
    /// Keep all of each allocation, and not only what the launch needs of a pool
    #[arg(long)]
    whole: bool,
    /// For the device to become idle, before and after a launch
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "20")]
    timeout: Duration,
    /// Print JSON; the application's standard output goes to standard error
    #[arg(long)]
    json: bool,
    /// The application and its arguments, after --
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

fn launcher(words: &[OsString], keeps_output_clear: bool) -> Launcher<'static> {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    if keeps_output_clear {
        command.stdout(std::io::stderr());
    }
    take_signals();
    Launcher { command, on_process: &forward_to }
}

/// The application's own failure comes first.
fn either(application: u8, own: u8) -> u8 {
    if application == DONE { own } else { application }
}

impl Invocation {
    pub fn trace(&self, TraceArgs { chrome, json, csv, command }: TraceArgs) -> Result<u8> {
        let formats = Formats { json, csv, ..Default::default() };
        let outputs = Vec::from_iter(chrome.iter().map(|path| ("--chrome", path.clone())));
        formats.check(None, &outputs, || command.iter().map(PathBuf::from).collect())?;
        let (code, report) =
            trace_with(launcher(&command, json || csv), &TraceOptions { chrome, ..Default::default() })?;
        let shown = report.map_err(Into::into).and_then(|report| {
            let report = Report { command: self.words.clone(), ..report };
            formats.show(&report).map(|()| exit_code(&report, false))
        });
        Ok(either(code, shown.unwrap_or_else(|error| tell_of(&error))))
    }

    pub fn capture(&self, arguments: CaptureArgs) -> Result<u8> {
        let CaptureArgs { kernel, launch, count, out, max_bytes, whole, timeout, json, command } = arguments;
        // A server does not end by itself.
        let listener = |progress: &Progress| match progress.stage {
            "captured" => tell("hiptime: captured; the case is written once the application ends, or is interrupted"),
            "refused" => tell("hiptime: the launch cannot be captured; the cause follows once the application ends"),
            "replaying" if progress.detail == "run 10" => {
                tell("hiptime: replaying, to find what the launch needs; Ctrl-C writes the case without that")
            }
            _ => {}
        };
        let control = Control::default().stop_when(is_stopped).on_progress(listener);
        let options =
            CaptureOptions { kernel, launch, count, max_bytes, whole, timeout, worker: self.worker(), control };
        let made = capture_with(launcher(&command, json), &out, &options)?;
        print(&if json {
            serde_json::to_string_pretty(&made)?
        } else {
            wrapped(&render::capture(&made), std::io::stdout())
        })?;
        made.warnings.iter().for_each(|warning| tell(format_args!("warning: {warning}")));
        made.difference.iter().for_each(|cause| {
            tell(format_args!("error: the replay did not reproduce the application's bytes: {cause}"))
        });
        Ok(if made.reproduced { made.application.exit_code } else { WORK_FAILED })
    }
}
