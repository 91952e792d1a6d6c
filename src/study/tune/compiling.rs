//! Compiles candidates in parallel, into the disk cache that the device's process then loads from.

use super::field::Field;
use crate::code::Toolchain;
use crate::error::{Error, Result};
use crate::isolate::Remote;
use crate::timing::Options;
use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};

pub(super) struct Compilers {
    /// A worker for each job, started when it is first needed and again after a crash.
    workers: Vec<Option<Remote>>,
    /// Trusted programs need no worker, here either.
    in_process: bool,
    toolchain: Toolchain,
}

impl Compilers {
    pub fn new(jobs: usize, in_process: bool, toolchain: Toolchain) -> Self {
        Compilers { workers: (0..jobs).map(|_| None).collect(), in_process, toolchain }
    }

    /// Gives the error of each candidate that has one. It stops early when `is_late`.
    pub fn compile(
        &mut self,
        field: &Field,
        candidates: &[usize],
        options: &Options,
        is_late: &(dyn Fn() -> bool + Sync),
    ) -> HashMap<usize, Error> {
        let (next, toolchain, in_process) = (AtomicUsize::new(0), &self.toolchain, self.in_process);
        let compile_one = |worker: &mut Option<Remote>, candidate| -> Result<()> {
            options.control.check()?;
            let Some(program) =
                field.program(candidate).transpose()?.filter(|program| program.calls().next().is_some())
            else {
                return Ok(());
            };
            if in_process {
                return program.compile(toolchain);
            }
            let alive = worker.take().filter(Remote::is_alive);
            worker.insert(alive.map_or_else(|| Remote::start(options), Ok)?).compile(program, toolchain, options)
        };
        let job = |worker: &mut Option<Remote>| {
            let mine =
                std::iter::from_fn(|| candidates.get(next.fetch_add(1, Ordering::Relaxed)).filter(|_| !is_late()));
            mine.filter_map(|&candidate| Some((candidate, compile_one(worker, candidate).err()?))).collect::<Vec<_>>()
        };
        std::thread::scope(|scope| {
            let threads: Vec<_> =
                self.workers.iter_mut().take(candidates.len()).map(|worker| scope.spawn(|| job(worker))).collect();
            super::run::join_all(threads, &options.control).into_iter().flatten().collect()
        })
    }
}
