//! Order statistics.

/// The middle value, or 0 if there is none.
pub(crate) fn median(values: &[f64]) -> f64 {
    quantile(values, 0.5)
}

/// The value that a `fraction` of the values lie below, by linear interpolation; 0 if there is none.
pub(crate) fn quantile(values: &[f64], fraction: f64) -> f64 {
    quantile_of_sorted(&sorted(values), fraction)
}

pub(super) fn sorted(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    sorted
}

pub(super) fn quantile_of_sorted(sorted: &[f64], fraction: f64) -> f64 {
    let Some(last) = sorted.len().checked_sub(1) else { return 0.0 };
    let place = fraction.clamp(0.0, 1.0) * last as f64;
    let below = sorted[place.floor() as usize];
    let above = sorted[place.ceil() as usize];
    below + (above - below) * place.fract()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_interpolate_unsorted_values() {
        let values = [40.0, 10.0, 30.0, 20.0];
        assert_eq!([0.0, 0.25, 0.5, 1.0].map(|fraction| quantile(&values, fraction)), [10.0, 17.5, 25.0, 40.0]);
    }

    #[test]
    fn the_median_of_one_value_is_itself_and_of_none_is_zero() {
        assert_eq!((median(&[7.0]), median(&[])), (7.0, 0.0));
    }
}
