use super::{
    Application, Comparison, DeviceInfo, GeometricMean, Measurement, Objective, Params, ReportKind, Warning,
    WinnerChange,
};
use crate::error::{Result, input, require};
use crate::text::{parse_json, read_text};
use serde::{Deserialize, Serialize};
use std::path::Path;

const SCHEMA: u32 = 1;

/// Everything that a command found, with what is needed to repeat it. docs/reference/reports.md describes its JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The version of the format.
    pub schema: u32,
    /// What it is of.
    #[serde(default)]
    pub kind: ReportKind,
    /// The version of hiptime that wrote it.
    #[serde(default)]
    pub version: String,
    /// The wall time of the whole run.
    #[serde(default)]
    pub wall_ms: f64,
    /// What it ran on.
    pub device: DeviceInfo,
    /// The seed of the first buffer.
    #[serde(default)]
    pub seed: u64,
    /// The options that it ran with.
    #[serde(default)]
    pub options: Settings,
    /// The command line, if it came from one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub command: Vec<String>,
    /// One for each workload, method or candidate.
    pub results: Vec<Measurement>,
    /// From `compare` and `fuzz`.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "super::comparison::with_indices")]
    pub comparisons: Vec<Comparison>,
    /// From `tune`: the winner, if any candidate was right.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub best: Option<Measurement>,
    /// From `tune` with a sweep: the winner for each point, or why there is none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub winners: Vec<Measurement>,
    /// From `tune`: how the race went.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tuning: Option<Tuning>,
    /// Doubts about the run as a whole.
    #[serde(default)]
    pub warnings: Vec<Warning>,
    /// When the run ended, in UTC, like `2025-03-01T14:05:09Z`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub date: Option<String>,
    /// From a tuning on a cluster: each part's own report.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shards: Vec<Report>,
    /// In such a part, the machine that it ran on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// The swept params, in their order. Empty for several programs with no sweep.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sweep: Option<Vec<String>>,
    /// If each pass of a suite had a [process](crate::Suite::processes) of its own: how many.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub processes: Option<u32>,
    /// From `compare`, for each new one that was compared more than once.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub geometric_means: Vec<GeometricMean>,
    /// From `compare` over a sweep.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub winner_changes: Vec<WinnerChange>,
    /// From comparing saved reports: what the old one timed, and a new one does not have.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing: Vec<String>,
    /// From a trace: the program that ran.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub application: Option<Application>,
}

/// The options that a [`Report`] was measured with.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Settings {
    /// The fixed number of runs, if one was given.
    pub runs: Option<u64>,
    /// The interval that `auto` aimed for, in percent.
    pub precision: f64,
    /// The seconds that one measurement could take.
    pub max_time: f64,
    /// The seconds that one launch could take.
    pub timeout: f64,
    /// Whether every timed run was checked, on inputs of its own.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub strict: bool,
    /// Whether a comparison was told not to look at the outputs.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub no_check: bool,
    /// The seconds of load before each measurement, if it was sustained.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sustain: Option<f64>,
}

/// How a race went.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Tuning {
    /// The candidates in the space. There are fewer results if it was sampled or cut short.
    pub candidates: u64,
    /// Those whose results came from the journal.
    pub resumed: u64,
    /// The names of the parameters that were tuned.
    pub space: Vec<String>,
    /// What the outputs were held against: `expect`, `reference`, `majority` or `nothing`.
    pub checked_against: String,
    /// The names of the candidates that cannot be told from the winner.
    pub ties: Vec<String>,
    /// If the candidates disagree and there is no reference: the names of those that agree, the largest group first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<Vec<String>>,
    /// Wall time spent waiting for compilers and loading their code.
    pub compile_ms: f64,
    /// Wall time spent checking outputs.
    pub check_ms: f64,
    /// Wall time spent measuring.
    pub measure_ms: f64,
    /// The hash of the sources and the space, whatever the values of the other params.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub family: Option<String>,
    /// What the candidates were ranked by.
    #[serde(skip_serializing_if = "Objective::is_time")]
    pub objective: Objective,
    /// How the candidates were chosen: `model`, `random` or `exhaustive`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub strategy: Option<String>,
    /// The compiler's runs, those that the cache answered among them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compiles: Option<u64>,
    /// Wall time spent choosing candidates.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub search_ms: Option<f64>,
    /// Whether the candidates were compiled and not run.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub compile_only: bool,
}

