//! Gives a result its explanation, while its workload is on the device.

use super::code::add_code;
use super::kernels;
use super::peaks::cached_peaks;
use super::roofline::Traits;
use crate::error::{Error, Result};
use crate::isolate::Runner;
use crate::results::{Explanation, Measurement, Peaks, Warning, WarningKind, WarningList};
use crate::tensor::DType;
use crate::workload::{BufferSpec, Program};

/// Does nothing unless the runner's options ask for it. A closure has no `program`.
pub(in crate::study) fn explain(
    measured: &mut Measurement,
    runner: &mut Runner,
    candidate: usize,
    program: Option<&Program>,
) -> Result<()> {
    if !runner.options.explain {
        return Ok(());
    }
    let mut kernels = runner.usage(candidate)?;
    if let Some(program) = program {
        add_code(&mut kernels, program, runner)?;
    }
    let launches = kernels.iter().map(|kernel| kernel.launches).sum::<u64>().max(1);
    let units = runner.device.info.compute_units;
    measured.warnings.add_new_codes(kernels.iter().flat_map(|kernel| kernels::warnings(kernel, units)));
    let explanation = match remembered_peaks(runner)? {
        Ok(peaks) => peaks.explain_with(measured, &Traits { launches, ..program.map(traits).unwrap_or_default() }),
        Err(cause) => {
            let message = format!("the device's peaks could not be measured: {cause}");
            measured.warnings.push(Warning::new(WarningKind::NoPeaks, message));
            Explanation::default()
        }
    };
    measured.explanation = Some(Explanation { kernels, ..explanation }.into());
    Ok(())
}

/// The peaks, or why there are none. The runner remembers either, so that a failure is not repeated for each result.
fn remembered_peaks<'r>(runner: &'r mut Runner) -> Result<&'r Result<Peaks, String>> {
    let peaks = match runner.peaks.take() {
        Some(remembered) => remembered,
        None => match cached_peaks(runner) {
            Ok(peaks) => Ok(peaks),
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            Err(error) => Err(error.to_string()),
        },
    };
    Ok(runner.peaks.insert(peaks))
}

/// It is taken to compute in the type of its largest input, other than indices.
fn traits(program: &Program) -> Traits {
    let specs = || program.buffers.values();
    let rank = |spec: &&BufferSpec| {
        let dtype = spec.shape.dtype();
        let holds_values = dtype.is_float() || matches!(dtype, DType::I8 | DType::U8);
        let is_input = !spec.is_output && !spec.is_scratch;
        (holds_values, is_input, spec.shape.elements())
    };
    let largest = specs().rev().max_by_key(rank);
    Traits {
        dtype: largest.map(|spec| spec.shape.dtype()),
        is_vector_only: program.calls().next().is_none(),
        footprint: Some(specs().map(|spec| spec.shape.distinct_bytes() as f64).sum()),
        launches: 0,
    }
}
