use super::problem_cache::MigraphxFormat;
use crate::error::{Result, require};
use crate::results::{Device, Method, Objective, Params};
use crate::search::Strategy;
use crate::tensor::Tolerances;
use crate::timing::Options;
use crate::timing::values;
use crate::workload::{BufferSpec, Checking, Program, ProgramFile, Sweep};
use serde::Deserialize;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

/// Gives a problem's first valid candidate back with what its outputs are held against.
#[doc(hidden)]
#[derive(Clone)]
pub struct ReferenceMaker(pub Arc<dyn Fn(Program) -> Result<Program> + Send + Sync>);

impl fmt::Debug for ReferenceMaker {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("ReferenceMaker")
    }
}

/// How to tune. Start from the default and set what differs.
///
/// Its plain values deserialise as those of [`Options`] do.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct TuneOptions {
    /// How candidates are measured.
    #[serde(skip)]
    pub options: Options,
    /// What named buffers must hold after one run.
    #[serde(skip)]
    pub expect: Vec<(String, BufferSpec)>,
    /// A program whose outputs the candidates must match. With neither this nor `expect`, there is a winner
    /// only if they all agree.
    #[serde(skip)]
    pub reference: Option<Program>,
    /// For the Python binding: it takes the place of `expect` and `reference`.
    #[doc(hidden)]
    #[serde(skip)]
    pub reference_maker: Option<ReferenceMaker>,
    /// Compilers at once. By default one for each core.
    #[serde(deserialize_with = "values::optional_whole")]
    pub jobs: Option<usize>,
    /// Devices of one model to share the candidates among, in place of the site. The finalists race on the first.
    #[serde(deserialize_with = "values::names")]
    pub devices: Vec<Device>,
    /// A file that takes each result as it comes, and that a later run goes on from.
    pub journal: Option<PathBuf>,
    /// The wall time after which the best so far wins.
    #[serde(deserialize_with = "values::optional_seconds")]
    pub budget: Option<Duration>,
    /// Tries only this many candidates, chosen by the seed.
    #[serde(deserialize_with = "values::optional_whole")]
    pub sample: Option<usize>,
    /// Tries only the candidates at these indices, in place of a sample: one machine's shard of a space.
    #[serde(skip)]
    pub only: Option<Vec<usize>>,
    /// How far outputs may be off. By default that follows their type.
    #[serde(skip)]
    pub tolerances: Tolerances,
    /// Whether every timed run is checked, on inputs that the candidate has never seen. It needs `reference` or `expect`.
    pub strict: bool,
    /// Tries at most this many candidates, failed ones included.
    #[serde(deserialize_with = "values::optional_whole")]
    pub trials: Option<usize>,
    /// By default the model with `trials` or `budget`, random with `sample`, and else exhaustive.
    #[serde(deserialize_with = "values::optional_name")]
    pub strategy: Option<Strategy>,
    /// The params of candidates that the model tries before any of its own choice, where the space has them.
    #[serde(skip)]
    pub first: Vec<Params>,
    /// What to rank the candidates by. By default what a program file says, and else time.
    #[serde(deserialize_with = "values::optional_name")]
    pub objective: Option<Objective>,
    /// Leaves the outputs unchecked, for candidates that are meant to differ in them.
    pub no_check: bool,
    /// With no `expect` or `reference`, takes the largest group of candidates that agree to be right.
    pub majority: bool,
    /// An AMD architecture such as `gfx942`. The candidates are then compiled for it and not run, with no GPU.
    pub compile_only: Option<String>,
    /// Tunes a space for each of these problems in turn. The limits are for each, and [`Report::winners`](crate::Report)
    /// has the winners.
    #[serde(skip)]
    pub sweep: Sweep,
    /// For [`tune_folder`](crate::tune_folder): a problem cache of MIGraphX that takes the winners. It is made if need be.
    pub export_migraphx: Option<PathBuf>,
    /// By default the format that the cache has, or else one list for each device.
    #[serde(deserialize_with = "values::optional_name")]
    pub migraphx_format: Option<MigraphxFormat>,
    /// A [`Store`](crate::Store) that takes the winners, and whose winners the model starts from. It is made if need be.
    #[cfg(feature = "store")]
    pub store: Option<PathBuf>,
}

