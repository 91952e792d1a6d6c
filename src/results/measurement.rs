use super::{
    Access, Benchmark, Check, Clock, Dispatches, Explanation, KernelInfo, Params, Reading, Time, Traced, Warning,
};
use crate::error::{Error, Result, input};
use crate::text::suggest;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;

/// How a workload is timed. docs/concepts/measuring.md compares them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Method {
    /// Gated batches, sampled until the interval is tight.
    #[default]
    Auto,
    /// One pair of events around all runs: [`time_loop`](crate::time_loop).
    Loop,
    /// One pair of events around the replay of a captured graph.
    Graph,
    /// A pair of events and a wait for each run.
    Events,
    /// A pair of events for each run and one wait, behind a delay on the device.
    EventList,
    /// The host's clock around each run and a wait.
    HostSync,
    /// The host's clock around each launch, with no wait. It times only the launch.
    HostNosync,
    /// An application's own launches, as [`trace`](crate::trace()) saw them. Nothing else is timed this way.
    Trace,
}

impl Method {
    /// Every method that can be asked for.
    pub const ALL: &[Method] =
        &[Self::Auto, Self::Loop, Self::Graph, Self::Events, Self::EventList, Self::HostSync, Self::HostNosync];
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let found = Method::ALL.iter().find(|method| method.to_string() == text.to_lowercase().replace('_', "-"));
        found.copied().ok_or_else(|| {
            input!("unknown method `{text}`; {}", suggest(text, Method::ALL.iter().map(Method::to_string)))
        })
    }
}

/// Where the inputs were when a run began.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Cache {
    /// Wherever the run before left them.
    #[default]
    Warm,
    /// In memory, and in no cache.
    Cold,
}

/// How a measurement ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Status {
    /// Measured.
    #[default]
    Ok,
    /// Dropped from a race. Its time is rough.
    Slower,
    /// Its outputs are not the expected ones.
    Wrong,
    /// It did not compile.
    CompileError,
    /// It could not be launched.
    LaunchError,
    /// It crashed, or reached outside its buffers.
    Fault,
    /// A launch did not end in time.
    Timeout,
    /// Its buffers do not fit in the device's memory.
    OutOfMemory,
    /// The check cannot tell whether it is right.
    Inconclusive,
}

/// The time of one step of a program.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StepTime {
    /// The step's name.
    pub name: String,
    /// Its time in microseconds. For a step of a repeated group, that of all of its repeats.
    pub time_us: f64,
    /// How often it runs, if it is in a repeated group.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeats: Option<u64>,
    /// What it reads and writes in that time, where that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bytes: Option<f64>,
}

/// One workload's time, and how sure it is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Measurement {
    /// What was timed.
    pub name: String,
    /// How it ended.
    pub status: Status,
    /// How it was timed.
    pub method: Method,
    /// Where its inputs were.
    pub cache: Cache,
    /// Where its times were read.
    pub clock: Clock,
    /// Microseconds for one run. `None` if the workload failed.
    pub time_us: Option<f64>,
    /// The 95% interval of `time_us`. `None` where there is one sample.
    pub ci95_us: Option<[f64; 2]>,
    /// The samples behind the figure, in order, each per run.
    pub samples_us: Vec<f64>,
    /// The runs in each sample.
    pub batch: u64,
    /// Every run of the workload, warm-up included.
    pub launches: u64,
    /// The device time of those runs.
    pub device_ms: f64,
    /// The host's time to queue one run.
    pub host_us: Option<f64>,
    /// Floating-point operations in one run, where known.
    pub flops: Option<f64>,
    /// Bytes moved in one run, where known.
    pub bytes: Option<f64>,
    /// The time of each step.
    pub steps: Vec<StepTime>,
    /// The program's parameters.
    pub params: Params,
    /// Reasons to doubt the figure.
    pub warnings: Vec<Warning>,
    /// Why the workload failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The problem that it is for. `None` for a closure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub benchmark: Option<Benchmark>,
    /// The name and version of what compiled its kernels, where that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compiler: Option<String>,
    /// The name and version of the library that `gemm` called.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub library: Option<String>,
    /// How its outputs compared with the right ones. `None` if they were not checked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<Check>,
    /// From `tune`: the name of a candidate with the same code and launch, whose figures these are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub same_as: Option<String>,
    /// From a tuning that only compiles: what its kernels need.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub kernels: Vec<KernelInfo>,
    /// What bounds it, if that was [asked for](crate::Options::explain).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explanation: Option<Box<Explanation>>,
    /// Its loads and stores, the worst first, if they were [asked for](crate::Options::accesses).
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub accesses: Vec<Access>,
    /// The figure of each pass, if a [suite](crate::Suite::report) measured it in several. The time is the least.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub passes_us: Vec<f64>,
    /// On the dispatch clock: where the time goes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dispatches: Option<Box<Dispatches>>,
    /// If `time_us` is that of a [sustained](crate::Options::sustain) load: the figure from before that began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub burst_us: Option<f64>,
    /// The time and the clock over that load.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<Reading>,
    /// From a trace: its launch shape, its share and its spread.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub traced: Option<Box<Traced>>,
}

