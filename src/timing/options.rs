use crate::error::{Error, Result, require};
use crate::results::{Cache, Method, Settings};
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// How to measure. Start from the default and set what differs.
///
/// ```
/// let mut options = hiptime::Options::default();
/// options.cold = true;
/// options.precision = 0.5;
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// How to time.
    pub method: Method,
    /// The runs of a fixed method. With [`Method::Auto`] it selects the plain loop. `None` is 100 runs, or as many as
    /// fit in `max_time`.
    pub runs: Option<u64>,
    /// `auto` stops when the 95% interval is within this many percent of the figure. 1 by default.
    pub precision: f64,
    /// Or when it has spent this long. 2 seconds by default.
    pub max_time: Duration,
    /// Whether inputs come from memory, and not from a cache.
    pub cold: bool,
    /// Buffer i is filled from `seed + i`. It also decides shuffled orders.
    pub seed: u64,
    /// For one launch that does not end, in a worker process. 60 seconds by default.
    pub timeout: Duration,
    /// For compiling and preparing one program, in a worker process. 300 seconds by default.
    pub compile_timeout: Duration,
    /// A folder to save each buffer in, as the last launch left it.
    pub dump: Option<PathBuf>,
    /// The command that starts a worker, to which `worker` is appended. If empty: `HIPTIME_WORKER`, else `hiptime` on
    /// the `PATH`.
    pub worker: Vec<PathBuf>,
    /// Reports progress, and stops a run.
    pub control: Control,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            method: Method::Auto,
            runs: None,
            precision: 1.0,
            max_time: Duration::from_secs(2),
            cold: false,
            seed: 0,
            timeout: Duration::from_secs(60),
            compile_timeout: Duration::from_secs(300),
            dump: None,
            worker: Vec::new(),
            control: Control::default(),
        }
    }
}

impl Options {
    pub(crate) fn check(&self) -> Result<()> {
        require!(self.runs != Some(0), "n is 0; time at least one run");
        require!(
            self.precision > 0.0 && self.precision < 100.0,
            "the precision is {}; give a percentage above 0 and below 100",
            self.precision
        );
        require!(!self.max_time.is_zero(), "the time to measure for (max-time) is 0; allow some");
        require!(!self.timeout.is_zero() && !self.compile_timeout.is_zero(), "a timeout is 0; allow some time");
        Ok(())
    }

    /// The precision as a fraction.
    pub(crate) fn tolerance(&self) -> f64 {
        self.precision / 100.0
    }

    pub(crate) fn cache(&self) -> Cache {
        if self.cold { Cache::Cold } else { Cache::Warm }
    }

    pub(crate) fn settings(&self) -> Settings {
        Settings {
            runs: self.runs,
            precision: self.precision,
            max_time: self.max_time.as_secs_f64(),
            timeout: self.timeout.as_secs_f64(),
        }
    }
}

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
type Question = dyn Fn() -> bool + Send + Sync;

/// A way to follow a run and to stop it. Clones stop together.
#[derive(Clone, Default)]
pub struct Control {
    stopped: Arc<AtomicBool>,
    listener: Option<Arc<Listener>>,
    should_stop: Option<Arc<Question>>,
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
        if self.should_stop.as_ref().is_some_and(|question| question()) {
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
