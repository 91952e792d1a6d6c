//! What the stand-in pretends to be. The crate's documentation lists the names.

use hip_sys::hipError_t;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

/// Outside the runtime's lock, so that a quiet launch takes none.
pub static QUIET: AtomicBool = AtomicBool::new(false);

#[derive(Default)]
pub struct Settings {
    pub version: i32,
    pub devices: i32,
    pub target: String,
    pub memory_bytes: usize,
    /// By kernel; the empty name stands for the rest.
    launch_ns: HashMap<String, u64>,
    pub host_ns: u64,
    pub event_ns: u64,
    /// After how long, by what factor, and which kernel if not all.
    settles: Option<(u64, f64, Option<String>)>,
    pub records_left: u64,
    pub unrecorded: Option<String>,
    pub record_scale: u64,
    failure: Option<(String, u64, hipError_t)>,
    bad_times: (u64, f32),
    pub is_stuck: bool,
    pub log_file: Option<PathBuf>,
    pub host_kernels: Option<libloading::Library>,
    /// The real runtime's own switches that make it wait after each launch.
    pub serialises: bool,
}

fn nanoseconds(micros: &str) -> Option<u64> {
    micros.parse().ok().map(|micros: f64| (micros * 1e3).round() as u64)
}

impl Settings {
    pub fn from_environment() -> Self {
        let is_on = |name| std::env::var(name).is_ok_and(|value| !value.is_empty() && value != "0");
        let mut settings = Settings {
            version: 6,
            devices: 1,
            target: "gfx90a:sramecc+:xnack-".into(),
            memory_bytes: 16 << 30,
            launch_ns: [(String::new(), 10_000)].into(),
            records_left: u64::MAX,
            record_scale: 1,
            serialises: ["HIP_LAUNCH_BLOCKING", "AMD_SERIALIZE_KERNEL"].into_iter().any(is_on),
            ..Default::default()
        };
        for (name, value) in std::env::vars_os() {
            if let Some(name) = name.to_string_lossy().strip_prefix("HIPTIME_STANDIN_") {
                let understood = settings.set(name, &value.to_string_lossy());
                assert!(understood.is_some(), "the stand-in has no setting {name}={value:?}");
            }
        }
        settings
    }

    pub fn set(&mut self, name: &str, value: &str) -> Option<()> {
        match (name, value.split(':').collect::<Vec<_>>().as_slice()) {
            ("VERSION", _) => self.version = value.parse().ok()?,
            ("DEVICES", _) => self.devices = value.parse().ok()?,
            ("ARCH", _) => self.target = value.into(),
            ("MEMORY", _) => self.memory_bytes = value.parse().ok()?,
            ("HOST_US", _) => self.host_ns = nanoseconds(value)?,
            ("LAUNCH_US", _) => {
                for part in value.split(',') {
                    let (kernel, micros) = part.split_once('=').unwrap_or(("", part));
                    self.launch_ns.insert(kernel.into(), nanoseconds(micros)?);
                }
            }
            ("EVENT_US", _) => self.event_ns = nanoseconds(value)?,
            ("SETTLES", [millis, factor, kernel @ ..]) => {
                self.settles =
                    Some((1000 * nanoseconds(millis)?, factor.parse().ok()?, kernel.first().map(|&name| name.into())));
            }
            ("RECORDS", _) => self.records_left = value.parse().ok()?,
            ("UNRECORDED", _) => self.unrecorded = Some(value.into()),
            ("RECORD_SCALE", _) => self.record_scale = value.parse().ok()?,
            ("FAIL", [""]) => self.failure = None,
            ("FAIL", &[function, nth, code]) => {
                self.failure = Some((function.into(), nth.parse().ok().filter(|&nth| nth > 0)?, code.parse().ok()?));
            }
            ("BAD_TIMES", [count, millis]) => self.bad_times = (count.parse().ok()?, millis.parse().ok()?),
            // SAFETY: a test names its own library.
            ("KERNELS", _) => self.host_kernels = Some(unsafe { libloading::Library::new(value) }.ok()?),
            ("STUCK", _) => self.is_stuck = value != "0",
            ("LOG", _) => self.log_file = Some(value.into()),
            ("QUIET", _) => QUIET.store(value != "0", Ordering::Relaxed),
            _ => return None,
        }
        Some(())
    }

    pub fn launch_ns(&self, kernel: &str) -> u64 {
        self.launch_ns.get(kernel).copied().unwrap_or_else(|| self.launch_ns[""])
    }

    /// After how long a load the kernel takes another time, and that time.
    pub fn settled_ns(&self, kernel: &str) -> Option<[u64; 2]> {
        let (after_ns, factor, _) =
            self.settles.as_ref().filter(|(.., only)| only.as_ref().is_none_or(|only| only == kernel))?;
        Some([*after_ns, (self.launch_ns(kernel) as f64 * factor) as u64])
    }

    /// Counts a call, and gives the code if it is the one to fail.
    pub fn failure_for(&mut self, called: &str) -> Option<hipError_t> {
        let (_, calls_left, _) =
            self.failure.as_mut().filter(|(function, ..)| function == called || function == "*")?;
        *calls_left -= 1;
        self.failure.take_if(|(_, calls_left, _)| *calls_left == 0).map(|(.., code)| code)
    }

    pub fn next_bad_time(&mut self) -> Option<f32> {
        self.bad_times.0 = self.bad_times.0.checked_sub(1)?;
        Some(self.bad_times.1)
    }
}
