//! Times HIP kernels, ops and whole programs on the device, and says how sure the figure is.
//!
//! ```
//! use hiptime::{Context, Device, Program, Shape, time_op};
//!
//! let ctx = Context::open(Device::Auto)?;
//! let shapes: [Shape; 2] = ["f16:64x256".parse()?, "f16:256".parse()?];
//! let per_call = time_op(&ctx, &"relu(a + b)".parse()?, &shapes, 10)?;
//! println!("{per_call} on {}", ctx.info());
//! # Ok::<(), hiptime::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | time with a plain loop | [`time_loop`], [`time_op`], [`time_program`] |
//! | get a figure with its interval | [`measure`], [`measure_fn`], [`report`] |
//! | check what is timed | [`Program::expect`], [`Program::reference`], [`Tolerances`] |
//! | tell which of two is faster | [`compare`], [`compare_reports`] |
//! | fail a build on a regression | [`Report::gate`] |
//! | rank candidates that may be wrong, or may cheat | [`compare_many`], [`compare_files`] |
//! | find the fastest right candidate | [`tune`], [`tune_file`], [`tune_space`] |
//! | choose candidates, and time them yourself | [`Search`] |
//! | keep winners, and look them up | [`Store`], [`Winners`] |
//! | launch your own kernels | [`Kernel`], [`generate_arguments`] |
//! | time sections of a running program | [`timers`] |
//! | time many programs, each at many sizes | [`Suite`], [`Sweep`] |
//! | tell why it is slow | [`Options::explain`], [`Options::accesses`], [`peaks`], [`KernelInfo::occupancy`] |
//! | time the kernels of another program, or take one out of it | [`trace`], [`capture`] |
//! | try random shapes | [`fuzz`] |
//! | read compiled code, or compile with no GPU | [`inspect`], [`inspect_for`], [`inspect_with`] |
#![warn(missing_docs)]

mod analysis;
mod capture;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod expression;
mod files;
mod isolate;
mod kernels;
mod pattern;
#[cfg(feature = "cli")]
mod render;
mod results;
mod search;
mod stats;
#[cfg(feature = "store")]
mod store;
mod study;
mod tensor;
mod text;
mod timing;
mod verify;
mod workload;

use hiptime_device::{code, device, error, key, lock, privacy};

pub use capture::{CaptureOptions, TraceOptions, capture, trace};
pub use code::Code;
pub use device::{Arg, AsArg, Buffer, Context, Event, Kernel, LaunchConfig, devices};
pub use error::{Error, Result};
pub use isolate::{Site, serve_as_worker};
pub use results::{
    Access, AccessKind, Application, ArgumentInfo, ArgumentKind, ArithmeticPeak, Benchmark, Bound, Cache, Capture,
    Check, Clock, Comparison, Device, DeviceInfo, Dispatches, Explanation, Gate, GateOutcome, GeometricMean,
    Instruction, InstructionClass, Instructions, KernelInfo, KernelTime, KernelUsage, LaunchShape, LimitedBy,
    Measurement, Method, NextOccupancy, Objective, Occupancy, Param, Params, Peaks, Reading, Report, ReportKind,
    Settings, Space, Status, StepTime, Time, Traced, Tuning, Verdict, Warning, Winner, WinnerChange, WrongElement,
};
pub use search::Strategy;
#[cfg(feature = "store")]
pub use store::{Store, Winners};
pub use study::{
    Candidate, CompareOptions, FuzzOptions, InspectOptions, MigraphxFormat, Suite, TuneOptions, compare, compare_files,
    compare_many, compare_reports, fuzz, inspect, inspect_for, inspect_with, measure, measure_fn, peaks, report,
    time_op, time_program, tune, tune_file, tune_folder, tune_space,
};
pub use tensor::{DType, Fill, Number, Scalar, Shape, Tolerances};
pub use timing::{Control, LoopTime, Options, Progress, blocked_autorange, spin, time_loop, timers};
pub use workload::{
    Argument, BufferSpec, KernelCall, Op, Program, ProgramFile, Rewrite, Search, SearchSpace, Step, Sweep,
    generate_arguments,
};

/// Measuring, comparing and racing on any source of times: a device, a recording or a simulation.
pub mod sampling {
    pub use crate::study::{Recording, closure_sampler, compare_with, race_with, rank_with};
    pub use crate::timing::{Request, Sampler, Samples, measure_with};
}

/// What serves only the bindings for C and Python. It changes with them.
#[doc(hidden)]
pub mod binding {
    pub use crate::code::library::set_package_folders;
    pub use crate::device::waiting;
    pub use crate::results::keywords;
    pub use crate::study::{
        Calls, Choice, Functions, Graded, Grading, Mapping, ReferenceMaker, Tensor, Value, Values, choose,
        compare_functions, compare_with_function, seed_for_functions, set_launch, shards, sweep_with,
    };
    pub use crate::workload::InputValues;
}

/// What .fuzz/ needs of the parsers that the public API runs only on the way to a compiler or a device.
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing {
    pub use crate::code::fuzzing::*;

    pub fn read_compiled_program(bytes: &[u8]) {
        drop(crate::ProgramFile::of_compiled_bytes(bytes).and_then(|file| file.program()));
    }

    pub fn read_values(spec: &crate::BufferSpec) {
        drop(spec.read_file());
    }
}

/// Runs the manual's examples with the documentation's tests.
#[cfg(doctest)]
#[doc = include_str!("../docs/reference/rust.md")]
struct Manual;

#[cfg(doctest)]
#[doc = include_str!("../docs/guides/compiler.md")]
struct CompilerGuide;
