//! Timers and counters for the sections of a running program.
//!
//! ```
//! use hiptime::timers::{Clock, CounterOptions, Timers};
//! use hiptime::{Context, Device, Time, spin};
//!
//! let ctx = Context::open(Device::Auto)?;
//! let timers = Timers::new(&ctx)?;
//! let forward = timers.timer("forward", Clock::Device)?;
//! let step = timers.counter("step", CounterOptions::default())?;
//! for _ in 0..3 {
//!     let _scope = step.scope()?;
//!     forward.start()?;
//!     spin(&ctx, Time::from_micros(50.0))?;
//!     forward.stop()?;
//! }
//! assert_eq!(forward.elapsed_list(false)?.len(), 3);
//! println!("{}", timers.report()?);
//! # Ok::<(), hiptime::Error>(())
//! ```

mod chrome_trace;
mod counter;
mod registry;
mod summary;
mod timer;

pub use counter::{CounterOptions, Scope, TimeCounter};
pub use registry::Timers;
pub use summary::{Summary, TimersReport};
pub use timer::{Clock, Timer};
