//! Bayesian optimisation: the next point is the one that a Gaussian process expects to improve most on the best so far.

use super::features::{Feature, features_of};
use super::fitting::Covariance;
use super::layout::{Axis, Layout};
use super::pool::{Pool, Prediction, matrix_of};
use super::random::RandomPoints;
use super::space::Point;
use super::strategy::Proposer;
use crate::error::Result;
use crate::stats::{Random, seeded};
use indexmap::IndexMap;
use rand::seq::{SliceRandom, index};
use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

/// Tried before the model is asked.
const RANDOM_STARTS: usize = 8;

/// The untried points that are weighed for each proposal.
const POOL_SLOTS: usize = 4096;
/// Of those, how many give way to random ones each time.
const RENEWED: usize = 32;
/// What finding one of them may cost on average, in a space where few points pass.
const STEPS_FOR_A_DRAW: usize = 64;
/// A point's neighbours differ from it on one axis. A long axis gives only so many, and so do all axes together.
const NEIGHBOURS_ON_AN_AXIS: usize = 32;
const MOST_NEIGHBOURS: usize = 128;
/// The neighbours of so many of the best points are kept in view.
const LEADERS: usize = 4;

/// The model's cost grows with the cube of its points, so a long run keeps the best, the latest and a sample.
const MOST_MODELLED: usize = 400;
const MOST_FITTED: usize = 160;

/// The covariance is learnt again once there are this many more results, as a share.
const REFIT_GROWTH: f64 = 0.2;
const MOST_BETWEEN_FITS: usize = 100;

/// Kernels' times have narrow peaks, which a fitted model is too sure are not there.
const DEVIATION_FACTOR: f32 = 2.0;
/// What each size that is no power of two takes off the logarithm of a point's promise. Results soon outweigh it.
const ODD_SIZE_PENALTY: f32 = 0.5;

pub(crate) struct ModelSearch {
    layout: Arc<dyn Layout>,
    axis_lengths: Vec<usize>,
    features: Vec<Feature>,
    source: RandomPoints,
    /// Points that left the pool untried. They come back once the source has no more.
    set_aside: VecDeque<Point>,
    preferred: VecDeque<Point>,
    is_random: bool,
    random: Random,
    /// Those that are told come first, each with its speed. A failure's is 0.
    proposed: IndexMap<Point, f64>,
    told: usize,
    next_fit: usize,
    covariance: Covariance,
    pool: Option<Pool>,
    /// The places in `proposed` of the pool's tried points, ascending.
    modelled: Vec<usize>,
    slots: Vec<Option<Point>>,
    pooled: HashSet<Point>,
    /// Those whose neighbours have been brought in since the last fit.
    visited: HashSet<Point>,
}

impl ModelSearch {
    pub fn new(layout: Arc<dyn Layout>, axes: &[Axis], source: RandomPoints, seed: u64) -> Self {
        let features = features_of(axes);
        ModelSearch {
            layout,
            axis_lengths: axes.iter().map(|axis| axis.numbers.len()).collect(),
            covariance: Covariance::new(&features),
            features,
            source,
            set_aside: Default::default(),
            preferred: VecDeque::new(),
            is_random: false,
            random: seeded(seed),
            proposed: Default::default(),
            told: Default::default(),
            next_fit: Default::default(),
            pool: Default::default(),
            modelled: Default::default(),
            slots: Default::default(),
            pooled: Default::default(),
            visited: Default::default(),
        }
    }

    fn features_at(&self, point: Point) -> Vec<f32> {
        let coordinates = self.layout.coordinates(point);
        self.features.iter().map(|feature| feature.at(&coordinates)).collect()
    }

    fn tried_features(&self, places: &[usize]) -> nalgebra::DMatrix<f32> {
        let points = places.iter().filter_map(|&place| self.proposed.get_index(place));
        matrix_of(&Vec::from_iter(points.map(|(&point, _)| self.features_at(point))), self.features.len())
    }

    fn is_new(&self, point: Point) -> bool {
        !self.proposed.contains_key(&point) && !self.pooled.contains(&point)
    }

    /// For the pool, which can do with fewer.
    fn draw(&mut self, most: usize) -> Result<Vec<Point>> {
        let mut points = indexmap::IndexSet::new();
        let mut steps = most * STEPS_FOR_A_DRAW;
        while points.len() < most {
            let Some(point) = self.source.next_within(&mut steps)?.or_else(|| self.set_aside.pop_front()) else {
                break;
            };
            points.extend(Some(point).filter(|&point| self.is_new(point)));
        }
        Ok(points.into_iter().collect())
    }