impl Tuning {
    pub(crate) fn add_costs_of(&mut self, other: &Tuning) {
        self.compile_ms += other.compile_ms;
        self.check_ms += other.check_ms;
        self.measure_ms += other.measure_ms;
        self.search_ms = self.search_ms.zip(other.search_ms).map(|(own, other)| own + other);
        self.compiles = self.compiles.zip(other.compiles).map(|(own, other)| own + other);
    }
}

impl Report {
    /// A report of `results`, dated now, with nothing else filled in.
    pub fn new(device: DeviceInfo, results: Vec<Measurement>) -> Self {
        Report {
            schema: SCHEMA,
            kind: ReportKind::Measurements,
            version: env!("CARGO_PKG_VERSION").into(),
            wall_ms: 0.0,
            device,
            seed: 0,
            options: Settings::default(),
            command: Vec::new(),
            results,
            comparisons: Vec::new(),
            best: None,
            winners: Vec::new(),
            tuning: None,
            warnings: Vec::new(),
            date: Some(humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string()),
            shards: Vec::new(),
            host: None,
            sweep: None,
            processes: None,
            geometric_means: Vec::new(),
            winner_changes: Vec::new(),
            missing: Vec::new(),
            application: None,
        }
    }

    /// A result's values of the swept params.
    pub(crate) fn point_of(&self, result: &Measurement) -> Params {
        let value = |name: &String| Some((name.clone(), result.params.get(name)?.clone()));
        self.sweep.iter().flatten().filter_map(value).collect()
    }

    /// A result's name and its point.
    pub(crate) fn label_of(&self, result: &Measurement) -> String {
        format!("{} {}", result.name, super::params::settings_text(&self.point_of(result))).trim_end().into()
    }

    /// What it stands for: a tuning's winners, or else every result.
    pub(crate) fn main_results(&self) -> &[Measurement] {
        match &self.best {
            _ if self.winners.len() > 1 => &self.winners,
            Some(best) => std::slice::from_ref(best),
            _ => &self.results,
        }
    }

    /// Reads a report that `--json` or [`Report::to_json`] wrote.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_json(&read_text(path.as_ref())?).map_err(|error| error.within(path.as_ref().display()))
    }

    /// Reads a report from its text.
    pub fn from_json(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            schema: u32,
            kind: Option<serde::de::IgnoredAny>,
        }
        let not_a_report = |(_, cause)| input!("this is not a hiptime report ({cause}); write one with --json");
        let Versioned { schema, kind } = parse_json(text).map_err(not_a_report)?;
        require!(
            schema == SCHEMA,
            "the report has schema {schema}, and this hiptime reads schema {SCHEMA}; upgrade hiptime"
        );
        let mut report: Report = parse_json(text).map_err(not_a_report)?;
        if kind.is_none() {
            report.fill_in_kind();
        }
        Ok(report)
    }

    fn fill_in_kind(&mut self) {
        self.kind = self.guess_kind();
        self.shards.iter_mut().for_each(Report::fill_in_kind);
    }

    /// For a report that was written before there were kinds.
    fn guess_kind(&self) -> ReportKind {
        const PARAMS_OF_FUZZ: [&str; 7] = ["op", "dtype", "elements", "shape", "order", "steps", "command"];
        let is_fuzzed = self.results.first().is_some_and(|first| first.params.keys().eq(PARAMS_OF_FUZZ));
        // The variants of one workload differ in their method or their cache.
        let has_two_workloads = matches!(&self.results[..], [a, b, ..] if (a.method, a.cache) == (b.method, b.cache));
        if self.tuning.is_some() {
            ReportKind::Tuning
        } else if !self.comparisons.is_empty() {
            if is_fuzzed { ReportKind::Fuzz } else { ReportKind::Comparison }
        } else if self.application.is_some() {
            ReportKind::Trace
        } else if self.sweep.is_some() {
            ReportKind::Suite
        } else if has_two_workloads && !is_fuzzed {
            ReportKind::Comparison
        } else {
            ReportKind::Measurements
        }
    }

    /// Writes the report as JSON. The file is written whole or not at all, and never replaces a journal or a store.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        crate::files::check_replaceable("the report", path.as_ref())?;
        crate::files::save(path.as_ref(), |file| writeln!(file, "{}", self.to_json()))
    }

    /// The report as indented JSON.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report has only text for keys and paths")
    }
}
