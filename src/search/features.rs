//! The ways in which two points can be alike.

use super::layout::Axis;

/// So that a space of many similar names does not slow the model down.
const MOST_PRODUCTS: usize = 16;

/// How much each kind of feature is taken to matter before anything is measured.
const MAGNITUDE: f64 = 0.5;
const CHOICE: f64 = 0.3;
const POWER_OF_TWO: f64 = 0.2;
const EXACT_NUMBER: f64 = 0.1;

pub(super) struct Feature {
    /// Its value is the sum of one entry for each of these axes.
    terms: Vec<(usize, Vec<f32>)>,
    /// How much it is taken to matter before anything is measured.
    pub usual_weight: f64,
    /// Whether it is 1 for a power of two, and 0 for any other size.
    pub marks_powers: bool,
}

/// Two values of a feature that are 1 or more apart have nothing in common.
pub(super) fn distance(a: f32, b: f32) -> f32 {
    let apart = (a - b).abs();
    if apart < 1.0 { apart } else { 1.0 }
}

impl Feature {
    /// Scaled so that its extremes are 1 apart. `None` if it never varies.
    fn scaled(terms: Vec<(usize, Vec<f64>)>, usual_weight: f64) -> Option<Self> {
        let bounds =
            |values: &[f64]| values.iter().fold([f64::MAX, f64::MIN], |[low, high], &x| [low.min(x), high.max(x)]);
        let span: f64 = terms.iter().map(|(_, values)| bounds(values)).map(|[low, high]| high - low).sum();
        let scale = |(axis, values): (usize, Vec<f64>)| {
            let [low, _] = bounds(&values);
            (axis, values.iter().map(|value| ((value - low) / span) as f32).collect())
        };
        span.is_normal().then(|| Feature {
            terms: terms.into_iter().map(scale).collect(),
            usual_weight,
            marks_powers: false,
        })
    }

    pub fn at(&self, coordinates: &[usize]) -> f32 {
        self.terms.iter().map(|(axis, values)| values[coordinates[*axis]]).sum()
    }
}

pub(super) fn features_of(axes: &[Axis]) -> Vec<Feature> {
    let mut features = Vec::new();
    let mut sizes = Vec::new();
    for (place, axis) in axes.iter().enumerate().filter(|(_, axis)| axis.numbers.len() > 1) {
        let numbers: Option<Vec<_>> = axis.numbers.iter().copied().collect();
        let is_ordered = numbers.is_some() && axis.numbers.len() > 2;
        let identities = (0..axis.numbers.len()).map(|value| value as f32).collect();
        features.push(Feature {
            terms: vec![(place, identities)],
            usual_weight: if is_ordered { EXACT_NUMBER } else { CHOICE },
            marks_powers: false,
        });
        let Some(numbers) = numbers else { continue };
        if is_ordered {
            features.extend(Feature::scaled(vec![(place, magnitudes(&numbers))], MAGNITUDE));
        }
        if numbers.iter().all(|number| number.fract() == 0.0 && *number >= 1.0) {
            // Hardware comes in powers of two.
            let is_power = numbers.iter().map(|&number| f64::from((number as u64).is_power_of_two())).collect();
            if is_ordered && let Some(powers) = Feature::scaled(vec![(place, is_power)], POWER_OF_TWO) {
                features.push(Feature { marks_powers: true, ..powers });
            }
            sizes.push((&axis.name, (place, magnitudes(&numbers))));
        }
    }
    // BLOCK_X and BLOCK_Y are sides of one thing, whose area is often what counts.
    let pairs = sizes.iter().enumerate().flat_map(|(place, a)| sizes[..place].iter().map(move |b| (a, b)));
    let sides = pairs.filter(|(a, b)| strsim::hamming(a.0, b.0) == Ok(1)).take(MOST_PRODUCTS);
    features.extend(sides.filter_map(|(a, b)| Feature::scaled(vec![a.1.clone(), b.1.clone()], MAGNITUDE)));
    features
}

/// Logarithms where there are any, and otherwise ranks.
fn magnitudes(numbers: &[f64]) -> Vec<f64> {
    if numbers.iter().all(|&number| number > 0.0) {
        return numbers.iter().map(|number| number.ln()).collect();
    }
    let mut sorted = numbers.to_vec();
    sorted.sort_by(f64::total_cmp);
    numbers.iter().map(|number| sorted.partition_point(|other| other < number) as f64).collect()
}
