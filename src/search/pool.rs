//! A Gaussian process's predictions for a pool of untried points. They are updated as points are tried, which costs far
//! less than making them anew.

use super::fitting::{Covariance, whitening};
use nalgebra::{DMatrix, DVector};

pub(super) struct Pool {
    /// The features of each slot's point, and of each point that is tried, a row each.
    untried: DMatrix<f32>,
    tried: DMatrix<f32>,
    whitening: DMatrix<f32>,
    /// For each tried point, its whitened covariance with each slot.
    columns: Vec<Vec<f32>>,
    /// For each slot, the share of its variance that the tried points leave.
    variances: Vec<f32>,
}

/// The mean and the standard deviation of a score.
pub(super) type Prediction = (f32, f32);

pub(super) fn matrix_of(rows: &[Vec<f32>], columns: usize) -> DMatrix<f32> {
    DMatrix::from_fn(rows.len(), columns, |row, column| rows[row][column])
}

impl Pool {
    /// Its slots predict nothing until they are filled.
    pub fn new(covariance: &Covariance, tried: DMatrix<f32>, slots: usize) -> Self {
        let count = tried.nrows();
        let whitening = whitening(covariance.among(&tried)).expect("noise makes a covariance positive definite").cast();
        let untried = DMatrix::zeros(slots, tried.ncols());
        Pool { untried, tried, whitening, columns: vec![vec![0.0; slots]; count], variances: vec![1.0; slots] }
    }

    /// Puts points with these features into these slots.
    pub fn fill(&mut self, covariance: &Covariance, slots: &[usize], features: &[Vec<f32>]) {
        let covariances = features.iter().flat_map(|point| covariance.between(point, &self.tried));
        let whitened = &self.whitening * DMatrix::from_iterator(self.tried.nrows(), slots.len(), covariances);
        for ((&slot, point), values) in slots.iter().zip(features).zip(whitened.column_iter()) {
            self.untried.row_mut(slot).copy_from_slice(point);
            self.variances[slot] = 1.0 - values.norm_squared();
            self.columns.iter_mut().zip(&values).for_each(|(column, &value)| column[slot] = value);
        }
    }

    /// Takes a point as tried. What it scored is not needed yet, so the next proposal can already keep away from it.
    pub fn add_tried(&mut self, covariance: &Covariance, features: &[f32]) {
        let count = self.tried.nrows();
        let noise = covariance.noise() as f32;
        let known = &self.whitening * DVector::from_vec(covariance.between(features, &self.tried));
        let spread = ((1.0 - known.norm_squared()).max(0.0) + noise).sqrt();
        let mut column = covariance.between(features, &self.untried);
        self.add_columns(&mut column, (-&known).as_slice());
        for (value, variance) in column.iter_mut().zip(&mut self.variances) {
            *value /= spread;
            *variance -= *value * *value;
        }
        self.columns.push(column);

        let row = self.whitening.tr_mul(&-known).push(1.0) / spread;
        self.whitening.resize_mut(count + 1, count + 1, 0.0);
        self.whitening.set_row(count, &row.transpose());
        self.tried.resize_vertically_mut(count + 1, 0.0);
        self.tried.row_mut(count).copy_from_slice(features);
    }

    /// One feature of a slot's point.
    pub fn feature(&self, slot: usize, feature: usize) -> f32 {
        self.untried[(slot, feature)]
    }

    fn add_columns(&self, sums: &mut [f32], weights: &[f32]) {
        for (column, weight) in self.columns.iter().zip(weights) {
            sums.iter_mut().zip(column).for_each(|(sum, value)| *sum += weight * value);
        }
    }

    /// For each slot, from the scores of the first of the tried points. The rest are taken to score as predicted.
    pub fn predict(&self, scores: &[f64]) -> Vec<Prediction> {
        let whitening = self.whitening.view((0, 0), (scores.len(), scores.len()));
        let ones = whitening.column_sum();
        let scores = whitening * DVector::from_column_slice(scores).cast::<f32>();
        let mean = ones.dot(&scores) / ones.norm_squared();
        let residuals = scores - ones * mean;
        // While all scores are equal, the least known point is the best to try.
        let scale = (residuals.norm_squared() / residuals.len() as f32).max(1e-8);
        let mut means = vec![mean; self.variances.len()];
        self.add_columns(&mut means, residuals.as_slice());
        means
            .into_iter()
            .zip(&self.variances)
            .map(|(mean, variance)| (mean, (scale * variance.max(1e-6)).sqrt()))
            .collect()
    }
}
