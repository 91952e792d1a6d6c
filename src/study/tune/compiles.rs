//! Starts no compile whose code is already there, or on its way.

use crate::error::Result;
use crate::key::{Compile, Key};
use crate::study::compilers::{Compilers, Compiling};
use crate::workload::Program;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// Past this much, no more code is kept, and the cache is asked for it again.
const MOST_CODE_BYTES: usize = 512 << 20;

/// What the code of one module is made of.
#[derive(Clone, PartialEq, Eq, Hash)]
struct ModuleKey {
    hash: blake3::Hash,
    is_source: bool,
}

/// What the code of each of a program's modules is made of.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct CodeKeys(Vec<ModuleKey>);

impl CodeKeys {
    /// `None` if not all of it is known.
    pub fn of(program: &Program) -> Option<Self> {
        let mut modules = Vec::new();
        for (code, entries) in program.modules() {
            let key: Key<Compile> = code.key_within_a_run(&Vec::from_iter(entries)).ok().flatten()?;
            modules.push(ModuleKey { hash: key.0, is_source: code.is_source() });
        }
        Some(CodeKeys(modules))
    }
}

pub(super) struct Compiles {
    pub compilers: Compilers,
    started: HashMap<CodeKeys, Compiling>,
    sources: HashSet<blake3::Hash>,
    unknown_sources: usize,
    code_bytes: usize,
}

impl Compiles {
    pub fn new(compilers: Compilers) -> Self {
        Compiles { compilers, started: HashMap::new(), sources: HashSet::new(), unknown_sources: 0, code_bytes: 0 }
    }

    pub fn start(&mut self, program: Arc<Program>, keys: Option<CodeKeys>) -> Result<Compiling> {
        let Some(keys) = keys else {
            self.unknown_sources += program.modules().keys().filter(|code| code.is_source()).count();
            return self.compilers.start(program);
        };
        if let Some(code) = self.started.get(&keys).filter(|code| !code.has_failed_by_chance()) {
            return Ok(code.clone());
        }
        self.sources.extend(keys.0.iter().filter(|module| module.is_source).map(|module| module.hash));
        let code = self.compilers.start(program)?;
        if self.code_bytes <= MOST_CODE_BYTES {
            self.started.insert(keys, code.clone());
        }
        Ok(code)
    }

    /// Whether there is room to keep so much more code for the race.
    pub fn may_keep(&mut self, bytes: usize) -> bool {
        self.code_bytes += bytes;
        self.code_bytes <= MOST_CODE_BYTES
    }

    /// The distinct sources that were asked for, whether or not the cache had them.
    pub fn count(&self) -> u64 {
        (self.sources.len() + self.unknown_sources) as u64
    }
}
