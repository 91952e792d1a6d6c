use crate::pointers::{growable, optional_path, optional_text};
use hiptime::{Error, Options, Program, Result};
use std::ffi::c_char;
use std::time::Duration;

/// How to measure. Where a function takes these, null means the defaults.
#[repr(C)]
pub struct hiptime_options {
    /// sizeof(hiptime_options)
    pub size: usize,
    /// "auto" (the default), "loop", "graph", "events", "event-list", "host-sync" or "host-nosync".
    pub method: *const c_char,
    /// The runs of a fixed method. With "auto" it selects the plain loop.
    pub runs: u64,
    /// "auto" stops when the 95% interval is within this many percent of the figure. 1 by default.
    pub precision: f64,
    /// Or when it has spent this long. 2 by default.
    pub max_seconds: f64,
    /// Whether inputs come from memory, and not from a cache.
    pub cold: bool,
    /// Runs a program's kernels in a worker process, where a fault or a hang is an error and not this process's end.
    /// That needs the hiptime command, and rules out the caller's stream and device pointers.
    pub in_worker: bool,
    /// The hiptime command, for `in_worker`. By default HIPTIME_WORKER, else `hiptime` on the PATH.
    pub worker: *const c_char,
    /// For one launch that does not end, in a worker. 60 by default.
    pub timeout_seconds: f64,
    /// Buffer i is filled from seed + i.
    pub seed: u64,
    /// A folder to save each buffer in as NAME.npy, as the last launch left it.
    pub dump: *const c_char,
    /// "events" (the default), or "dispatch": each kernel's own begin and end, as the runtime recorded them.
    pub clock: *const c_char,
    /// Keeps the device under the workload for this long before it is measured, and while it is. 0 times a burst.
    pub sustain_seconds: f64,
    /// For compiling and preparing one program, in a worker. 300 by default.
    pub compile_timeout_seconds: f64,
    /// Has a result's JSON say what bounds it.
    pub explain: bool,
    /// The GPU, such as "gfx942", that accesses are counted for, and that an explanation on `cpu` compiles for.
    pub arch: *const c_char,
    /// Has a result's JSON count the cache lines and bank conflicts of its source. That needs the hiptime command.
    pub accesses: bool,
}

/// The library's options, and where kernels run.
pub(crate) struct Plan {
    pub options: Options,
    pub in_worker: bool,
}

impl Plan {
    pub unsafe fn read(options: *const hiptime_options) -> Result<Self> {
        let given = unsafe { growable(options, "options") }?;
        let mut options = Options::default();
        options.method = unsafe { optional_text(given.method, "method") }?.map_or(Ok(options.method), str::parse)?;
        options.runs = unless_zero(given.runs);
        options.precision = unless_zero(given.precision).unwrap_or(options.precision);
        options.max_time = duration(given.max_seconds, "max_seconds")?.unwrap_or(options.max_time);
        options.timeout = duration(given.timeout_seconds, "timeout_seconds")?.unwrap_or(options.timeout);
        options.cold = given.cold;
        options.seed = given.seed;
        options.worker = Vec::from_iter(unsafe { optional_path(given.worker) });
        options.dump = unsafe { optional_path(given.dump) };
        options.clock = unsafe { optional_text(given.clock, "clock") }?.map_or(Ok(options.clock), str::parse)?;
        options.sustain = duration(given.sustain_seconds, "sustain_seconds")?;
        options.compile_timeout =
            duration(given.compile_timeout_seconds, "compile_timeout_seconds")?.unwrap_or(options.compile_timeout);
        options.explain = given.explain;
        options.arch = unsafe { optional_text(given.arch, "arch") }?.map(String::from);
        options.accesses = given.accesses;
        Ok(Plan { options, in_worker: given.in_worker })
    }

    /// The program, marked to run where the caller asked.
    pub fn place(&self, program: &Program) -> Program {
        // SAFETY: a C caller vouches for its kernels as it does for its pointers.
        if self.in_worker { program.clone() } else { unsafe { program.clone().trust() } }
    }

    pub fn check_callback(&self) -> Result<()> {
        match self.in_worker {
            true => Err(Error::Input("a callback runs only in this process; leave `in_worker` false".into())),
            false => Ok(()),
        }
    }
}

pub(crate) fn unless_zero<T: Default + PartialEq>(value: T) -> Option<T> {
    (value != T::default()).then_some(value)
}

pub(crate) fn duration(seconds: f64, name: &str) -> Result<Option<Duration>> {
    let duration = unless_zero(seconds).map(Duration::try_from_secs_f64).transpose();
    duration.map_err(|_| Error::Input(format!("`{name}` is {seconds}; give a positive number of seconds")))
}
