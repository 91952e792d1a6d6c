use crate::error::{Result, require};
use crate::results::Method;
use crate::study::check::Depth;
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
    pub(super) fn depth(&self) -> Depth {
        match (self.strict, self.check) {
            (true, _) => Depth::Strict,
            (_, true) => Depth::Checked,
            _ => Depth::Advisory,
        }
    }

    pub(super) fn check_values(&self) -> Result<()> {
        require!(self.jobs != Some(0), "jobs is 0; allow at least one compiler");
        require!(
            self.options.method == Method::Auto && self.options.runs.is_none(),
            "a comparison samples by the method auto; leave out the method and the number of runs"
        );
        self.options.check()
    }
}
