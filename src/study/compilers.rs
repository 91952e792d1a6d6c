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

type Job = (Arc<Program>, Sender<Result<Vec<Built>>>);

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
            arrival.arrived = match arrival.answer.recv_timeout(POLL_INTERVAL) {
                Err(RecvTimeoutError::Disconnected) => return Err(Error::Interrupted),
                answer => answer.ok().map(|code| code.map(Arc::new)),
            };
        }
    }

    /// Whether it is known to have failed in a way that another try may not.
    pub fn has_failed_by_chance(&self) -> bool {
        self.0
            .try_lock()
            .is_ok_and(|arrival| matches!(&arrival.arrived, Some(Err(error)) if error.blame() == Blame::Machine))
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
            let thread = std::thread::Builder::new().spawn(move || setup.serve());
            self.threads
                .push(thread.map_err(|error| Error::Machine(format!("cannot start a compiler's thread: {error}")))?);
        }
        let (reply, answer) = channel();
        if let Some(queue) = &self.queue {
            drop(queue.send((program, reply)));
        }
        Ok(Compiling(Arc::new(Mutex::new(Arrival { answer, arrived: None }))))
    }
}

impl Setup {
    fn serve(&self) {
        let (mut worker, next_job) = (None, || lock(&self.jobs).recv());
        while let Ok((program, reply)) = next_job() {
            drop(reply.send(match self.compile(&mut worker, &program) {
                Err(Error::Machine(_)) => self.compile(&mut worker, &program),
                compiled => compiled,
            }));
        }
    }

    /// The worker is started when it is first needed, and again after a crash.
    fn compile(&self, worker: &mut Option<Remote>, program: &Arc<Program>) -> Result<Vec<Built>> {
        self.options.control.check()?;
        if self.in_process {
            return program.compile(&self.toolchain);
        }
        let alive = worker.take().filter(Remote::is_alive).map_or_else(|| Remote::start(&self.options), Ok)?;
        worker.insert(alive).compile(program.clone(), &self.toolchain, &self.options)
    }
}

impl Drop for Compilers {
    fn drop(&mut self) {
        self.setup.options.control.stop();
        self.queue = None;
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}
