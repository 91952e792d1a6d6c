//! The devices of a tuning run, each with a worker that lives as long as the run.

use super::device_worker::{DeviceWorker, Shared};
use crate::error::{Error, Result, require};
use crate::isolate::{Description, Runner};
use crate::results::Device;
use crate::study::compilers::POLL_INTERVAL;
use crate::timing::Control;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;

type DeviceTask = Box<dyn FnOnce(&mut DeviceWorker) + Send>;

struct DeviceThread {
    queue: Sender<DeviceTask>,
    handle: JoinHandle<()>,
}

enum Workers<'a> {
    /// One device works on the caller's thread, as closures must.
    Here(Box<DeviceWorker<'a>>),
    Threads(Vec<DeviceThread>),
}

pub(super) struct Devices<'a> {
    workers: Workers<'a>,
    control: Control,
    /// Of the first; the others are alike.
    pub description: Description,
    /// Whether they are really one, so that only one may work at a time.
    take_turns: bool,
}

/// The answer to a task that a device was given.
pub(super) struct Pending<T> {
    device: usize,
    /// The task, if it starts only when it is waited for.
    deferred: Option<DeviceTask>,
    answer: Receiver<Result<T>>,
}

impl<'a> Devices<'a> {
    pub fn one(runner: Runner<'a>, shared: &Arc<Shared>) -> Self {
        let description = runner.device.clone();
        let control = shared.options.control.clone();
        Devices {
            workers: Workers::Here(Box::new(DeviceWorker::new(runner, shared.clone()))),
            control,
            description,
            take_turns: true,
        }
    }

    pub fn several(devices: &[Device], shared: &Arc<Shared>) -> Result<Self> {
        let mut threads = Vec::new();
        let mut opening = Vec::new();
        for &device in devices {
            let (reply, answer) = channel();
            threads.push(spawn(device, shared.clone(), reply)?);
            opening.push(answer);
        }
        let control = shared.options.control.clone();
        let opened = opening.iter().map(|answer| receive(answer, &control)).collect::<Result<Vec<_>>>()?;
        let first = &opened[0].info;
        for Description { info: other, .. } in &opened {
            require!(
                first.is_same_model(other),
                "the devices are different models, whose winners may differ: [{first}] and [{other}]; tune on each by itself"
            );
        }
        let distinct: std::collections::HashSet<_> = opened.iter().map(|device| device.info.device()).collect();
        let take_turns = distinct.len() < opened.len() || opened[0].capabilities.uses_host_cores;
        Ok(Devices { workers: Workers::Threads(threads), control, description: opened[0].clone(), take_turns })
    }

    pub fn count(&self) -> usize {
        if let Workers::Threads(threads) = &self.workers { threads.len() } else { 1 }
    }

    /// Whether kernels run in this process.
    pub fn is_local(&self) -> bool {
        matches!(&self.workers, Workers::Here(worker) if worker.runner.is_local())
    }

    /// A device does its tasks in the order in which they are given.
    pub fn start<T: Send + 'static>(
        &mut self,
        device: usize,
        work: impl FnOnce(&mut DeviceWorker) -> Result<T> + Send + 'static,
    ) -> Pending<T> {
        let (reply, answer) = channel();
        let task: DeviceTask = Box::new(move |worker| drop(reply.send(work(worker))));
        let mut pending = Pending { device, deferred: Some(task), answer };
        if !self.take_turns {
            self.dispatch(&mut pending);
        }
        pending
    }

    fn dispatch<T>(&mut self, pending: &mut Pending<T>) {
        let Some(task) = pending.deferred.take() else { return };
        match &mut self.workers {
            Workers::Here(worker) => task(worker),
            Workers::Threads(threads) => drop(threads[pending.device].queue.send(task)),
        }
    }

    pub fn wait<T>(&mut self, mut pending: Pending<T>) -> Result<T> {
        self.dispatch(&mut pending);
        receive(&pending.answer, &self.control)
    }

    pub fn run<T: Send + 'static>(
        &mut self,
        device: usize,
        work: impl FnOnce(&mut DeviceWorker) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let pending = self.start(device, work);
        self.wait(pending)
    }
}

/// `opened` is sent the answer to opening the device.
fn spawn(device: Device, shared: Arc<Shared>, opened: Sender<Result<Description>>) -> Result<DeviceThread> {
    let (queue, tasks) = channel::<DeviceTask>();
    let serve = move || match Runner::open(&device.into(), false, &shared.options) {
        Ok(runner) => {
            drop(opened.send(Ok(runner.device.clone())));
            let mut worker = DeviceWorker::new(runner, shared);
            for task in tasks {
                task(&mut worker);
            }
        }
        Err(error) => drop(opened.send(Err(error))),
    };
    let spawned = std::thread::Builder::new().spawn(serve);
    let handle = spawned.map_err(|error| Error::Machine(format!("cannot start a thread for {device}: {error}")))?;
    Ok(DeviceThread { queue, handle })
}

/// A task that is stopped still answers with what it has. Meanwhile this keeps asking whether to stop, since an
/// interpreter may see Ctrl-C only on this thread.
fn receive<T>(answer: &Receiver<Result<T>>, control: &Control) -> Result<T> {
    loop {
        match answer.recv_timeout(POLL_INTERVAL) {
            Ok(answer) => return answer,
            Err(RecvTimeoutError::Timeout) => drop(control.check()),
            Err(RecvTimeoutError::Disconnected) => {
                return Err(Error::Unavailable("a device's thread has ended".into()));
            }
        }
    }
}

impl Drop for Devices<'_> {
    fn drop(&mut self) {
        if let Workers::Threads(threads) = &mut self.workers {
            // Every queue is closed before any thread is waited for, so that they end side by side.
            let mut handles = Vec::new();
            for DeviceThread { queue, handle } in threads.drain(..) {
                drop(queue);
                handles.push(handle);
            }
            for handle in handles {
                drop(handle.join());
            }
        }
    }
}
