use super::calls::MOST_RUNS;
use super::{Control, values};
use crate::analysis::accesses::MemoryModel;
use crate::error::{Result, require};
use crate::results::{Cache, Clock, Method, Settings};
use serde::Deserialize;
use std::path::PathBuf;
use std::time::Duration;

/// For the methods that keep a time for each run.
const MOST_SAMPLES: u64 = 10_000_000;
/// A graph holds every launch in memory.
pub(super) const MOST_GRAPH_LAUNCHES: u64 = 1_000_000;

/// The dispatch clock keeps a record of each launch.
const MOST_RECORDED_RUNS: u64 = 1_000_000;
const LONGEST_SUSTAIN: Duration = Duration::from_secs(3600);

/// How to measure. Start from the default and set what differs.
///
/// ```
/// let mut options = hiptime::Options::default();
/// options.cold = true;
/// options.precision = 0.5;
/// ```
///
/// It deserialises from the keywords that Python takes: `runs` is `n` there, and durations are seconds.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Options {
    /// How to time.
    #[serde(deserialize_with = "values::name")]
    pub method: Method,
    /// The runs of a fixed method. With [`Method::Auto`] it selects the plain loop. `None` is 100 runs, or as many as
    /// fit in `max_time`.
    #[serde(rename = "n", deserialize_with = "values::optional_whole")]
    pub runs: Option<u64>,
    /// `auto` stops when the 95% interval is within this many percent of the figure. 1 by default.
    pub precision: f64,
    /// Or when it has spent this long. 2 seconds by default.
    #[serde(deserialize_with = "values::seconds")]
    pub max_time: Duration,
    /// Whether inputs come from memory, and not from a cache.
    pub cold: bool,
    /// Buffer i is filled from `seed + i`. It also decides shuffled orders.
    #[serde(deserialize_with = "values::whole")]
    pub seed: u64,
    /// For one launch that does not end, in a worker process. 60 seconds by default.
    #[serde(deserialize_with = "values::seconds")]
    pub timeout: Duration,
    /// For compiling and preparing one program, in a worker process. 300 seconds by default.
    #[serde(deserialize_with = "values::seconds")]
    pub compile_timeout: Duration,
    /// A folder to save each buffer in, as the last launch left it.
    pub dump: Option<PathBuf>,
    /// The command that starts a worker, to which `worker` is appended. If empty: `HIPTIME_WORKER`, else `hiptime` on
    /// the `PATH`.
    #[serde(skip)]
    pub worker: Vec<PathBuf>,
    /// Reports progress, and stops a run.
    #[serde(skip)]
    pub control: Control,
    /// Whether a result gets an [`Explanation`](crate::Explanation); in a tuning, only the best two do.
    pub explain: bool,
    /// Whether a result gets its [`Access`](crate::Access)es. A sample of its blocks then runs on the CPU, in a worker.
    pub accesses: bool,
    /// The GPU, such as `gfx942`, that accesses are counted for, and that an explanation on `cpu` compiles for.
    pub arch: Option<String>,
    /// Where times are read.
    #[serde(deserialize_with = "values::name")]
    pub clock: Clock,
    /// Keeps the device under the workload for this long before it is measured, and while it is. `None` times a burst.
    #[serde(deserialize_with = "values::optional_seconds")]
    pub sustain: Option<Duration>,
    /// Set for the worker only.
    #[serde(skip)]
    pub(crate) worker_variables: &'static [(&'static str, &'static str)],
    /// Whether what the worker prints is kept from standard error.
    #[serde(skip)]
    pub(crate) worker_is_quiet: bool,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            method: Method::Auto,
            runs: None,
            precision: 1.0,
            max_time: Duration::from_secs(2),
            cold: false,
            seed: 0,
            timeout: Duration::from_secs(60),
            compile_timeout: Duration::from_secs(300),
            dump: None,
            worker: Vec::new(),
            control: Control::default(),
            explain: false,
            accesses: false,
            arch: None,
            clock: Clock::Events,
            sustain: None,
            worker_variables: &[],
            worker_is_quiet: false,
        }
    }
}

