use super::Point;
use crate::error::{Error, Result, input};
use crate::text::suggest;
use std::fmt;
use std::str::FromStr;

/// How the candidates to try are chosen. Parses from `model`, `random` or `exhaustive`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Strategy {
    /// Each by a model of the times so far.
    Model,
    /// By the seed alone.
    Random,
    /// All of them, in order.
    Exhaustive,
}

const NAMES: [(Strategy, &str); 3] =
    [(Strategy::Model, "model"), (Strategy::Random, "random"), (Strategy::Exhaustive, "exhaustive")];

impl fmt::Display for Strategy {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(NAMES[*self as usize].1)
    }
}

impl FromStr for Strategy {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let found = NAMES.into_iter().find(|(_, name)| name.eq_ignore_ascii_case(text.trim()));
        let unknown = || input!("unknown strategy `{text}`; {}", suggest(text, NAMES.map(|(_, name)| name)));
        found.map(|(strategy, _)| strategy).ok_or_else(unknown)
    }
}

/// A strategy at work: it chooses the points to try, each at most once. Only a model needs more than `propose`.
pub(crate) trait Proposer: Send {
    /// `None` if it has no more. Several proposals may be waiting for their results.
    fn propose(&mut self) -> Result<Option<Point>>;

    /// Takes a point's rough time, or `None` if it failed, in place of any that it was told before.
    fn tell(&mut self, _point: Point, _time_us: Option<f64>) {}

    /// Has these points proposed next, after any that were preferred before.
    fn prefer(&mut self, _points: &[Point]) {}

    /// While this is set, what it is told does not steer it.
    fn draw_at_random(&mut self, _is_random: bool) {}
}
