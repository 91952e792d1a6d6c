use crate::error::{Error, Result};
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// How far a run has come.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// What is going on, such as `measuring`.
    pub stage: &'static str,
    /// The part of the stage that is done, from 0 to 1.
    pub fraction: f64,
    /// Such as the best figure so far.
    pub detail: String,
}

type Listener = dyn Fn(&Progress) + Send + Sync;
type StopCondition = dyn Fn() -> bool + Send + Sync;

/// A way to follow a run and to stop it. Clones stop together.
#[derive(Clone, Default)]
pub struct Control {
    stopped: Arc<AtomicBool>,
    listener: Option<Arc<Listener>>,
    should_stop: Option<Arc<StopCondition>>,
}

impl Control {
    /// Calls `listener` between samples, never during one.
    pub fn on_progress(self, listener: impl Fn(&Progress) + Send + Sync + 'static) -> Self {
        Control { listener: Some(Arc::new(listener)), ..self }
    }

    /// Asks `question` between samples, and while waiting for a worker. A yes stops the run.
    pub fn stop_when(self, question: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Control { should_stop: Some(Arc::new(question)), ..self }
    }

    /// Stops the run from any thread. A sweep or a race returns what it has; the rest, [`Error::Interrupted`].
    pub fn stop(&self) {
        self.stopped.store(true, Ordering::Relaxed);
    }

    /// Whether the run was stopped.
    pub fn is_stopped(&self) -> bool {
        if self.should_stop.as_ref().is_some_and(|should_stop| should_stop()) {
            self.stop();
        }
        self.stopped.load(Ordering::Relaxed)
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.is_stopped() { Err(Error::Interrupted) } else { Ok(()) }
    }

    pub(crate) fn report(&self, stage: &'static str, fraction: f64, detail: impl FnOnce() -> String) {
        if let Some(listener) = &self.listener {
            listener(&Progress { stage, fraction: fraction.clamp(0.0, 1.0), detail: detail() });
        }
    }

    /// For a part of a run that reports its own progress.
    pub(crate) fn silent(&self) -> Self {
        Control { listener: None, ..self.clone() }
    }
}

impl fmt::Debug for Control {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Control").field("stopped", &self.stopped).finish_non_exhaustive()
    }
}
