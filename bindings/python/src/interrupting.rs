//! Long work that Ctrl-C can stop.

use crate::errors::OrRaise;
use hiptime::binding::keywords::json_in_keywords;
use hiptime::{Control, Report};
use pyo3::prelude::*;
use std::time::{Duration, Instant};

const SIGNAL_CHECK_INTERVAL: Duration = Duration::from_millis(50);
/// How long a stopped run has to end its worker and write its journal.
const GRACE: Duration = Duration::from_secs(2);
/// As much as a main thread has.
const STACK_BYTES: usize = 8 << 20;

/// Runs `work` on a thread of its own while this one looks for Ctrl-C.
///
/// Launches that this process has queued cannot be taken back, so work that does not stop in time is left to end by
/// itself. It keeps `tensors`, the owners of the memory that it uses, until then.
pub fn interruptibly(
    tensors: Bound<PyAny>,
    control: Control,
    work: impl FnOnce() -> hiptime::Result<Report> + Send + 'static,
) -> PyResult<String> {
    interruptibly_serving(tensors, control, work, || Ok(()))
}

/// The same, and calls `serve` whenever this thread is woken. An exception from that stops the work, as Ctrl-C does.
pub fn interruptibly_serving(
    tensors: Bound<PyAny>,
    control: Control,
    work: impl FnOnce() -> hiptime::Result<Report> + Send + 'static,
    serve: impl FnMut() -> PyResult<()>,
) -> PyResult<String> {
    Ok(json_in_keywords(wait_for(tensors, control, work, serve)?))
}

/// The same for work that gives anything.
pub fn wait_for<T: Send + 'static>(
    tensors: Bound<PyAny>,
    control: Control,
    work: impl FnOnce() -> hiptime::Result<T> + Send + 'static,
    mut serve: impl FnMut() -> PyResult<()>,
) -> PyResult<T> {
    let py = tensors.py();
    let kept = tensors.clone().unbind();
    let waiting = std::thread::current();
    let (sender, receiver) = std::sync::mpsc::channel();
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        drop(sender.send((work(), kept)));
        waiting.unpark();
    })?;
    let mut stopped: Option<(PyErr, Instant)> = None;
    loop {
        py.detach(|| std::thread::park_timeout(SIGNAL_CHECK_INTERVAL));
        let has_ended = thread.is_finished();
        let answer = receiver.try_recv().ok();
        if let Some((raised, _)) = stopped.take_if(|(_, at)| has_ended || answer.is_some() || at.elapsed() > GRACE) {
            return Err(raised);
        }
        if let Some((outcome, _)) = answer {
            return outcome.or_raise();
        }
        if has_ended {
            std::panic::resume_unwind(thread.join().expect_err("a thread that sent no answer has panicked"));
        }
        if let Err(raised) = py.check_signals().and_then(|()| serve()) {
            control.stop();
            stopped.get_or_insert((raised, Instant::now()));
        }
    }
}
