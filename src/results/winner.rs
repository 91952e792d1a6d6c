use super::{DeviceInfo, Objective, Param, Params};
use serde::{Deserialize, Serialize};

/// A winner says nothing of a problem that is more than so many times larger or smaller.
#[cfg(feature = "store")]
const FURTHEST_RATIO: f64 = 16.0;

/// The best candidate of a space, for one problem on one model of device.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Winner {
    /// A value for each axis of the space.
    pub params: Params,
    /// Its time at `point`.
    pub time_us: f64,
    /// Whether `point` is the problem that was asked for, and not only the nearest.
    pub exact: bool,
    /// The problem that it won at.
    pub point: Params,
    /// The name of the program file, if there was one.
    pub program: String,
    /// The hash of the code and the space.
    pub family: String,
    /// The hash of what else it depends on: the shapes of data files, and what a Python source draws in.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub details: String,
    /// What it won on.
    pub device: DeviceInfo,
    /// What its outputs were held against: `expect`, `reference`, `majority` or `nothing`.
    pub checked_against: String,
    /// What it was the best by.
    pub objective: Objective,
    /// The flops or the bytes of one run, if the objective goes by those.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub work: Option<f64>,
    /// What set its time apart from the usual, such as `dispatch clock` or `sustained`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<String>,
    /// When, in UTC.
    pub date: String,
}

impl Winner {
    /// How well it was checked.
    #[cfg(feature = "store")]
    pub(crate) fn trust(&self) -> u8 {
        match self.checked_against.as_str() {
            "nothing" => 0,
            "majority" => 1,
            _ => 2,
        }
    }

    /// Whether it is to take the place of another for the same problem. One that was checked less well may be quick
    /// because it is wrong.
    #[cfg(feature = "store")]
    pub(crate) fn outranks(&self, old: &Winner, has_beaten_it: bool) -> bool {
        let cost = |winner: &Winner| winner.time_us / winner.work.unwrap_or(1.0);
        match [self, old].map(Winner::trust) {
            [own, other] if own != other => own > other,
            _ if self.objective != old.objective || self.conditions != old.conditions => self.date >= old.date,
            _ => has_beaten_it || cost(self) < cost(old),
        }
    }

    /// Empty details are not known, and may be any.
    #[cfg(feature = "store")]
    pub(crate) fn may_have_details(&self, details: &str) -> bool {
        self.details.is_empty() || details.is_empty() || self.details == details
    }

    /// Whether the two are of the same code, problem and device.
    #[cfg(feature = "store")]
    pub(crate) fn is_beside(&self, other: &Winner) -> bool {
        (&self.family, &self.details, &self.point, &self.device)
            == (&other.family, &other.details, &other.point, &other.device)
    }

    /// Whether each size of a problem is close enough to its own. A 0 is no size, but turns something off.
    #[cfg(feature = "store")]
    pub(crate) fn is_near(&self, problem: &Params) -> bool {
        problem.iter().all(|(name, value)| match self.point.get(name).and_then(Param::as_real).zip(value.as_real()) {
            Some((own, other)) => own == other || (1.0 / FURTHEST_RATIO..=FURTHEST_RATIO).contains(&(own / other)),
            None => true,
        })
    }

    /// Sizes are as far apart as their ratio is from 1. `None` if the problems differ in anything but numbers.
    pub(crate) fn distance_to(&self, problem: &Params) -> Option<f64> {
        let square = |(name, value): (&String, &Param)| {
            let own = self.point.get(name)?;
            if own.canonical() == value.canonical() {
                return Some(0.0);
            }
            let is_switch = |value: &Param| matches!(value, Param::Bool(_));
            if is_switch(own) || is_switch(value) {
                return None;
            }
            let (own, value) = own.as_real().zip(value.as_real())?;
            // This is the logarithm for large values, and still defined at 0 and below.
            Some((own.asinh() - value.asinh()).powi(2).max(f64::MIN_POSITIVE))
        };
        if problem.len() == self.point.len() { problem.iter().map(square).sum() } else { None }
    }
}
