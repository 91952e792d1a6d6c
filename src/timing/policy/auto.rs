//! The `auto` method: gated batches, sampled until the interval of their median is tight.

use super::{Budget, Series, batch_rule};
use crate::error::Result;
use crate::results::Measurement;
use crate::timing::{Options, Sampler};

/// Measures one candidate. The caller names the result.
pub(crate) fn auto(sampler: &mut dyn Sampler, candidate: usize, options: &Options) -> Result<Measurement> {
    let mut series = Series::new(candidate, batch_rule(sampler, options)?, options);
    let mut budget = Budget::new(options.max_time);
    series.open(sampler, &mut budget)?;
    while !series.is_precise() && !series.is_full() && !budget.is_spent() {
        options.control.report("measuring", budget.fraction_spent(), || series.summary());
        series.extend(sampler, series.next_count(&budget), &mut budget)?;
    }
    Ok(series.into_measurement())
}