    fn any_untried(&mut self) -> Result<Option<Point>> {
        while let Some(point) = self.source.propose()?.or_else(|| self.set_aside.pop_front()) {
            if !self.proposed.contains_key(&point) {
                return Ok(Some(point));
            }
        }
        Ok(self.slots.iter().flatten().copied().find(|point| !self.proposed.contains_key(point)))
    }

    fn speed(&self, place: usize) -> f64 {
        self.proposed[place]
    }

    /// Shares of the best speed, so that slow outliers do not dominate. A failure counts as the slowest.
    fn scores(&self, places: &[usize]) -> Vec<f64> {
        let speeds =
            Vec::from_iter(places.iter().take_while(|&&place| place < self.told).map(|&place| self.speed(place)));
        let best = speeds.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        let slowest = speeds.iter().copied().filter(|&speed| speed > 0.0).fold(best, f64::min);
        let failure = if slowest < best { slowest } else { 0.0 };
        speeds.iter().map(|speed| speed.max(failure) / best).collect()
    }

    fn fastest(&self, count: usize) -> Vec<usize> {
        let mut places = Vec::from_iter(0..self.told);
        places.sort_by(|&a, &b| self.speed(b).total_cmp(&self.speed(a)));
        places.truncate(count);
        places
    }

    /// At most so many results, ascending: half are the fastest, a quarter the latest, and the rest random.
    fn sample_of_results(&mut self, most: usize) -> Vec<usize> {
        let mut places = indexmap::IndexSet::<_>::from_iter(self.fastest(most / 2));
        places.extend(self.told.saturating_sub(most / 4)..self.told);
        places.extend(index::sample(&mut self.random, self.told, most.min(self.told)));
        places.truncate(most);
        places.sort_unstable();
        places.into_iter().collect()
    }

    /// Learns the covariance again, and makes the pool's predictions anew.
    fn refit(&mut self) -> Result<()> {
        let fitted = self.sample_of_results(MOST_FITTED);
        self.covariance.fit(&self.tried_features(&fitted), &self.scores(&fitted));
        self.next_fit = self.told + ((self.told as f64 * REFIT_GROWTH) as usize).clamp(2, MOST_BETWEEN_FITS);
        self.modelled = self.sample_of_results(MOST_MODELLED);
        self.modelled.extend((self.told..self.proposed.len()).take(MOST_MODELLED));
        self.visited.clear();

        self.slots.retain(|slot| slot.is_some_and(|point| !self.proposed.contains_key(&point)));
        self.pooled = self.slots.iter().flatten().copied().collect();
        let drawn = self.draw(POOL_SLOTS - self.slots.len())?;
        self.pooled.extend(&drawn);
        self.slots.extend(drawn.into_iter().map(Some));
        let features = Vec::from_iter(self.slots.iter().flatten().map(|&point| self.features_at(point)));
        let mut pool = Pool::new(&self.covariance, self.tried_features(&self.modelled), features.len());
        pool.fill(&self.covariance, &Vec::from_iter(0..features.len()), &features);
        self.pool = Some(pool);
        Ok(())
    }

    fn neighbours(&mut self, point: Point) -> Result<Vec<Point>> {
        let origin = self.layout.coordinates(point);
        let mut moves = Vec::new();
        let mut found = Vec::new();
        for (axis, &length) in self.axis_lengths.iter().enumerate() {
            let adjacent = [origin[axis].saturating_sub(1), (origin[axis] + 1).min(length - 1)];
            let others = index::sample(&mut self.random, length, length.min(NEIGHBOURS_ON_AN_AXIS));
            moves.extend(adjacent.into_iter().chain(others).map(|place| (axis, place)));
        }
        moves.shuffle(&mut self.random);
        for (axis, place) in moves {
            let mut coordinates = origin.clone();
            coordinates[axis] = place;
            found.extend(self.layout.point_at(&coordinates)?.filter(|&point| self.is_new(point)));
            if found.len() == MOST_NEIGHBOURS {
                break;
            }
        }
        Ok(found)
    }

