//! Prints a report in the form asked for.

use super::flags::Formats;
use super::terminal::tell;
use crate::error::require;
use crate::files::{self, Output};
use crate::render::{self, wrapped};
use crate::study::dump::dump_files;
use crate::{Program, Report, Result};
use std::io::Write;
use std::path::{Path, PathBuf};

/// These are added to in place, and check their own files.
pub(super) const JOURNAL: &str = "--journal";
pub(super) const STORE: &str = "--store";

/// Writes to standard output. A reader that has left is no error.
pub(super) fn print(text: &str) -> anyhow::Result<()> {
    let mut stdout = std::io::stdout().lock();
    match writeln!(stdout, "{}", text.trim_end_matches('\n')).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(anyhow::Error::from(error).context("cannot print the report"))
        }
        _ => Ok(()),
    }
}

pub(super) fn save(path: &Path, text: &str) -> Result<()> {
    files::save(path, |file| file.write_all(text.as_bytes()))
}

pub(super) fn tell_not_written(path: &Path) {
    tell(format_args!("the run was stopped, so {} was not written", path.display()));
}

type Format = fn(&Report) -> String;
type Export<'a> = (&'static str, &'a PathBuf, Format);

impl Formats {
    fn exports(&self) -> impl Iterator<Item = Export<'_>> {
        let all: [(_, _, Format); 3] = [
            ("--export-gbench", &self.export_gbench, Report::to_gbench),
            ("--export-bencher", &self.export_bencher, Report::to_bencher),
            ("--export-markdown", &self.export_markdown, Report::to_markdown),
        ];
        all.into_iter().filter_map(|(option, path, text)| Some((option, path.as_ref()?, text)))
    }

    /// Refuses, before anything is measured, outputs that could not be written or would replace something.
    pub fn check(
        &self,
        dumped: Option<&Program>,
        others: &[Output],
        inputs: impl FnOnce() -> Vec<PathBuf>,
    ) -> Result<()> {
        let is_svg = |path: &PathBuf| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("svg"));
        require!(self.plot.as_ref().is_none_or(is_svg), "--plot draws SVG; give it a name that ends in .svg");
        let mut outputs = Vec::from_iter(self.plot.iter().map(|path| ("--plot", path.clone())).chain(others.to_vec()));
        outputs.extend(self.exports().map(|(option, path, _)| (option, path.clone())));
        for (option, path) in outputs.iter().filter(|(option, _)| ![JOURNAL, STORE].contains(option)) {
            files::check_writable(path)?;
            files::check_replaceable(option, path)?;
        }
        outputs.extend(self.dump.iter().zip(dumped).flat_map(|(folder, program)| dump_files(folder, program)));
        if outputs.is_empty() {
            return Ok(());
        }
        outputs.push(("standard output", "/dev/stdout".into()));
        files::check_distinct(&outputs, inputs)
    }

    /// An export has no way to say that it is partial, so a run that was stopped leaves the files of the last whole one.
    pub fn show_stopped(&self, report: &Report) -> anyhow::Result<()> {
        let printed = self.print(report);
        self.exports().map(|(_, path, _)| path).chain(&self.plot).for_each(|path| tell_not_written(path));
        printed
    }

    /// Prints the report and saves its other forms, each whether or not another fails.
    pub fn show(&self, report: &Report) -> anyhow::Result<()> {
        let mut outcome = self.print(report);
        for (_, path, text) in self.exports() {
            outcome = outcome.and(save(path, &text(report)).map_err(Into::into));
        }
        match (&self.plot, report.results.iter().any(|result| result.time_us.is_some())) {
            (Some(path), true) => save(path, &render::chart(report)?)?,
            (Some(_), false) => tell("there is nothing to plot"),
            _ => {}
        }
        outcome
    }

    fn print(&self, report: &Report) -> anyhow::Result<()> {
        render::errors(report).iter().for_each(tell);
        print(&match (self.json, self.csv) {
            (true, _) => report.to_json(),
            (_, true) => render::csv(report)?,
            _ => wrapped(&render::text(report), std::io::stdout()),
        })?;
        if self.json || self.csv {
            render::warnings(report).iter().for_each(tell);
        }
        Ok(())
    }
}