impl Options {
    pub(crate) fn check(&self) -> Result<()> {
        require!(self.runs != Some(0), "n is 0; time at least one run");
        require!(self.method != Method::Trace, "only `trace` has that method; take auto");
        require!(
            self.clock != Clock::Host,
            "a function gets the host's clock when it needs it; to ask for it, take the method host-sync"
        );
        self.check_most_runs()?;
        require!(
            self.has_clock_for(self.method),
            "the method {} has no use for the dispatch clock; take auto, loop, graph or events",
            self.method
        );
        self.check_sustain()?;
        if let Some(arch) = &self.arch {
            MemoryModel::of(arch)?;
            require!(
                self.accesses || self.explain,
                "an arch does not choose the device; it goes with accesses, explain, or a tuning that only compiles"
            );
        }
        require!(
            self.precision > 0.0 && self.precision < 100.0,
            "the precision is {}; give a percentage above 0 and below 100",
            self.precision
        );
        require!(!self.max_time.is_zero(), "the time to measure for (max-time) is 0; allow some");
        require!(!self.timeout.is_zero() && !self.compile_timeout.is_zero(), "a timeout is 0; allow some time");
        Ok(())
    }

    fn check_most_runs(&self) -> Result<()> {
        let most = match self.method {
            Method::Graph => MOST_GRAPH_LAUNCHES,
            _ if self.clock == Clock::Dispatch => MOST_RECORDED_RUNS,
            Method::Auto | Method::Loop => MOST_RUNS,
            _ => MOST_SAMPLES,
        };
        let runs = self.runs.unwrap_or(0);
        let limited = if self.clock == Clock::Dispatch { "clock" } else { "method" };
        require!(runs <= most, "n is {runs}; the limit for this {limited} is {most}");
        Ok(())
    }

    fn check_sustain(&self) -> Result<()> {
        let Some(sustain) = self.sustain else { return Ok(()) };
        let seconds = sustain.as_secs_f64();
        require!(seconds > 0.0 && sustain <= LONGEST_SUSTAIN, "sustain is {seconds}; give seconds above 0, up to 3600");
        require!(
            self.method == Method::Auto && self.runs.is_none(),
            "a sustained load decides its own runs; leave out the method and n"
        );
        Ok(())
    }

    /// `what` is timed in a way that leaves no source to run, or no one result to give them to.
    pub(crate) fn check_has_no_accesses(&self, what: &str) -> Result<()> {
        require!(
            !self.accesses,
            "{what} has no accesses to count; ask for them when timing or comparing a kernel's source"
        );
        Ok(())
    }

    pub(crate) fn without_accesses(&self) -> Self {
        Options { accesses: false, arch: self.arch.clone().filter(|_| self.explain), ..self.clone() }
    }

    pub(crate) fn has_clock_for(&self, method: Method) -> bool {
        self.clock != Clock::Dispatch || matches!(method, Method::Auto | Method::Loop | Method::Graph | Method::Events)
    }

    pub(crate) fn check_may_be_strict(&self) -> Result<()> {
        require!(
            self.sustain.is_none(),
            "strict checks between runs would let the device rest; leave out sustain or strict"
        );
        Ok(())
    }

    /// The precision as a fraction.
    pub(crate) fn tolerance(&self) -> f64 {
        self.precision / 100.0
    }

    pub(crate) fn cache(&self) -> Cache {
        if self.cold { Cache::Cold } else { Cache::Warm }
    }

    pub(crate) fn settings(&self) -> Settings {
        Settings {
            runs: self.runs,
            precision: self.precision,
            max_time: self.max_time.as_secs_f64(),
            timeout: self.timeout.as_secs_f64(),
            strict: false,
            no_check: false,
            sustain: self.sustain.map(|sustain| sustain.as_secs_f64()),
        }
    }
}
