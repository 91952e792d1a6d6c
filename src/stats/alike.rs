//! Whether two kinds of run take measurably different times.

use super::order::median;
use crate::error::Result;

/// Times that are closer than this fraction are alike. It is the usual precision.
const ALIKE: f64 = 0.01;
const FEWEST_PAIRS: usize = 3;
/// With so many, chance alone puts one side's median below all of the other's about once in a hundred times.
const MOST_PAIRS: usize = 12;

/// The medians of the two kinds, if they differ. `time_pair` makes one run of each.
pub fn difference(mut time_pair: impl FnMut() -> Result<[f64; 2]>) -> Result<Option<[f64; 2]>> {
    let least = |times: &[f64]| times.iter().copied().fold(f64::INFINITY, f64::min);
    let is_below = |time: f64, other: f64| time * (1.0 + ALIKE) < other;
    let mut firsts = Vec::new();
    let mut seconds = Vec::new();
    for pairs in 1..=MOST_PAIRS {
        let [first, second] = time_pair()?;
        firsts.push(first);
        seconds.push(second);
        let least_agree = !is_below(least(&firsts), least(&seconds)) && !is_below(least(&seconds), least(&firsts));
        if pairs >= FEWEST_PAIRS && least_agree {
            return Ok(None);
        }
    }
    let differ = is_below(median(&firsts), least(&seconds)) || is_below(median(&seconds), least(&firsts));
    Ok(differ.then(|| [median(&firsts), median(&seconds)]))
}

#[test]
fn a_steady_difference_is_found_and_delays_are_not_one() {
    let found = |ratio: f64| {
        let mut delays = [0.0, 3.0, 0.1, 0.0, 0.2].into_iter().cycle();
        difference(|| Ok([10.0 + delays.next().unwrap(), 10.0 * ratio + delays.next().unwrap()])).unwrap().is_some()
    };
    assert_eq!([0.95, 1.0, 1.005, 1.05].map(found), [true, false, false, true]);
}
