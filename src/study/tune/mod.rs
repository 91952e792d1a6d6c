//! Finds the fastest right candidate: each is compiled, run once and checked, and the right ones are raced.

mod bench;
mod compiling;
mod confirm;
mod field;
mod journal;
mod judge;
mod replay;
mod run;
mod screen;

use crate::error::Result;
use crate::isolate::Site;
use crate::results::{Device, Report};
use crate::timing::Options;
use crate::workload::{BufferSpec, Program, ProgramFile};
pub use field::Candidate;
use field::Field;
pub use replay::race_with;
#[cfg(feature = "cli")]
pub(crate) use replay::replay;
use std::path::PathBuf;
use std::time::Duration;

/// How to tune. Start from the default and set what differs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TuneOptions {
    /// How candidates are measured.
    pub options: Options,
    /// What named buffers must hold after one run.
    pub expect: Vec<(String, BufferSpec)>,
    /// A program whose outputs the candidates must match. With neither this nor `expect`, they are held against the
    /// largest group of them that agree.
    pub reference: Option<Program>,
    /// The relative tolerance. By default it follows the type.
    pub rtol: Option<f64>,
    /// The absolute tolerance. By default it follows the type.
    pub atol: Option<f64>,
    /// Compilers at once. By default one for each core.
    pub jobs: Option<usize>,
    /// Devices to share the candidates among, in place of the site. The finalists race on the first.
    pub devices: Vec<Device>,
    /// A file that takes each result as it comes, and that a later run goes on from.
    pub journal: Option<PathBuf>,
    /// The wall time after which the best so far wins.
    pub budget: Option<Duration>,
    /// Tries only this many candidates, chosen by the seed.
    pub sample: Option<usize>,
    /// Tries only the candidates at these places, in place of a sample: one machine's share of a space.
    pub only: Option<Vec<usize>>,
}

/// Races candidates. The report has a result for each, and [`Report::best`] unless none was right.
///
/// A candidate that does not compile, faults or hangs gets its status, and the race goes on. That needs a worker
/// process, so closures and trusted programs on a context have no such protection.
pub fn tune<'a>(
    site: impl Into<Site>,
    candidates: impl IntoIterator<Item = impl Into<Candidate<'a>>>,
    options: &TuneOptions,
) -> Result<Report> {
    let (field, closures) = Field::listed(candidates.into_iter().map(Into::into));
    run::run(&site.into(), &field, closures, options)
}

/// Races the space of a program file. What `options` says of right outputs comes before what the file says.
pub fn tune_file(site: impl Into<Site>, file: &ProgramFile, options: &TuneOptions) -> Result<Report> {
    let (field, expected, mut options) = (Field::Space(Box::new(file.space()?)), file.expected()?, options.clone());
    if options.expect.is_empty() && options.reference.is_none() {
        (options.expect, options.reference) = (expected.buffers, expected.reference);
    }
    (options.rtol, options.atol) = (options.rtol.or(expected.rtol), options.atol.or(expected.atol));
    run::run(&site.into(), &field, Vec::new(), &options)
}
