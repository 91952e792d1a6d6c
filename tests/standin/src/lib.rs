//! A strict stand-in for `libamdhip64`. It runs no GPU code: it checks each call, logs it, and keeps a simulated clock.
//!
//! What the real runtime refuses, or takes and then gets wrong, is an error here and is logged as a violation. Of the
//! kernels it knows only `spin` and `gate`, by name; any other takes a set time, and touches no memory unless
//! `KERNELS` has it.
//!
//! Each setting is read from `HIPTIME_STANDIN_<NAME>`, or given to [`StandIn::set`]:
//!
//! | name | meaning | default |
//! |---|---|---|
//! | `VERSION` | HIP's major version: 5, 6 or 7 | 6 |
//! | `DEVICES` | how many GPUs | 1 |
//! | `ARCH` | their target | `gfx90a:sramecc+:xnack-` |
//! | `MEMORY` | the bytes of each | 16 GiB |
//! | `LAUNCH_US` | a kernel's time, as `10` or `10,slow=500` | 10 |
//! | `HOST_US` | the host's time for a launch, on the simulated clock | 0 |
//! | `EVENT_US` | what a pair of events adds to the time between them | 0 |
//! | `SETTLES` | `MILLIS:FACTOR[:KERNEL]`: after so long with no pause, kernels take that factor of their time | |
//! | `RECORDS` | how many more records the hook is given | all |
//! | `UNRECORDED` | a kernel whose records are lost | |
//! | `RECORD_SCALE` | a factor on the times in records | 1 |
//! | `FAIL` | `FUNCTION:N:CODE`: its N-th call from now gives the code; `*` is any function | |
//! | `BAD_TIMES` | `N:MILLIS`: what the next N event times read, such as `2:-1` or `9:NaN` | |
//! | `KERNELS` | a library that does the work of some kernels on the host; see tests/applications/on_host.cpp | |
//! | `STUCK` | 1: `hipDeviceSynchronize` never returns | 0 |
//! | `LOG` | a file to append the log to, for [`Log::read`] | |
//! | `QUIET` | 1: no log, and launches are only counted | 0 |
#![allow(non_upper_case_globals)]

mod api_calls;
mod application_exports;
mod capture;
mod client;
mod code_object;
mod devices;
mod events;
mod exports;
mod fat_binaries;
mod graph_nodes;
mod hook;
mod host_kernels;
mod launch;
mod log;
mod memory;
mod modules;
mod runtime;
mod settings;
mod streams;

pub use client::{StandIn, library};
pub use log::{Call, Launch, Log};
