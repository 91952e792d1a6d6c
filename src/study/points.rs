//! Goes over the points of a sweep, for every command. A run with no sweep has one point.
//!
//! An error at a point is that point's result, and the rest go on. The run itself fails only if no point has any other.

use crate::error::{Blame, Error, Result};
use crate::results::{Measurement, Params, settings_text};
use crate::timing::Control;

#[derive(Clone)]
pub(super) struct SweepPoint {
    /// Its position among all points of the run.
    pub index: usize,
    /// The name of what is swept, if the run has several things.
    pub workload: String,
    pub params: Params,
}

impl SweepPoint {
    pub fn all(points: impl Iterator<Item = Params>) -> impl Iterator<Item = SweepPoint> {
        points.enumerate().map(|(index, params)| SweepPoint { index, workload: String::new(), params })
    }

    pub fn label(&self) -> String {
        format!("{} {}", self.workload, settings_text(&self.params)).trim().into()
    }

    /// What stands in a report for its error.
    pub fn failure(&self, name: &str, error: &Error) -> Measurement {
        Measurement { params: self.params.clone(), ..Measurement::failed(name, error) }
    }
}

/// What a run has of the points that it reached.
pub(super) struct Visits<T> {
    pub outcomes: Vec<(SweepPoint, Result<T>)>,
    /// Whether it was stopped, or nothing more could run.
    pub ended_early: bool,
}

/// `visit` may give a partial result when it is stopped, or [`Error::Interrupted`] if it has none.
pub(super) fn visit_each<T>(
    points: impl Iterator<Item = SweepPoint>,
    control: &Control,
    mut visit: impl FnMut(&SweepPoint) -> Result<T>,
) -> Visits<T> {
    let mut outcomes = Vec::new();
    for point in points {
        let outcome = visit(&point);
        let must_end = control.is_stopped() || outcome.as_ref().is_err_and(|error| error.blame() == Blame::Run);
        if !matches!(outcome, Err(Error::Interrupted)) {
            outcomes.push((point, outcome));
        }
        if must_end {
            return Visits { outcomes, ended_early: true };
        }
    }
    Visits { outcomes, ended_early: false }
}

impl<T> Visits<T> {
    /// Fails with the first point's error, if every point has one.
    pub fn unless_all_failed(self) -> Result<Self> {
        if self.outcomes.iter().any(|(_, outcome)| outcome.is_ok()) {
            return Ok(self);
        }
        Err(match self.outcomes.into_iter().next() {
            Some((point, Err(error))) if point.params.is_empty() => error,
            Some((point, Err(error))) => error.within(point.label()),
            _ => Error::Interrupted,
        })
    }

    /// The first that did not fail.
    pub fn first(&self) -> Option<&T> {
        self.outcomes.iter().find_map(|(_, outcome)| outcome.as_ref().ok())
    }
}

#[test]
fn an_error_is_the_runs_only_if_no_point_has_anything_else() {
    let run = |outcomes: &str| {
        let points = SweepPoint::all((0..outcomes.len() as i64).map(|n| [("n".into(), n.into())].into()));
        let visits = visit_each(points, &Control::default(), |point| match outcomes.as_bytes()[point.index] {
            b'.' => Ok(()),
            b'x' => Err(Error::Input("bad".into())),
            b'u' => Err(Error::Unavailable("gone".into())),
            _ => Err(Error::Interrupted),
        });
        match visits.unless_all_failed() {
            Ok(visits) => format!("{} {}", visits.outcomes.len(), visits.ended_early),
            Err(error) => error.to_string(),
        }
    };
    let expected = ["3 false", "n=0: bad", "n=0: bad", "2 true", "1 true", "interrupted"];
    assert_eq!(["x.x", "xx", "x", ".u.", ".i.", "i."].map(run), expected);
}
