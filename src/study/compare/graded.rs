//! Functions that are each compared with the old one in a process of their own, and the one report of them all.

use super::functions::visit_points;
use super::options::CompareOptions;
use super::ranking::{PointResults, Ranking, typical};
use crate::error::{Error, Result};
use crate::results::{DeviceInfo, Failure, Measurement, Report, WarningList};
use crate::study::check::Functions;
use crate::study::measure::new_report;
use crate::study::points::{SweepPoint, Visits};
use crate::workload::Sweep;
use serde::{Deserialize, Serialize};
use std::time::Instant;

/// What one process found at each point.
#[derive(Serialize, Deserialize)]
pub struct Graded {
    device: DeviceInfo,
    points: Vec<Result<PointResults, Failure>>,
}

/// What all processes of one comparison have in common.
pub struct Grading<'a> {
    /// The old function's name, and then the new ones'.
    pub names: &'a [String],
    /// The points.
    pub sweep: &'a Sweep,
    /// The seed of the first inputs.
    pub seed: u64,
    /// How to compare.
    pub settings: &'a CompareOptions,
}

impl Grading<'_> {
    fn ranking(&self) -> Result<Ranking<'_>> {
        Ranking::new(self.names.len() - 1, self.sweep.len(), self.settings)
    }

    /// Compares the function of this index, which `functions_at` has as its number 1. With 0 it times the old one alone.
    pub fn grade<F: Functions>(&self, index: usize, functions_at: impl FnMut(usize) -> Result<F>) -> Result<Graded> {
        // Its intervals are as wide as among all the others.
        let ranking = Ranking { candidates: usize::from(index > 0), ..self.ranking()? };
        let names = [self.names[0].clone(), self.names[index].clone()];
        let (visits, device) = visit_points(&ranking, &names, self.sweep, functions_at, self.seed)?;
        let points = visits.outcomes.into_iter().map(|(_, outcome)| outcome.map_err(|error| (&error).into()));
        Ok(Graded { device, points: points.collect() })
    }

    /// `outcomes` has one for each new function: an error is what ended its process. `old_alone` is for when all ended so.
    pub fn report(&self, outcomes: Vec<Result<Graded>>, old_alone: Option<Graded>, began: Instant) -> Result<Report> {
        let finished = outcomes.iter().flatten().chain(&old_alone).next();
        let device = finished.map(|graded| graded.device.clone()).unwrap_or_default();
        let mut old_alone = old_alone.into_iter().flat_map(|graded| graded.points);
        let mut by_function =
            Vec::from_iter(outcomes.into_iter().map(|graded| graded.map(|graded| graded.points.into_iter())));
        let at_point = |point: SweepPoint| {
            let mut merged = Merged::default();
            merged.old.extend(old_alone.next().and_then(|found| found.ok()?.old));
            for (name, points) in self.names[1..].iter().zip(&mut by_function) {
                let found = points.as_mut().map(|points| points.next()).map_err(|error| Failure::from(&*error));
                match found.and_then(|found| found.unwrap_or_else(|| Err((&Error::Interrupted).into()))) {
                    Ok(found) => merged.add(found),
                    Err(failure) => merged.add_failure(point.failure(name, &failure.into())),
                }
            }
            let found = merged.finish();
            (point, found)
        };
        let outcomes = SweepPoint::all(self.sweep.points()).map(at_point).collect();
        let report = Report { seed: self.seed, ..new_report(&device, Vec::new(), &self.settings.options, began) };
        Ok(self.ranking()?.report(Visits { outcomes, ended_early: false }, report))
    }
}

/// One point, from all processes.
#[derive(Default)]
struct Merged {
    old: Vec<Measurement>,
    found: PointResults,
}

impl Merged {
    fn add(&mut self, found: PointResults) {
        self.old.extend(found.old);
        self.found.new.extend(found.new);
        self.found.warnings.add_distinct(found.warnings);
    }

    fn add_failure(&mut self, result: Measurement) {
        self.found.new.push((result, None));
    }

    /// If no process could time the old one here, the point itself has failed.
    fn finish(self) -> Result<PointResults> {
        match (typical(self.old), self.found.new.first()) {
            (None, Some((first, _))) => Err(Failure(first.status, first.error.clone().unwrap_or_default()).into()),
            (old, _) => Ok(PointResults { old, ..self.found }),
        }
    }
}
