//! Prints a report in the form asked for.

use super::flags::Formats;
use super::terminal::tell;
use crate::error::{Error, require};
use crate::render::{self, printable};
use crate::{Report, Result};
use std::io::Write;
use std::path::Path;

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

/// Refuses a file that could not be written, before anything is measured for it.
pub(super) fn check_destination(path: &Path) -> Result<()> {
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    require!(folder.is_dir(), "cannot write {}: the folder {} does not exist", path.display(), folder.display());
    require!(!path.is_dir(), "cannot write {}: it is a folder", path.display());
    Ok(())
}

pub(super) fn save(path: &Path, text: &str) -> Result<()> {
    std::fs::write(path, text).map_err(|error| Error::writing(path, error))
}

impl Formats {
    pub fn check(&self) -> Result<()> {
        let Some(path) = &self.plot else { return Ok(()) };
        require!(
            path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("svg")),
            "--plot draws SVG; give it a name that ends in .svg"
        );
        check_destination(path)
    }

    pub fn show(&self, report: &Report) -> anyhow::Result<()> {
        // A race's failures are counted in its table. Any other is what the user needs to see.
        for result in report.results.iter().filter(|_| report.tuning.is_none()) {
            result.error.iter().for_each(|error| tell(format_args!("error: {error}")));
        }
        print(&match (self.json, self.csv) {
            (true, _) => report.to_json(),
            (_, true) => render::csv(report)?,
            _ => printable(&render::text(report)),
        })?;
        if self.json || self.csv {
            render::warnings(report).iter().for_each(tell);
        }
        match (&self.plot, report.results.iter().any(|result| result.time_us.is_some())) {
            (Some(path), true) => save(path, &render::chart(report)?)?,
            (Some(_), false) => tell("there is nothing to plot"),
            _ => {}
        }
        Ok(())
    }
}