    /// The slots, the most promising first and the empty ones last.
    fn ranking(&self) -> Vec<usize> {
        let scores = self.scores(&self.modelled);
        let best = scores.iter().copied().fold(0.0, f64::max) as f32;
        let Some(pool) = &self.pool else { return Vec::new() };
        let sizes = Vec::from_iter((0..self.features.len()).filter(|&feature| self.features[feature].marks_powers));
        let promise = |(slot, (mean, deviation)): (usize, Prediction)| {
            let odd_sizes: f32 = sizes.iter().map(|&feature| 1.0 - pool.feature(slot, feature)).sum();
            let expected = expected_improvement((mean, DEVIATION_FACTOR * deviation), best);
            self.slots[slot].map_or(f32::MIN, |_| expected - ODD_SIZE_PENALTY * odd_sizes)
        };
        let mut ranked = Vec::from_iter(pool.predict(&scores).into_iter().enumerate().map(promise).zip(0..));
        ranked.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        ranked.into_iter().map(|(_, slot)| slot).collect()
    }

    /// In a space larger than the pool, the least promising points give way to random ones, and to the neighbours of
    /// the most promising and of the leaders.
    fn renew_pool(&mut self) -> Result<()> {
        let ranking = self.ranking();
        let leaders = self.fastest(LEADERS).into_iter().filter_map(|place| Some(*self.proposed.get_index(place)?.0));
        let centres = Vec::from_iter(ranking.first().and_then(|&slot| self.slots[slot]).into_iter().chain(leaders));
        let mut arrivals = indexmap::IndexSet::new();
        for centre in centres {
            if self.visited.insert(centre) {
                arrivals.extend(self.neighbours(centre)?);
            }
        }
        arrivals.extend(self.draw(RENEWED)?);
        let slots = Vec::from_iter(ranking.iter().rev().take(arrivals.len().min(ranking.len().div_ceil(2))).copied());
        self.set_aside.extend(arrivals.drain(slots.len()..));
        for (&slot, &point) in slots.iter().zip(&arrivals) {
            self.pooled.insert(point);
            self.set_aside.extend(self.slots[slot].replace(point).inspect(|left| _ = self.pooled.remove(left)));
        }
        let features = Vec::from_iter(arrivals.iter().map(|&point| self.features_at(point)));
        self.pool.iter_mut().for_each(|pool| pool.fill(&self.covariance, &slots, &features));
        Ok(())
    }

    fn most_promising(&mut self) -> Result<Option<Point>> {
        if self.told >= self.next_fit {
            self.refit()?;
        }
        self.renew_pool()?;
        let Some(point) = self.ranking().first().and_then(|&slot| self.slots[slot].take()) else { return Ok(None) };
        self.pooled.remove(&point);
        self.modelled.push(self.proposed.len());
        let features = self.features_at(point);
        self.pool.iter_mut().for_each(|pool| pool.add_tried(&self.covariance, &features));
        Ok(Some(point))
    }
}

impl Proposer for ModelSearch {
    fn propose(&mut self) -> Result<Option<Point>> {
        let mut point =
            std::iter::from_fn(|| self.preferred.pop_front()).find(|point| !self.proposed.contains_key(point));
        if point.is_none() && !self.is_random && self.proposed.len() >= RANDOM_STARTS && self.told >= 2 {
            point = self.most_promising()?;
        }
        if point.is_none() {
            point = self.any_untried()?;
        }
        if let Some(point) = point {
            // The pool knows only of what was taken from it.
            if self.modelled.last() != Some(&self.proposed.len()) {
                self.next_fit = 0;
            }
            self.proposed.insert(point, 0.0);
        }
        Ok(point)
    }

    fn tell(&mut self, point: Point, time_us: Option<f64>) {
        let (place, before) = self.proposed.insert_full(point, time_us.map_or(0.0, |time_us| 1.0 / time_us.max(1e-30)));
        // The pool takes results in the order of its proposals, so any other has it made anew.
        if place > self.told || before.is_none() {
            self.proposed.move_index(place, self.told);
            self.next_fit = 0;
        }
        self.told += usize::from(place >= self.told);
    }

    fn prefer(&mut self, points: &[Point]) {
        self.preferred.extend(points);
    }

    fn draw_at_random(&mut self, is_random: bool) {
        self.is_random = is_random;
    }
}

/// Its logarithm, as most are too small for a float. The logistic distribution stands in for the normal: its integral is
/// elementary, and its longer tails suit kernels' times.
fn expected_improvement((mean, deviation): Prediction, best: f32) -> f32 {
    let scale = deviation * 3f32.sqrt() / std::f32::consts::PI;
    let ahead = (mean - best) / scale;
    scale.ln()
        + match ahead {
            ..-15.0 => ahead,
            15.0.. => ahead.ln(),
            _ => ahead.exp().ln_1p().ln(),
        }
}