impl TuneOptions {
    /// The files that it has a run read.
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        let expected = self.expect.iter().filter_map(|(_, spec)| spec.file()).map(PathBuf::from);
        expected.chain(self.reference.iter().flat_map(Program::files)).collect()
    }

    pub(super) fn check(&self) -> Result<()> {
        self.options.check()?;
        self.options.check_has_no_accesses("a tuning")?;
        if self.strict {
            self.options.check_may_be_strict()?;
        }
        require!(self.jobs != Some(0), "jobs is 0; allow at least one compiler");
        require!(
            !self.no_check || !self.asks_for_a_check(),
            "checking is both off and asked for; leave out one of them"
        );
        require!(
            self.compile_only.is_none()
                || !(self.needs_problems() || self.journal.is_some() || self.options.dump.is_some()),
            "only compiling gives no winner; leave out the sweep, the store, the journal and the dump"
        );
        require!(
            self.export_migraphx.is_none() && self.migraphx_format.is_none(),
            "a problem cache is for the folder of candidates that MIGraphX dumped; give that folder"
        );
        require!(self.trials != Some(0), "trials is 0; allow at least one candidate");
        require!(
            self.trials.is_none() || self.sample.is_none(),
            "`trials` and `sample` both say how many to try; give one of them"
        );
        require!(
            self.only.is_none() || self.strategy.is_none_or(|strategy| strategy == Strategy::Exhaustive),
            "`only` says which candidates to try; leave out the strategy"
        );
        require!(
            self.options.method == Method::Auto && self.options.runs.is_none(),
            "a race decides its own runs; leave out the method and the number of runs"
        );
        Ok(())
    }

    fn asks_for_a_check(&self) -> bool {
        self.strict || self.checking().is_asked() || self.reference_maker.is_some()
    }

    /// With what it or else `model` says of right outputs.
    pub(super) fn for_model(&self, model: Option<&Program>) -> Result<Self> {
        let Some(model) = model else { return Ok(self.clone()) };
        let tune = self.over(&model.checking);
        let Some(ReferenceMaker(make)) = &self.reference_maker else { return Ok(tune) };
        let Checking { expect, reference, .. } = make(model.clone())?.checking;
        Ok(TuneOptions { expect, reference: reference.map(|reference| *reference), ..tune })
    }

    pub(super) fn chosen_strategy(&self) -> Strategy {
        if let Some(strategy) = self.strategy {
            strategy
        } else if self.only.is_some() {
            Strategy::Exhaustive
        } else if self.sample.is_some() {
            Strategy::Random
        } else if self.trials.is_some() || self.budget.is_some() {
            Strategy::Model
        } else {
            Strategy::Exhaustive
        }
    }

    /// With what the file says of the objective, of checking at all, and of limits, where it says nothing itself.
    pub(super) fn with_defaults_of(&self, file: &ProgramFile) -> Result<Self> {
        let objective = self.objective.or(file.objective()?);
        let no_check = self.no_check || (file.waives_check()? && !self.asks_for_a_check());
        let mut tune = TuneOptions { objective, no_check, ..self.clone() };
        let has_no_limit =
            self.trials.is_none() && self.sample.is_none() && self.budget.is_none() && self.strategy.is_none();
        if has_no_limit
            && self.only.is_none()
            && let Some(limits) = &file.t1_limits
        {
            let by_fraction = match limits.fraction {
                Some(fraction) => Some((fraction * file.candidates()? as f64).ceil() as usize),
                None => None,
            };
            tune.trials = limits.trials.into_iter().chain(by_fraction).min();
            tune.budget = limits.duration;
        }
        Ok(tune)
    }

    /// Whether it has a sweep or a store, which tell the params of a problem from the tuned ones.
    pub(super) fn needs_problems(&self) -> bool {
        #[cfg(feature = "store")]
        if self.store.is_some() {
            return true;
        }
        !self.sweep.is_empty()
    }

    pub(super) fn check_for_a_list(&self) -> Result<()> {
        require!(
            !self.needs_problems(),
            "a sweep or a store needs a space; give a program file, or a space and its builder"
        );
        Ok(())
    }

    pub(super) fn checking(&self) -> Checking {
        Checking {
            expect: self.expect.clone(),
            reference: self.reference.clone().map(Box::new),
            tolerances: self.tolerances.clone(),
        }
    }

    /// With what `base` says of right outputs, where it says nothing itself.
    pub(super) fn over(&self, base: &Checking) -> Self {
        if self.no_check {
            return self.clone();
        }
        let Checking { expect, reference, tolerances } = self.checking().over(base);
        TuneOptions { expect, reference: reference.map(|reference| *reference), tolerances, ..self.clone() }
    }
}
