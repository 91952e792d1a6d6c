use crate::error::{Result, require};
use crate::results::{Method, Warning, WarningKind};
use crate::tensor::Tolerances;
use crate::timing::Options;

/// How to compare. Start from the default and set what differs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CompareOptions {
    /// How each pair is measured.
    pub options: Options,
    /// Whether a new one whose outputs differ from the old one's, or cannot be compared with them, is
    /// [wrong](crate::Status::Wrong). If not, a difference is the warning `outputs-differ`.
    pub check: bool,
    /// Whether every timed run is checked, on inputs that the candidate has never seen. It implies `check`, and takes a
    /// seed of its own, which the report gives.
    pub strict: bool,
    /// They come before the old program's own. A new program's never count.
    pub tolerances: Tolerances,
    /// Compilers at once. By default one for each core.
    pub jobs: Option<usize>,
}

impl CompareOptions {
    pub(super) fn is_checked(&self) -> bool {
        self.check || self.strict
    }

    pub(super) fn check_values(&self) -> Result<()> {
        require!(self.jobs != Some(0), "jobs is 0; allow at least one compiler");
        require!(
            self.options.method == Method::Auto && self.options.runs.is_none(),
            "a comparison samples by the method auto; leave out the method and the number of runs"
        );
        if self.strict {
            self.options.check_may_be_strict()?;
        }
        self.options.check()
    }
}

/// What becomes of a flaw when no check was asked for.
pub(super) fn outputs_differ(flaw: &str) -> Warning {
    Warning::new(
        WarningKind::OutputsDiffer,
        format!("{flaw}; the ratio may compare different work, and --check refuses that"),
    )
}
