//! Starts no compile whose code is already there, or on its way.

use crate::error::Result;
use crate::key::{Compile, Key};
use crate::study::compilers::{Compilers, Compiling};
use crate::workload::Program;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// Past this much, no more code is kept, and the cache is asked for it again.
const MOST_CODE_BYTES: usize = 512 << 20;

/// What the code of each module is made of, and whether that is source. `None` if not all of it is known.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct CodeKeys(Vec<(blake3::Hash, bool)>);

impl CodeKeys {
    pub fn of(program: &Program) -> Option<Self> {
        let modules = program.modules().into_iter().map(|(code, entries)| {
            let key: Key<Compile> = code.key_within_a_run(&Vec::from_iter(entries)).ok()??;
            Some((key.0, code.is_source()))
        });
        modules.collect::<Option<_>>().map(CodeKeys)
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
        let (started, sources, unknown_sources, code_bytes) = Default::default();
        Compiles { compilers, started, sources, unknown_sources, code_bytes }
    }

    pub fn start(&mut self, program: Arc<Program>, keys: Option<CodeKeys>) -> Result<Compiling> {
        let Some(keys) = keys else {
            self.unknown_sources += program.modules().keys().filter(|code| code.is_source()).count();
            return self.compilers.start(program);
        };
        if let Some(code) = self.started.get(&keys).filter(|code| !code.has_failed_by_chance()) {
            return Ok(code.clone());
        }
        self.sources.extend(keys.0.iter().filter(|(_, is_source)| *is_source).map(|(key, _)| *key));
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
