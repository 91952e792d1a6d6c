use serde::{Deserialize, Serialize};
use std::fmt;

/// A reason to doubt a figure.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Warning {
    /// A stable name, such as `noisy`. docs/reference/warnings.md lists them.
    pub code: String,
    /// What was seen, and what to do.
    pub message: String,
}

/// Every warning that hiptime gives. Its code is its name in kebab case.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum WarningKind {
    AboveBandwidth,
    ApplicationFailed,
    BelowResolution,
    BudgetSpent,
    BusyGpu,
    ChecksNothing,
    ClocksFell,
    Contradicted,
    CutFromPool,
    DataDependent,
    DifferentDevices,
    DifferentInputs,
    DifferentMethods,
    DifferentParams,
    Drifting,
    HeadersSkipped,
    HostBound,
    HostMemory,
    Incomplete,
    Interrupted,
    LaunchOnly,
    LeftOut,
    MachineFailed,
    NoAccesses,
    NoPeaks,
    NoReference,
    Noisy,
    NoisyRuns,
    NotAlike,
    NotCaptured,
    NotFinite,
    NotMeasured,
    NotRedrawn,
    NotSaved,
    OneRange,
    OutputCleared,
    PartialWave,
    PrecisionNotReached,
    Scratch,
    SmallGrid,
    Spills,
    StillFailing,
    StrayLoad,
    Unchecked,
    Ungated,
    Unpaired,
    Untrusted,
    Unwritten,
    WentIdle,
}

impl Warning {
    #[doc(hidden)]
    pub fn new(kind: WarningKind, message: impl Into<String>) -> Self {
        Warning { code: kind.to_string(), message: message.into() }
    }

    /// Puts `context` ahead of the message.
    #[doc(hidden)]
    pub fn within(self, context: impl fmt::Display) -> Self {
        Warning { message: format!("{context}: {}", self.message), ..self }
    }

    #[doc(hidden)]
    pub fn is(&self, kind: WarningKind) -> bool {
        self.code == kind.to_string()
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}: {}", self.code, self.message)
    }
}
