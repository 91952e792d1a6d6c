//! Compiles a sweep's code once, however many points have it.

use crate::code::{Built, Code};
use crate::error::Result;
use crate::isolate::Runner;
use crate::study::compilers::{Compilers, Compiling};
use crate::timing::{Control, Options};
use crate::workload::Program;
use indexmap::IndexMap;
use std::sync::Arc;

/// Older code is found in the cache folder.
const MOST_KEPT: usize = 64;

type Modules = Vec<(Code, Vec<Option<String>>)>;

pub(super) struct CompiledCode {
    compilers: Compilers,
    /// Failures too.
    kept: IndexMap<Modules, Compiling>,
}

impl CompiledCode {
    pub fn new(runner: &Runner) -> Self {
        let options = Options { control: Control::default(), ..runner.options.clone() };
        let compilers = Compilers::new(Some(1), runner.is_local(), runner.device.toolchain.clone(), options);
        CompiledCode { compilers, kept: IndexMap::new() }
    }

    /// `None` for a program of ops.
    pub fn of(&mut self, program: &Arc<Program>, control: &Control) -> Result<Option<Arc<Vec<Built>>>> {
        let owned = |(code, entries): (&Code, indexmap::IndexSet<_>)| (code.clone(), Vec::from_iter(entries));
        let modules = Modules::from_iter(program.modules().into_iter().map(owned));
        if modules.is_empty() {
            return Ok(None);
        }
        let code = match self.kept.shift_remove(&modules) {
            Some(kept) if !kept.has_failed_by_chance() => kept,
            _ => self.compilers.start(program.clone())?,
        };
        if self.kept.len() == MOST_KEPT {
            self.kept.shift_remove_index(0);
        }
        self.kept.entry(modules).or_insert(code).wait(control).map(Some)
    }
}
