use serde::{Deserialize, Serialize};

/// What a [`Report`](crate::Report) is of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ReportKind {
    /// One workload, by one method or by several.
    #[default]
    Measurements,
    /// Several programs, or one at several points.
    Suite,
    /// New workloads or reports against an old one.
    Comparison,
    /// Ops on random layouts.
    Fuzz,
    /// A search and its race.
    Tuning,
    /// An application's kernels.
    Trace,
}
