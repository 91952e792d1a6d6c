//! The extension `hiptime._native`. The Python package around it converts arguments and wraps results.
//!
//! Results cross as the JSON of a report, so a field that the library gains needs no change here.

mod applications;
mod calls;
mod choices;
mod context;
mod errors;
mod functions;
mod grading;
mod interrupting;
mod launches;
mod options;
mod reports;
mod spaces;
mod stores;
mod studies;
mod tensors;
mod timers;
mod tolerances;
mod workloads;

use pyo3::prelude::*;
use std::ffi::OsString;
use std::path::PathBuf;

/// Runs the `hiptime` command, and gives its exit code.
#[pyfunction]
fn main(py: Python, arguments: Vec<OsString>, worker: Vec<PathBuf>) -> u8 {
    py.detach(|| hiptime::cli::main(arguments, worker))
}

#[pyfunction]
fn set_package_folders(folders: Vec<PathBuf>) {
    hiptime::binding::set_package_folders(folders);
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        applications::{capture, trace},
        calls::{compare_with_function, measure_call, time_loop, tune_calls},
        choices::choose,
        context::{Context, devices},
        functions::{Tensor, compare_functions, sweep_functions},
        grading::Grading,
        launches::{Buffer, Event, Kernel, Launch},
        main,
        options::{CompareOptions, Options, TuneOptions},
        reports::{
            compare_reports, comparison_text, gate, load_report, measurement_text, report_as, report_text, save_report,
        },
        set_package_folders,
        spaces::{Search, Space},
        stores::{Store, Winners},
        studies::{
            compare, compare_files, fuzz, measure, peaks, sweep_built, sweep_files, sweep_points, tune, tune_file,
            tune_folder, tune_shards, tune_space,
        },
        tensors::read_dlpack,
        timers::{Counter, Scope, Timer, Timers},
        tolerances::Tolerances,
        workloads::{Argument, Code, Program, ProgramFile},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
