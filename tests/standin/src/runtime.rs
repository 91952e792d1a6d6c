//! The stand-in's state, and what every call goes through.

use crate::capture::{Capture, Graph};
use crate::events::Event;
use crate::hook::{Callback, Dispatch};
use crate::log::Call;
use crate::memory::Allocation;
use crate::modules::{Function, Module};
use crate::settings::{QUIET, Settings};
use crate::streams::Stream;
use hip_sys::*;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::io::Write;
use std::sync::atomic::Ordering;
use std::sync::{LazyLock, Mutex, MutexGuard};

thread_local! {
    pub static CURRENT_DEVICE: Cell<i32> = const { Cell::new(0) };
    pub static LAST_ERROR: Cell<hipError_t> = const { Cell::new(hipSuccess) };
}

/// An error's code, and the rule that was broken unless a correct caller may meet it too.
pub struct Refusal(pub hipError_t, pub Option<String>);
pub type Outcome<T = ()> = Result<T, Refusal>;

/// Refuses the call, as a violation, unless the condition holds.
macro_rules! demand {
    ($condition:expr, $code:expr, $($rule:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::runtime::Refusal($code, Some(format!($($rule)*))));
        }
    };
}
pub(crate) use demand;

pub fn violation(code: hipError_t, rule: &str) -> Refusal {
    Refusal(code, Some(rule.into()))
}

pub fn stale(what: &str) -> Refusal {
    violation(hipErrorInvalidHandle, &format!("the {what} is stale or foreign"))
}

pub fn check_current(device: i32, what: &str) -> Outcome {
    let current = CURRENT_DEVICE.get();
    demand!(device == current, hipErrorInvalidDevice, "the {what} is of device {device}, and {current} is current");
    Ok(())
}

#[derive(Default)]
pub struct Runtime {
    pub settings: Settings,
    /// The host's simulated time.
    pub now_ns: u64,
    /// The call in progress.
    pub call: Call,
    pub log: Vec<Call>,
    pub hook: Option<Callback>,
    /// The records that it has not been given yet, each with its device.
    pub finished: Vec<(i32, Dispatch)>,
    pub registered: crate::fat_binaries::Registered,
    /// Whether a kernel that ran on the host has left its allocations.
    pub has_faulted: bool,
    addresses_used: usize,
    pub allocations: BTreeMap<usize, Allocation>,
    pub modules: BTreeMap<usize, Module>,
    pub functions: BTreeMap<usize, Function>,
    pub streams: BTreeMap<usize, Stream>,
    pub events: BTreeMap<usize, Event>,
    /// By the stream that began each.
    pub captures: BTreeMap<usize, Capture>,
    pub graphs: BTreeMap<usize, Graph>,
    pub executables: BTreeMap<usize, Graph>,
}

pub fn runtime() -> MutexGuard<'static, Runtime> {
    static RUNTIME: LazyLock<Mutex<Runtime>> =
        LazyLock::new(|| Mutex::new(Runtime { settings: Settings::from_environment(), ..Default::default() }));
    RUNTIME.lock().expect("a panic in the stand-in ends the process")
}

/// Runs one exported function.
pub fn enter(function: &str, body: impl FnOnce(&mut Runtime) -> Outcome) -> hipError_t {
    while function == "hipDeviceSynchronize" && runtime().settings.is_stuck {
        std::thread::park();
    }
    let runtime = &mut *runtime();
    let injected = runtime.settings.failure_for(function);
    runtime.call = Call { device: CURRENT_DEVICE.get(), injected: injected.is_some(), ..Default::default() };
    runtime.advance();
    // A release or a wait that reports an error has still happened, so a leak or a race after it is the caller's.
    let happens_anyway = ["Free", "Destroy", "Unload", "Synchronize", "EndCapture"];
    let outcome = match injected {
        None => body(runtime),
        Some(code) if happens_anyway.iter().any(|end| function.ends_with(end)) => {
            body(runtime).and(Err(Refusal(code, None)))
        }
        Some(code) => Err(Refusal(code, None)),
    };
    runtime.advance();
    let Refusal(code, violation) = outcome.err().unwrap_or(Refusal(hipSuccess, None));
    if runtime.settings.version < 7 || !matches!(code, hipSuccess | hipErrorNotReady) {
        LAST_ERROR.set(code);
    }
    if !QUIET.load(Ordering::Relaxed) {
        let call = Call { function: function.into(), code, violation, ..std::mem::take(&mut runtime.call) };
        runtime.write_down(call);
    }
    code
}

impl Runtime {
    fn write_down(&mut self, call: Call) {
        let Some(path) = &self.settings.log_file else { return self.log.push(call) };
        // One appending write for each line lets a command and its workers share the file.
        let line = serde_json::to_string(&call).expect("a call is plain data") + "\n";
        let file = std::fs::File::options().create(true).append(true).open(path);
        file.and_then(|mut file| file.write_all(line.as_bytes())).expect("the stand-in's log can be written");
    }

    /// Addresses are never reused, differ between copies of the library, and crash a host that follows them.
    pub fn new_address(&mut self, bytes: usize) -> usize {
        let this_copy = (std::ptr::from_ref(self) as usize >> 12) % 0x3fff + 1;
        let address = this_copy << 48 | self.addresses_used;
        self.addresses_used += bytes.next_multiple_of(4096) + 4096;
        address
    }

    pub fn new_handle(&mut self) -> usize {
        self.new_address(0)
    }

    /// The kind of each thing that was made and not released.
    pub fn live(&self) -> Vec<&'static str> {
        let counts = [
            ("allocation", self.allocations.len()),
            ("module", self.modules.len()),
            ("stream", self.streams.values().filter(|stream| !stream.is_default).count()),
            ("event", self.events.len()),
            ("capture", self.captures.len()),
            ("hook", usize::from(self.hook.is_some())),
            ("graph", self.graphs.len()),
            ("executable graph", self.executables.len()),
        ];
        counts.into_iter().flat_map(|(kind, count)| std::iter::repeat_n(kind, count)).collect()
    }
}
