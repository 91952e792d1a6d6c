//! The prelude as a precompiled header. Reading the prelude is most of a small compile, and the code is the same either way.

use super::cache;
use super::compiler::{Compiler, Unit};
use super::dependencies::Dependency;
use super::failure::Failure;
use super::library::file_in_memory;
use super::prelude::PRELUDE;
use crate::error::Error;
use crate::key::{Compile, Key, KeyBuilder};
use crate::lock;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use std::collections::BTreeSet;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

/// Each takes up to 25 MB of memory.
const MOST_OPEN: usize = 4;

/// What has clang write one in place of code. Its inputs are temporary files, so it must hold them itself.
pub(super) const CLANG_MAKES_ONE: [&str; 4] = ["-Xclang", "-emit-pch", "-Xclang", "-fmodules-embed-all-files"];

/// The output of one run of a compiler.
pub(super) struct Made {
    pub bytes: Vec<u8>,
    pub files_read: BTreeSet<PathBuf>,
}

pub(super) struct Precompiled {
    file: File,
    dependencies: Vec<Dependency>,
}

/// How far one compiler has come with one set of options.
#[derive(Clone, Serialize, Deserialize)]
enum Stage<T> {
    /// Making one costs more than it saves a single compile, so that is left to the second.
    CompiledOnce,
    Impossible,
    Ready(T),
}

type Stored = Stage<(ByteBuf, Vec<Dependency>)>;
type Open = Stage<Arc<Precompiled>>;

/// The latest comes last.
static OPEN: Mutex<Vec<(Key<Compile>, Open)>> = Mutex::new(Vec::new());

impl Precompiled {
    /// It serves this process and its compilers.
    pub fn path(&self) -> String {
        format!("/proc/{}/fd/{}", std::process::id(), self.file.as_raw_fd())
    }

    /// hiptime holds it against its dependencies itself, since clang would look for the temporary ones.
    pub fn clang_options(&self) -> [String; 6] {
        ["-Xclang", "-include-pch", "-Xclang", &self.path(), "-Xclang", "-fno-validate-pch"].map(String::from)
    }

    /// A compile that uses it does not list these.
    pub fn files_read(&self) -> impl Iterator<Item = PathBuf> {
        self.dependencies.iter().map(|dependency| dependency.path().to_owned())
    }

    /// It was made without the user's folders, in which a plain compile would look first.
    fn has_a_file_in(&self, folder: &Path) -> bool {
        let is_there = |path: PathBuf| {
            let parts = Vec::from_iter(&path);
            (1..parts.len()).rev().take(3).any(|start| folder.join(PathBuf::from_iter(&parts[start..])).is_file())
        };
        self.files_read().any(is_there)
    }
}

/// Gives what `compile` gives with no precompiled header, and sooner where it can.
///
/// `variant` is whatever else changes how the prelude is read, besides the compiler and the unit's flags.
pub(super) fn compile_quickly<T>(
    compiler: &dyn Compiler,
    unit: &Unit,
    variant: impl Serialize,
    make: impl FnOnce() -> Result<Made, Failure>,
    compile: impl Fn(Option<&Precompiled>) -> Result<T, Failure>,
) -> Result<T, Failure> {
    if unit.is_reducing {
        return compile(None);
    }
    let mut key = KeyBuilder::new();
    compiler.identify(key.add(("precompiled", env!("CARGO_PKG_VERSION"), PRELUDE)));
    let key = key.add((&unit.code.flags, &unit.code.amd_flags, variant)).finish();

    let stage = match find(key) {
        None => {
            let compiled = compile(None);
            // Another process may have come further meanwhile.
            if find(key).is_none() {
                keep(key, Stage::CompiledOnce);
            }
            return compiled;
        }
        Some(Stage::CompiledOnce) => make_one(make).and_then(|made| keep(key, made)),
        known => known,
    };
    if let Some(Stage::Ready(precompiled)) = stage
        && !unit.sources.folders.iter().any(|folder| precompiled.has_a_file_in(folder))
        && let Ok(compiled) = compile(Some(&precompiled))
    {
        return Ok(compiled);
    }
    // Only a plain compile may reject a source.
    compile(None)
}

/// `None` if another try may do better.
fn make_one(make: impl FnOnce() -> Result<Made, Failure>) -> Option<Stored> {
    let began = SystemTime::now();
    match make() {
        Ok(Made { bytes, files_read }) => {
            // Temporary files are gone by now.
            let lasting = files_read.iter().filter(|path| path.exists());
            let dependencies = lasting.map(|path| Dependency::new(path, began)).collect::<Option<_>>()?;
            Some(Stage::Ready((bytes.into(), dependencies)))
        }
        Err(Failure::Other(Error::Machine(_))) => None,
        Err(_) => Some(Stage::Impossible),
    }
}

fn find(key: Key<Compile>) -> Option<Open> {
    let is_final = |stage: &Open| match stage {
        Stage::CompiledOnce => false,
        Stage::Impossible => true,
        Stage::Ready(precompiled) => precompiled.dependencies.iter().all(Dependency::is_unchanged),
    };
    let in_memory = lock(&OPEN).iter().find(|(own, _)| *own == key).map(|(_, stage)| stage.clone());
    if in_memory.as_ref().is_some_and(is_final) {
        return in_memory;
    }
    let in_cache = cache::PRELUDES.get(key).and_then(|bytes| open(key, rmp_serde::from_slice(&bytes).ok()?));
    in_cache.or(in_memory).map(|stage| if is_final(&stage) { stage } else { Stage::CompiledOnce })
}

fn keep(key: Key<Compile>, stored: Stored) -> Option<Open> {
    cache::PRELUDES.put(key, &rmp_serde::to_vec(&stored).ok()?);
    open(key, stored)
}

fn open(key: Key<Compile>, stored: Stored) -> Option<Open> {
    let stage = match stored {
        Stage::CompiledOnce => Stage::CompiledOnce,
        Stage::Impossible => Stage::Impossible,
        Stage::Ready((bytes, dependencies)) => {
            Stage::Ready(Arc::new(Precompiled { file: file_in_memory(&bytes).ok()?, dependencies }))
        }
    };
    let mut all = lock(&OPEN);
    all.retain(|(own, _)| *own != key);
    if all.len() == MOST_OPEN {
        all.remove(0);
    }
    all.push((key, stage.clone()));
    Some(stage)
}
