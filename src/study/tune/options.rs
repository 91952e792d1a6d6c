use crate::error::{Result, require};
use crate::results::{Device, Method};
use crate::study::check::CheckOptions;
use crate::timing::Options;
use crate::verify::Tolerances;
use crate::workload::{BufferSpec, Program};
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
    /// Devices of one model to share the candidates among, in place of the site. The finalists race on the first.
    pub devices: Vec<Device>,
    /// A file that takes each result as it comes, and that a later run goes on from.
    pub journal: Option<PathBuf>,
    /// The wall time after which the best so far wins.
    pub budget: Option<Duration>,
    /// Tries only this many candidates, chosen by the seed.
    pub sample: Option<usize>,
    /// Tries only the candidates at these places, in place of a sample: one machine's shard of a space.
    pub only: Option<Vec<usize>>,
}

impl TuneOptions {
    /// The files that it has a run read.
    pub(super) fn files(&self) -> Vec<PathBuf> {
        let expected = self.expect.iter().filter_map(|(_, spec)| spec.file()).map(PathBuf::from);
        expected.chain(self.reference.iter().flat_map(Program::files)).collect()
    }

    pub(super) fn check(&self) -> Result<()> {
        self.options.check()?;
        require!(self.jobs != Some(0), "jobs is 0; allow at least one compiler");
        require!(
            self.options.method == Method::Auto && self.options.runs.is_none(),
            "a race decides its own runs; leave out the method and the number of runs"
        );
        require!(
            [self.rtol, self.atol].iter().flatten().all(|tolerance| *tolerance >= 0.0),
            "rtol and atol cannot be negative"
        );
        Ok(())
    }

    pub(super) fn checking(&self) -> CheckOptions {
        let tolerances = Tolerances { rtol: self.rtol, atol: self.atol };
        CheckOptions { expect: self.expect.clone(), reference: self.reference.clone(), tolerances }
    }
}
