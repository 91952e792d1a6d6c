use serde::{Deserialize, Serialize};

/// Where the time of one run goes, in a typical sample on the dispatch clock.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Dispatches {
    /// From the first kernel's begin to the last one's end.
    pub span_us: f64,
    /// The sum of the kernels. It is more than the figure where they overlap.
    pub kernels_us: f64,
    /// The part of the span in which none ran.
    pub gaps_us: f64,
    /// Each kernel by name, the largest share first.
    pub kernels: Vec<KernelTime>,
}

impl Dispatches {
    /// The time in which any kernel ran.
    pub(crate) fn busy_us(&self) -> f64 {
        self.span_us - self.gaps_us
    }
}

/// One kernel's part in a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct KernelTime {
    /// Demangled. The runtime's own work is `(copy)` or `(fill)`.
    pub name: String,
    /// How often it is launched in a run.
    pub launches: f64,
    /// The time of all those launches.
    pub time_us: f64,
}

/// How a workload ran at one moment of a [sustained](crate::Options::sustain) load.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Reading {
    /// Seconds since the load began.
    pub seconds: f64,
    /// The mean time of a run since the reading before, by events.
    pub time_us: f64,
    /// The shader clock, where the driver tells it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clock_mhz: Option<u32>,
}
