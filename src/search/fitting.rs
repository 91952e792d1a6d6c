//! The covariance of a Gaussian process, and learning it: which features matter, and how noisy the scores are.

use super::features::{Feature, distance};
use nalgebra::{DMatrix, DVector};

/// As a share of the scores' variance.
const USUAL_NOISE: f64 = 0.02;
/// It also keeps the matrices well conditioned.
const LEAST_NOISE: f64 = 1e-3;

/// The standard deviation of a weight's logarithm, before anything is measured.
const PRIOR_SPREAD: f64 = 1.0;

const STEPS: usize = 12;
const FIRST_STEP: f64 = 0.3;

pub(super) struct Covariance {
    /// The logarithms of each feature's weight and then of the noise, and what they were before any fit.
    logs: Vec<f64>,
    usual: Vec<f64>,
}

impl Covariance {
    pub fn new(features: &[Feature]) -> Self {
        let usual: Vec<_> =
            features.iter().map(|feature| feature.usual_weight).chain([USUAL_NOISE]).map(f64::ln).collect();
        Covariance { logs: usual.clone(), usual }
    }

    pub fn noise(&self) -> f64 {
        LEAST_NOISE + self.logs[self.logs.len() - 1].exp()
    }

    /// Between one point and each of many. Those have a row each.
    pub fn between(&self, one: &[f32], many: &DMatrix<f32>) -> Vec<f32> {
        let mut sums = vec![0.0; many.nrows()];
        for ((column, &value), log) in many.as_slice().chunks(many.nrows().max(1)).zip(one).zip(&self.logs) {
            let weight = log.exp() as f32;
            sums.iter_mut().zip(column).for_each(|(sum, &other)| *sum -= weight * distance(value, other));
        }
        sums.iter_mut().for_each(|sum| *sum = sum.exp());
        sums
    }

    /// Among some points, with the noise.
    pub fn among(&self, points: &DMatrix<f32>) -> DMatrix<f64> {
        let rows = points.row_iter().flat_map(|row| self.between(&Vec::from_iter(row.iter().copied()), points));
        let count = points.nrows();
        DMatrix::from_iterator(count, count, rows.map(f64::from)) + DMatrix::identity(count, count) * self.noise()
    }

    /// Moves towards the weights that are most probable given these scores. Only the gradient's sign is used, and a step
    /// is halved when that turns, so no line search is needed.
    pub fn fit(&mut self, points: &DMatrix<f32>, scores: &[f64]) {
        let mut steps = vec![(FIRST_STEP, 0.0); self.logs.len()];
        for _ in 0..STEPS {
            let Some(gradient) = self.gradient(points, scores) else { return };
            for (((log, usual), slope), (step, last)) in
                self.logs.iter_mut().zip(&self.usual).zip(gradient).zip(&mut steps)
            {
                let sign = (slope - (*log - usual) / PRIOR_SPREAD.powi(2)).signum();
                *step *= if sign * *last < 0.0 { 0.5 } else { 1.0 };
                *log += sign * *step;
                *last = sign;
            }
        }
    }

    /// Of the log likelihood, with the scores' mean and variance at their best. `None` if all scores are equal.
    fn gradient(&self, points: &DMatrix<f32>, scores: &[f64]) -> Option<Vec<f64>> {
        let count = scores.len();
        let covariance = self.among(points);
        let whitening = whitening(covariance.clone())?;
        let inverse = whitening.transpose() * whitening;
        let scores = DVector::from_column_slice(scores);
        let ones = inverse.column_sum();
        let residuals = scores.add_scalar(-ones.dot(&scores) / ones.sum());
        let weighted = &inverse * &residuals;
        let variance = Some(weighted.dot(&residuals) / count as f64).filter(|variance| *variance > 1e-20)?;
        let surprise = &weighted * weighted.transpose() / variance - inverse;
        let pairs = surprise.component_mul(&covariance).cast::<f32>();
        let of_feature = |(values, log): (&[f32], &f64)| {
            let earlier = |(place, column): (usize, &[f32])| {
                column[..place]
                    .iter()
                    .zip(values)
                    .map(|(pair, &other)| pair * distance(values[place], other))
                    .sum::<f32>()
            };
            -log.exp() * f64::from(pairs.as_slice().chunks(count).enumerate().map(earlier).sum::<f32>())
        };
        let of_noise = 0.5 * surprise.trace() * (self.noise() - LEAST_NOISE);
        Some(points.as_slice().chunks(count).zip(&self.logs).map(of_feature).chain([of_noise]).collect())
    }
}

/// The inverse of a covariance's Cholesky factor: it turns correlated scores into independent ones.
pub(super) fn whitening(covariance: DMatrix<f64>) -> Option<DMatrix<f64>> {
    let identity = DMatrix::identity(covariance.nrows(), covariance.nrows());
    covariance.cholesky()?.l_dirty().solve_lower_triangular(&identity)
}
