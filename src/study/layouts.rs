//! Random tensor layouts, with the distributions of torch.utils.benchmark's unary and binary op fuzzers.

use crate::error::Result;
use crate::tensor::{DType, Shape};
use rand::Rng;
use rand::seq::SliceRandom;

pub(super) const SHORTEST_EXTENT: u64 = 16;
const LONGEST_EXTENT: u64 = 1 << 24;
const FEWEST_ELEMENTS: u64 = 4096;
const LARGEST_ALLOCATION: u64 = 2 << 30;
const RANKS: [(u64, f64); 3] = [(1, 0.3), (2, 0.4), (3, 0.3)];
const STEPS: [(u64, f64); 5] = [(1, 0.8), (2, 0.06), (4, 0.06), (8, 0.04), (16, 0.04)];
const POWER_OF_TWO: f64 = 0.2;
const PERMUTED: f64 = 0.25;
const BROADCAST: f64 = 0.2;

/// Every `steps`-th element of a dense tensor whose axes lie in `order`, the slowest first.
#[derive(Clone, Debug)]
pub(super) struct RandomLayout {
    pub dims: Vec<u64>,
    pub steps: Vec<u64>,
    pub order: Vec<usize>,
}

pub(super) struct Limits {
    /// At least `SHORTEST_EXTENT` to the power of `least_rank`.
    pub most_elements: u64,
    pub least_rank: u64,
    pub element_bytes: u64,
}

fn weighted(rng: &mut impl Rng, choices: &[(u64, f64)]) -> u64 {
    let mut left: f64 = rng.random();
    for &(choice, weight) in choices {
        left -= weight;
        if left < 0.0 {
            return choice;
        }
    }
    // Rounding may leave a little after the last weight.
    choices[0].0
}

fn draw_until<T>(mut draw: impl FnMut() -> T, accept: impl Fn(&T) -> bool) -> T {
    loop {
        let drawn = draw();
        if accept(&drawn) {
            return drawn;
        }
    }
}

fn extent(rng: &mut impl Rng) -> u64 {
    let low = SHORTEST_EXTENT.ilog2();
    let high = LONGEST_EXTENT.ilog2();
    if rng.random_bool(POWER_OF_TWO) {
        1 << rng.random_range(low..=high)
    } else {
        rng.random_range(f64::from(low)..f64::from(high)).exp2() as u64
    }
}

fn order(rng: &mut impl Rng, rank: usize) -> Vec<usize> {
    let mut order: Vec<_> = (0..rank).collect();
    if rng.random_bool(PERMUTED) {
        order.shuffle(rng);
    }
    order
}

impl RandomLayout {
    pub fn draw(rng: &mut impl Rng, limits: &Limits) -> Self {
        let rank = draw_until(
            || weighted(rng, &RANKS),
            |&rank| rank >= limits.least_rank && SHORTEST_EXTENT.pow(rank as u32) <= limits.most_elements,
        );
        // Refusing an impossible extent by itself leaves the distribution as it is, and saves most of the redrawing.
        let longest = limits.most_elements / SHORTEST_EXTENT.pow(rank as u32 - 1);
        let sizes = FEWEST_ELEMENTS.min(limits.most_elements / 2)..=limits.most_elements;
        let product = |values: &[u64]| values.iter().fold(1u64, |product, &value| product.saturating_mul(value));
        loop {
            let mut dims = Vec::new();
            let mut steps = Vec::new();
            for _ in 0..rank {
                dims.push(draw_until(|| extent(rng), |&extent| extent <= longest));
                steps.push(weighted(rng, &STEPS));
            }
            let elements = product(&dims);
            let allocated_bytes = product(&[elements, product(&steps), limits.element_bytes]);
            if sizes.contains(&elements) && allocated_bytes <= LARGEST_ALLOCATION {
                return RandomLayout { dims, steps, order: order(rng, rank as usize) };
            }
        }
    }

    /// Another operand of the same op: it may broadcast, and has an order of its own.
    pub fn partner(&self, rng: &mut impl Rng) -> Self {
        let dims = self.dims.iter().map(|&dim| if rng.random_bool(BROADCAST) { 1 } else { dim }).collect();
        RandomLayout { dims, steps: self.steps.clone(), order: order(rng, self.dims.len()) }
    }

    pub fn shape(&self, dtype: DType) -> Result<Shape> {
        let whole: Vec<_> = self.dims.iter().zip(&self.steps).map(|(dim, step)| dim * step).collect();
        let dense = Shape::new(dtype, &whole)?.dense_in_order(self.order.iter().rev().copied());
        let strides: Vec<_> = dense.strides().iter().zip(&self.steps).map(|(stride, step)| stride * step).collect();
        Shape::new(dtype, &self.dims)?.with_strides(&strides)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn draws_follow_torchs_distributions() {
        let mut rng = crate::stats::seeded(1);
        let limits = Limits { most_elements: 1 << 25, least_rank: 1, element_bytes: 4 };
        let layouts: Vec<_> = (0..4000).map(|_| RandomLayout::draw(&mut rng, &limits)).collect();
        let partners: Vec<_> = layouts.iter().map(|layout| layout.partner(&mut rng)).collect();
        let near = |of: &[RandomLayout], expected: f64, holds: &dyn Fn(&RandomLayout) -> bool| {
            let fraction = of.iter().filter(|layout| holds(layout)).count() as f64 / of.len() as f64;
            assert!((fraction - expected).abs() < 0.03, "{fraction} against {expected}");
        };
        near(&layouts, 0.4, &|layout| layout.dims.len() == 2);
        near(&layouts, 0.8, &|layout| layout.steps[0] == 1);
        near(&layouts, 0.22, &|layout| layout.dims[0].is_power_of_two());
        near(&layouts, 0.25 * (0.4 / 2.0 + 0.3 * 5.0 / 6.0), &|layout| !layout.order.is_sorted());
        near(&partners, 0.2, &|layout| layout.dims[0] == 1);
        let shapes = layouts.iter().map(|layout| layout.shape(DType::F32).unwrap());
        assert!(
            shapes
                .into_iter()
                .all(|shape| (4096..=1 << 25).contains(&shape.elements()) && shape.storage_bytes() <= 2 << 30)
        );
    }

    #[test]
    fn steps_and_order_make_the_strides() {
        let layout = RandomLayout { dims: vec![3, 5], steps: vec![2, 4], order: vec![1, 0] };
        assert_eq!(layout.shape(DType::F32).unwrap().strides(), [2, 24]);
    }
}
