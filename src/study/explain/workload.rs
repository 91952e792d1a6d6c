//! Gives a result its explanation, while its workload is on the device.

use super::kernels;
use super::peaks::cached_peaks;
use super::roofline::Traits;
use crate::error::{Error, Result};
use crate::isolate::Runner;
use crate::results::{Explanation, Measurement, Warning, WarningKind, WarningList};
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
    let kernels = runner.usage(candidate)?;
    let launches = kernels.iter().map(|kernel| kernel.launches).sum::<u64>().max(1);
    let units = runner.device.info.compute_units;
    measured.warnings.add_new_codes(kernels.iter().flat_map(|kernel| kernels::warnings(kernel, units)));
    let peaks = match runner.peaks.take().map_or_else(|| cached_peaks(runner).map(Ok), Ok) {
        Err(Error::Interrupted) => return Err(Error::Interrupted),
        peaks => runner.peaks.insert(peaks.unwrap_or_else(|error| Err(error.to_string()))),
    };
    let explanation = match peaks {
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

/// It is taken to compute in the type of its largest input, other than indices.
fn traits(program: &Program) -> Traits {
    let specs = || program.buffers.values();
    let rank = |spec: &&BufferSpec| {
        let dtype = spec.shape.dtype();
        (
            dtype.is_float() || matches!(dtype, DType::I8 | DType::U8),
            !spec.is_output && !spec.is_scratch,
            spec.shape.elements(),
        )
    };
    let largest = specs().rev().max_by_key(rank);
    Traits {
        dtype: largest.map(|spec| spec.shape.dtype()),
        is_vector_only: program.calls().next().is_none(),
        footprint: Some(specs().map(|spec| spec.shape.distinct_bytes() as f64).sum()),
        launches: 0,
    }
}
