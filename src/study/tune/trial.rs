use crate::key::{self, Key};
use crate::results::{Check, Failure, Measurement, Method, Status};
use crate::search::Point;
use crate::study::check::CheckResult;
use crate::study::race::Entrant;
use crate::timing::local::Executable;
use crate::timing::{Options, RunTotals, Samples};
use std::mem::take;

/// One candidate that is tried, and its result so far.
#[derive(Default)]
pub(super) struct Trial {
    pub point: Point,
    /// The results are sorted by this.
    pub order: usize,
    /// `None` if it is not journalled.
    pub key: Option<Key<key::Candidate>>,
    /// `None` for a closure, a recorded candidate, and one that has failed.
    pub executable: Option<Executable>,
    /// The index of its device among the run's.
    pub device: usize,
    pub check: CheckResult,
    /// How long its first launch was given, if that was too short. It then keeps its executable.
    pub cut_off_us: Option<f64>,
    /// The hash of its buffers and launches, without its code.
    pub launch_key: Option<Key<key::Candidate>>,
    /// An earlier one with the same code and launch, which is measured for both.
    pub twin_of: Option<Point>,
    /// What one run gets done, by the objective. Without it, that is 1.
    pub work: Option<f64>,
    /// What a model is told, if that is not the first launch's time.
    pub rough_us: Option<f64>,
    /// While it has a time, it may win.
    pub result: Measurement,
}

impl Trial {
    /// Takes its first launch.
    pub fn start(&mut self, first: Samples, options: &Options) {
        let mut totals = RunTotals::default();
        let samples_us = totals.add(first);
        self.update(Measurement {
            status: Status::Slower,
            time_us: samples_us.first().copied(),
            samples_us,
            batch: 1,
            ..totals.into_measurement(Method::Auto, options)
        });
    }

    /// Takes newer figures, and keeps what says which candidate it is.
    pub fn update(&mut self, measured: Measurement) {
        let Measurement { name, params, flops, bytes, benchmark, compiler, library, check, .. } =
            take(&mut self.result);
        self.result = Measurement { name, params, flops, bytes, benchmark, compiler, library, check, ..measured };
    }

    pub fn add_cost_of(&mut self, runs: &Samples) {
        self.result.launches += runs.launches;
        self.result.device_ms += runs.device_us / 1e3;
    }

    pub fn fail(&mut self, failure: Failure) {
        let Measurement { cache, clock, launches, device_ms, .. } = self.result;
        self.update(failure.into_result(Measurement { cache, clock, launches, device_ms, ..Default::default() }));
        if !self.was_cut_off() {
            self.executable = None;
        }
    }

    pub fn add_check(&mut self, later: Option<Check>) {
        if let Some(later) = later
            && self.result.check.is_some()
        {
            later.add_to(&mut self.result.check);
        }
    }

    /// Its result, with a check that agrees with its status. A majority is known only at the end.
    pub fn final_result(&self) -> Measurement {
        let check = self.result.check.clone().and_then(|check| match self.result.status {
            Status::Wrong => Some(Check { passed: false, ..check }),
            Status::Ok | Status::Slower if check.passed => Some(check),
            Status::Ok | Status::Slower => {
                Some(Check { passed: true, against: check.against, elements: check.elements, ..Default::default() })
            }
            _ => None,
        });
        Measurement { check, ..self.result.clone() }
    }

    pub fn was_cut_off(&self) -> bool {
        self.cut_off_us.is_some()
    }

    pub fn entrant(&self) -> Option<Entrant> {
        if self.twin_of.is_some() {
            return None;
        }
        Some(Entrant { candidate: self.point, first_us: self.result.time_us?, totals: (&self.result).into() })
    }
}

/// The index of a point's trial among trials that are in order.
pub(super) fn index_of(trials: &[Trial], point: Point) -> usize {
    trials.binary_search_by_key(&point, |trial| trial.point).expect("only trials are raced")
}
