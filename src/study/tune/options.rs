use crate::error::{Result, require};
use crate::results::{Device, Method};
use crate::tensor::Tolerances;
use crate::timing::Options;
use crate::workload::{BufferSpec, Checking, Program};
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
    /// Tolerances that may differ by buffer. `rtol` and `atol` come before those that it has for all.
    pub tolerances: Tolerances,
    /// Whether every timed run is checked, on inputs that the candidate has never seen. It needs `reference` or `expect`.
    pub strict: bool,
}

impl TuneOptions {
    /// The files that it has a run read.
    pub(crate) fn files(&self) -> Vec<PathBuf> {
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
        Ok(())
    }

    pub(super) fn checking(&self) -> Checking {
        let [rtol, atol] = [self.rtol, self.atol].map(|value| Vec::from_iter(value.map(|value| (None, value))));
        let tolerances = Tolerances::from_lists(&rtol, &atol).over(&self.tolerances);
        Checking { expect: self.expect.clone(), reference: self.reference.clone().map(Box::new), tolerances }
    }

    /// With what `base` says of right outputs, where it says nothing itself.
    pub(super) fn over(&self, base: &Checking) -> Self {
        let Checking { expect, reference, tolerances } = self.checking().over(base);
        TuneOptions {
            expect,
            reference: reference.map(|reference| *reference),
            tolerances,
            rtol: None,
            atol: None,
            ..self.clone()
        }
    }
}
