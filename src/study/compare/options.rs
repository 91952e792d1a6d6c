use crate::error::{Result, require};
use crate::results::Method;
use crate::tensor::Tolerances;
use crate::timing::Options;
use crate::workload::Rewrite;

/// How to compare. Start from the default and set what differs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CompareOptions {
    /// How each pair is measured.
    pub options: Options,
    /// A new one whose outputs differ from the old one's is always [wrong](crate::Status::Wrong). With this, so is one
    /// that lacks an output of the old one.
    pub check: bool,
    /// Leaves the outputs unchecked, for workloads that are meant to differ in them.
    pub no_check: bool,
    /// Whether every timed run is checked, on inputs that the candidate has never seen. It implies `check`, and takes a
    /// seed of its own, which the report gives.
    pub strict: bool,
    /// They come before the old program's own. A new program's never count.
    pub tolerances: Tolerances,
    /// Compilers at once. By default one for each core.
    pub jobs: Option<usize>,
    /// For the new ones of [`compare_files`](crate::compare_files) that are source or code objects.
    pub rewrite: Rewrite,
}

impl CompareOptions {
    /// Whether a check was asked for, so that it is a flaw if there is nothing to compare.
    pub(super) fn must_check(&self) -> bool {
        self.check || self.strict
    }

    pub(super) fn check_values(&self) -> Result<()> {
        require!(self.jobs != Some(0), "jobs is 0; allow at least one compiler");
        require!(
            self.options.method == Method::Auto && self.options.runs.is_none(),
            "a comparison samples by the method auto; leave out the method and the number of runs"
        );
        require!(
            !self.no_check || !(self.must_check() || self.tolerances.are_given()),
            "checking is both off and asked for; leave out one of them"
        );
        if self.strict {
            self.options.check_may_be_strict()?;
        }
        self.options.check()
    }
}