impl Measurement {
    /// The record of a workload that failed with `error`.
    pub fn failed(name: impl Into<String>, error: &Error) -> Self {
        let status = match error {
            Error::Compile(_) => Status::CompileError,
            Error::Fault(_) => Status::Fault,
            Error::Timeout(_) => Status::Timeout,
            Error::Wrong(_) => Status::Wrong,
            Error::Inconclusive(_) => Status::Inconclusive,
            Error::OutOfMemory(_) => Status::OutOfMemory,
            _ => Status::LaunchError,
        };
        let mut failed =
            Measurement { name: name.into(), status, error: Some(error.to_string()), ..Default::default() };
        if matches!(error, Error::Machine(_) | Error::Unavailable(_)) {
            let message = "the machine failed, and not the workload; mend what the error names, and run it again";
            failed.warnings.push(Warning::new(super::WarningKind::MachineFailed, message));
        }
        failed
    }

    /// The time of one run. `None` if the workload failed.
    pub fn time(&self) -> Option<Time> {
        self.time_us.map(Time::from_micros)
    }

    /// The rate at which bytes move, where the bytes are known.
    pub fn gb_per_s(&self) -> Option<f64> {
        self.per_nanosecond(self.bytes)
    }

    /// The rate of floating-point operations, where their number is known.
    pub fn gflop_per_s(&self) -> Option<f64> {
        self.per_nanosecond(self.flops)
    }

    fn per_nanosecond(&self, amount: Option<f64>) -> Option<f64> {
        let micros = self.time_us.filter(|&micros| micros > 0.0 && self.method != Method::HostNosync)?;
        Some(amount? / micros / 1e3)
    }

    /// The words for how it was timed. Two figures are alike only if these are.
    pub(crate) fn conditions(&self) -> Vec<String> {
        [self.method.to_string(), self.cache.to_string()].into_iter().chain(self.unusual_conditions()).collect()
    }

    /// Those that are not worth a word when they are absent.
    pub(crate) fn unusual_conditions(&self) -> impl Iterator<Item = String> {
        let clock = (!self.clock.is_default()).then(|| format!("{} clock", self.clock));
        clock.into_iter().chain(self.burst_us.map(|_| "sustained".into()))
    }

    /// The interval's longer side, as a fraction of the time.
    pub(crate) fn uncertainty(&self) -> Option<f64> {
        let [low, high] = self.ci95_us?;
        let time = self.time_us.filter(|&time| time > 0.0)?;
        Some((high - time).max(time - low) / time)
    }
}

impl fmt::Display for Measurement {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}: ", self.name)?;
        match (&self.error, self.time()) {
            (None, Some(time)) => write!(formatter, "{time}")?,
            (error, _) => write!(formatter, "{}: {}", self.status, error.as_deref().unwrap_or("no time"))?,
        }
        if let Some(uncertainty) = self.uncertainty() {
            write!(formatter, " ± {:.2}%", 100.0 * uncertainty)?;
        }
        self.warnings.iter().try_for_each(|warning| write!(formatter, "\n  warning: {warning}"))
    }
}
