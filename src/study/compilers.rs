//! Compiles candidates ahead of the devices, each job in a worker process of its own.

use crate::code::{Built, Toolchain};
use crate::error::{Blame, Error, Result};
use crate::isolate::Remote;
use crate::lock;
use crate::timing::{Control, Options};
use crate::workload::Program;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

/// How often a wait asks whether to stop.
pub(super) const POLL_INTERVAL: Duration = Duration::from_millis(20);

struct Job {
    program: Arc<Program>,
    reply: Sender<Result<Vec<Built>>>,
}

/// Code that is on its way. Its clones get the same.
#[derive(Clone)]
pub(super) struct Compiling(Arc<Mutex<Arrival>>);

struct Arrival {
    answer: Receiver<Result<Vec<Built>>>,
    arrived: Option<Result<Arc<Vec<Built>>>>,
}

impl Compiling {
    pub fn wait(&self, control: &Control) -> Result<Arc<Vec<Built>>> {
        loop {
            let arrival = &mut *lock(&self.0);
            if let Some(code) = &arrival.arrived {
                return code.as_ref().map(Arc::clone).map_err(Error::duplicate);
            }
            control.check()?;
            match arrival.answer.recv_timeout(POLL_INTERVAL) {
                Ok(code) => arrival.arrived = Some(code.map(Arc::new)),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Err(Error::Interrupted),
            }
        }
    }

    /// Whether it is known to have failed in a way that another try may not.
    pub fn has_failed_by_chance(&self) -> bool {
        let Ok(arrival) = self.0.try_lock() else { return false };
        matches!(&arrival.arrived, Some(Err(error)) if error.blame() == Blame::Machine)
    }
}

#[derive(Clone)]
struct Setup {
    toolchain: Toolchain,
    options: Options,
    /// Trusted programs need no worker, here either.
    in_process: bool,
    jobs: Arc<Mutex<Receiver<Job>>>,
}

pub(super) struct Compilers {
    setup: Setup,
    /// `None` only while it is dropped.
    queue: Option<Sender<Job>>,
    most: usize,
    threads: Vec<JoinHandle<()>>,
}

impl Compilers {
    /// By default there is one for each core. Dropping it stops `options.control`.
    pub fn new(jobs: Option<usize>, in_process: bool, toolchain: Toolchain, options: Options) -> Self {
        let most = jobs.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        let (queue, jobs) = channel();
        let setup = Setup { toolchain, options, in_process, jobs: Arc::new(Mutex::new(jobs)) };
        Compilers { setup, queue: Some(queue), most, threads: Vec::new() }
    }

    pub fn jobs(&self) -> usize {
        self.most
    }

    pub fn start(&mut self, program: Arc<Program>) -> Result<Compiling> {
        if self.threads.len() < self.most {
            let setup = self.setup.clone();
            let spawned = std::thread::Builder::new().spawn(move || setup.serve());
            let thread =
                spawned.map_err(|error| Error::Machine(format!("cannot start a compiler's thread: {error}")))?;
            self.threads.push(thread);
        }
        let (reply, answer) = channel();
        if let Some(queue) = &self.queue {
            drop(queue.send(Job { program, reply }));
        }
        Ok(Compiling(Arc::new(Mutex::new(Arrival { answer, arrived: None }))))
    }
}

impl Setup {
    fn serve(&self) {
        let mut worker = None;
        while let Some(Job { program, reply }) = self.next_job() {
            let mut compiled = self.compile(&mut worker, &program);
            if matches!(compiled, Err(Error::Machine(_))) {
                compiled = self.compile(&mut worker, &program);
            }
            drop(reply.send(compiled));
        }
        if let Some(worker) = worker {
            worker.release(&self.options);
        }
    }

    /// The lock is released before the job is begun, so that the other threads can take theirs.
    fn next_job(&self) -> Option<Job> {
        lock(&self.jobs).recv().ok()
    }

    /// The worker is started when it is first needed, and again after a crash.
    fn compile(&self, worker: &mut Option<Remote>, program: &Arc<Program>) -> Result<Vec<Built>> {
        self.options.control.check()?;
        if self.in_process {
            return program.compile(&self.toolchain);
        }
        let alive = match worker.take().filter(Remote::is_alive) {
            Some(alive) => alive,
            None => Remote::for_compiling(&self.options)?,
        };
        worker.insert(alive).compile(program, &self.toolchain, &self.options)
    }
}

impl Drop for Compilers {
    fn drop(&mut self) {
        self.setup.options.control.stop();
        self.queue = None;
        for thread in self.threads.drain(..) {
            drop(thread.join());
        }
    }
}
