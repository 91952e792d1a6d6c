//! How many independent samples a series of correlated ones is worth.

/// Bounds the work on a long series. Slower changes than this show as drift.
const LONGEST_LAG: usize = 256;

/// Keeps the factor finite. At this correlation 200 samples are worth one.
const HIGHEST_CORRELATION: f64 = 0.99;

/// The number of independent samples that would pin the median as well as `times` do: from 1 to their number.
///
/// It is worked out on ranks, as a few spikes would hide any correlation between the times themselves.
pub(super) fn effective_count(times: &[f64], sorted: &[f64]) -> f64 {
    let count = times.len() as f64;
    let ranks: Vec<f64> = times.iter().map(|&time| centred_rank(time, sorted)).collect();
    let covariance = |lag: usize| ranks.iter().zip(&ranks[lag..]).map(|(a, b)| a * b).sum::<f64>();
    let variance = covariance(0);
    if variance == 0.0 {
        return count;
    }
    let correlation = |lag: usize| covariance(lag) / variance;

    // A short series understates its own correlation by about (1 + 4ρ) / n, and most when it matters most.
    let seen = correlation(1);
    let neighbours = (seen + (1.0 + 4.0 * seen) / count).clamp(0.0, HIGHEST_CORRELATION);
    let from_neighbours = (1.0 + neighbours) / (1.0 - neighbours);

    // Levels that last, under noise, correlate weakly but far. The sum ends where it would only add noise.
    let lags = 1..times.len().min(LONGEST_LAG);
    let from_all_lags = 1.0 + 2.0 * lags.map(correlation).take_while(|&value| value > 0.0).sum::<f64>();

    (count / from_neighbours.max(from_all_lags)).max(1.0)
}

/// Equal times share a rank, and the ranks sum to 0.
fn centred_rank(time: f64, sorted: &[f64]) -> f64 {
    let below = sorted.partition_point(|&other| other < time);
    let above = sorted.len() - sorted.partition_point(|&other| other <= time);
    below as f64 - above as f64
}

#[cfg(test)]
mod tests {
    use super::super::order::sorted;
    use super::*;

    fn worth(times: impl Iterator<Item = usize>) -> f64 {
        let times: Vec<f64> = times.map(|time| time as f64).collect();
        effective_count(&times, &sorted(&times))
    }

    #[test]
    fn equal_or_alternating_times_count_in_full() {
        assert_eq!(worth((0..100).map(|_| 5)), 100.0);
        assert_eq!(worth((0..100).map(|index| index % 2)), 100.0);
    }

    #[test]
    fn levels_that_last_count_about_once_each_even_among_spikes() {
        let level = |index: usize| 100 + index / 20 % 2;
        assert!(worth((0..200).map(level)) < 20.0);
        assert!(worth((0..200).map(|index| if index % 37 == 0 { 10_000 } else { level(index) })) < 25.0);
    }
}
