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

type Task = Box<dyn FnOnce(&mut DeviceWorker) + Send>;
type DeviceThread = (Sender<Task>, JoinHandle<()>);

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
    deferred: Option<Task>,
    answer: Receiver<Result<T>>,
}

impl<'a> Devices<'a> {
    pub fn one(runner: Runner<'a>, shared: &Arc<Shared>) -> Self {
        let (description, control) = (runner.device.clone(), shared.options.control.clone());
        Devices {
            workers: Workers::Here(Box::new(DeviceWorker::new(runner, shared.clone()))),
            control,
            description,
            take_turns: true,
        }
    }

    pub fn several(devices: &[Device], shared: &Arc<Shared>) -> Result<Self> {
        let (threads, opening): (Vec<_>, Vec<_>) = devices
            .iter()
            .map(|&device| spawn(device, shared.clone()))
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .unzip();
        let control = shared.options.control.clone();
        let opened = opening.iter().map(|answer| receive(answer, &control)).collect::<Result<Vec<_>>>()?;
        for other in &opened {
            let (first, other) = (&opened[0].info, &other.info);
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
        let mut pending =
            Pending { device, deferred: Some(Box::new(move |worker| drop(reply.send(work(worker))))), answer };
        if !self.take_turns {
            self.dispatch(&mut pending);
        }
        pending
    }

    fn dispatch<T>(&mut self, pending: &mut Pending<T>) {
        match (&mut self.workers, pending.deferred.take()) {
            (Workers::Here(worker), Some(task)) => task(worker),
            (Workers::Threads(threads), Some(task)) => drop(threads[pending.device].0.send(task)),
            (_, None) => {}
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

/// Also gives the answer to opening the device.
fn spawn(device: Device, shared: Arc<Shared>) -> Result<(DeviceThread, Receiver<Result<Description>>)> {
    let ((queue, tasks), (opened, opening)) = (channel::<Task>(), channel());
    let serve = move || match Runner::open(&device.into(), false, &shared.options) {
        Ok(runner) => {
            drop(opened.send(Ok(runner.device.clone())));
            let mut worker = DeviceWorker::new(runner, shared);
            tasks.into_iter().for_each(|task| task(&mut worker));
        }
        Err(error) => drop(opened.send(Err(error))),
    };
    let thread = std::thread::Builder::new().spawn(serve);
    Ok((
        (queue, thread.map_err(|error| Error::Machine(format!("cannot start a thread for {device}: {error}")))?),
        opening,
    ))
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
            let (queues, handles): (Vec<_>, Vec<_>) = threads.drain(..).unzip();
            drop(queues);
            handles.into_iter().for_each(|handle| drop(handle.join()));
        }
    }
}
