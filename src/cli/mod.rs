//! The command line: it parses, calls the library and prints.

mod applications;
mod commands;
mod describing;
mod exit;
mod flags;
mod forwarding;
mod grammar;
mod invocation;
mod output;
mod programs;
#[cfg(test)]
mod reference;
mod stores;
mod terminal;
mod timing;

use clap::Parser;
use exit::BAD_INPUT;
use std::ffi::OsString;
use std::path::PathBuf;

/// Runs the command, and gives its exit code. `worker` is the command that starts this program again.
pub fn main(arguments: Vec<OsString>, worker: Vec<PathBuf>) -> u8 {
    // Past a limit on the size of files, a write then fails in place of ending the process.
    drop(signal_hook::flag::register(signal_hook::consts::SIGXFSZ, std::sync::Arc::default()));
    let words = arguments.iter().skip(1).map(|word| word.to_string_lossy().into_owned());
    let invocation = invocation::Invocation {
        words: ["hiptime".into()].into_iter().chain(words).collect(),
        worker,
        began: std::time::Instant::now(),
    };
    let command = match grammar::Cli::try_parse_from(arguments) {
        Ok(cli) => cli.command,
        Err(usage) => return usage.print().map_or(BAD_INPUT, |()| usage.exit_code() as u8),
    };
    crate::isolate::as_one_command(|| invocation.run(command)).unwrap_or_else(|error| exit::tell_of(&error))
}

/// A report as the command prints it.
pub fn report_text(report: &crate::Report) -> String {
    let parts = [crate::render::text(report)].into_iter().chain(crate::render::errors(report));
    crate::render::printable(&crate::text::join(parts, "\n"))
}

/// What the command prints of a result below its table.
pub fn details_text(result: &crate::Measurement) -> Option<String> {
    let details = crate::render::details(result, "");
    (!details.is_empty()).then(|| crate::render::printable(&details.join("\n")))
}
