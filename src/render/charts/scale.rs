//! An axis with round ticks.

use crate::Time;
use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use std::ops::Range;

/// An axis whose ends are further apart than this factor is logarithmic, if it may be.
const WIDE: f64 = 8.0;

#[derive(Clone, PartialEq)]
pub(super) enum Quantity {
    /// In microseconds.
    Time,
    Count,
    Ratio,
    Rate,
    /// A fraction, as a percentage.
    Share,
    /// Places from 0, each with a name.
    Named(Vec<String>),
}

#[derive(Clone)]
pub(super) struct Scale {
    pub title: String,
    quantity: Quantity,
    is_log: bool,
    low: f64,
    high: f64,
    /// In place of round ones.
    ticks: Vec<f64>,
}

fn ends(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let finite = values.into_iter().filter(|value| value.is_finite());
    finite.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0.0, 1.0))
}

impl Scale {
    pub fn linear(title: &str, quantity: Quantity, values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = ends(values);
        let least = if quantity == Quantity::Count { 0.5 } else { (high.abs() * 1e-3).max(1e-6) };
        let margin = ((high - low) * 0.05).max(least);
        let low = if low == 0.0 { low } else { low - margin };
        Scale { title: title.into(), quantity, is_log: false, low, high: high + margin, ticks: Vec::new() }
    }

    /// Logarithmic where the values are far apart.
    pub fn fitting(title: &str, quantity: Quantity, values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = ends(values);
        if low <= 0.0 || high < WIDE * low {
            return Scale::linear(title, quantity, [low, high]);
        }
        let margin = (high / low).powf(0.05);
        Scale { title: title.into(), quantity, is_log: true, low: low / margin, high: high * margin, ticks: Vec::new() }
    }

    pub fn named(title: &str, names: Vec<String>) -> Self {
        let high = names.len() as f64 - 0.4;
        Scale {
            title: title.into(),
            quantity: Quantity::Named(names),
            is_log: false,
            low: -0.6,
            high,
            ticks: Vec::new(),
        }
    }

    /// For a sweep's values, in order: logarithmic if they grow by a factor, with a tick at each if they are few.
    pub fn swept(title: &str, values: &[f64]) -> Self {
        let (low, high) = ends(values.iter().copied());
        let middle = crate::stats::median(values);
        let is_geometric = (middle - (low * high).sqrt()).abs() < (middle - (low + high) / 2.0).abs();
        let scale = if is_geometric { Scale::fitting } else { Scale::linear }(title, Quantity::Rate, [low, high]);
        let place = |value: &f64| scale.map(value, (0, 1000));
        let step = values.len().div_ceil(12).max(1);
        let ticks = Vec::from_iter(values.iter().copied().step_by(step));
        let are_apart = ticks.windows(2).all(|pair| place(&pair[1]) - place(&pair[0]) >= 70);
        Scale { ticks: if are_apart && step < 4 { ticks } else { Vec::new() }, ..scale }
    }

    pub fn is_log(&self) -> bool {
        self.is_log
    }

    fn clamp(&self, value: f64) -> f64 {
        value.clamp(self.low, self.high)
    }

    fn linear_ticks(&self, most: usize) -> Vec<f64> {
        let is_whole = matches!(self.quantity, Quantity::Count | Quantity::Named(_));
        let least = ((self.high - self.low) / most as f64).max(if is_whole { 1.0 } else { 0.0 });
        let decade = 10f64.powf(least.log10().floor());
        let step = decade * [1.0, 2.0, 5.0].into_iter().find(|step| step * decade >= least).unwrap_or(10.0);
        ((self.low / step).ceil() as i64..=(self.high / step).floor() as i64).map(|tick| tick as f64 * step).collect()
    }

    /// At 1, 2 and 5 of each decade if there is room, else at decades.
    fn log_ticks(&self, most: usize) -> Vec<f64> {
        let at = |steps: &[f64]| {
            let decades = self.low.log10().floor() as i32..=self.high.log10().ceil() as i32;
            let all = decades.flat_map(|decade| steps.iter().map(move |step| step * 10f64.powi(decade)));
            Vec::from_iter(all.filter(|tick| (self.low..=self.high).contains(tick)))
        };
        let fine = at(&[1.0, 2.0, 5.0]);
        let coarse = at(&[1.0]);
        let step = coarse.len().div_ceil(most).max(1);
        if fine.len() <= most + 1 { fine } else { coarse.into_iter().step_by(step).collect() }
    }
}

impl Ranged for Scale {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (start, end): (i32, i32)) -> i32 {
        let place = |value: f64| if self.is_log { value.ln() } else { value };
        let share = (place(self.clamp(*value)) - place(self.low)) / (place(self.high) - place(self.low));
        start + (share * f64::from(end - start)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        match hint.max_num_points() {
            0 => Vec::new(),
            _ if !self.ticks.is_empty() => self.ticks.clone(),
            most if self.is_log => self.log_ticks(most),
            most => self.linear_ticks(most),
        }
    }

    fn range(&self) -> Range<f64> {
        self.low..self.high
    }
}

impl ValueFormatter<f64> for Scale {
    fn format_ext(&self, &value: &f64) -> String {
        // Ticks are round, but for the error of a multiplication.
        let round = |value: f64| (value * 1e8).round() / 1e8;
        match &self.quantity {
            Quantity::Time => {
                let (unit, size) = Time::from_micros(if self.is_log { value } else { self.high }).unit();
                format!("{} {unit}", round(value / size))
            }
            Quantity::Count if self.is_log => {
                let (size, prefix) = [(1e9, "G"), (1e6, "M"), (1e3, "k")]
                    .into_iter()
                    .find(|(size, _)| value >= *size)
                    .unwrap_or((1.0, ""));
                format!("{}{prefix}", round(value / size))
            }
            Quantity::Count | Quantity::Rate => round(value).to_string(),
            Quantity::Share => format!("{}%", round(100.0 * value)),
            Quantity::Ratio => format!("{}×", round(value)),
            Quantity::Named(names) => names.get(value as usize).cloned().unwrap_or_default(),
        }
    }
}

#[test]
fn ticks_are_round_on_both_kinds_of_axis() {
    let ticks = |quantity, ends: [f64; 2]| {
        let scale = Scale::fitting("", quantity, ends);
        crate::text::join(scale.key_points(7).iter().map(|tick| scale.format_ext(tick)), ", ")
    };
    assert_eq!(ticks(Quantity::Time, [170.0, 7300.0]), "200 µs, 500 µs, 1 ms, 2 ms, 5 ms");
    assert_eq!(ticks(Quantity::Time, [930.0, 1310.0]), "1 ms, 1.1 ms, 1.2 ms, 1.3 ms");
    assert_eq!(ticks(Quantity::Count, [300.0, 4e6]), "1k, 10k, 100k, 1M");
    assert_eq!(ticks(Quantity::Count, [1.0, 3.0]), "1, 2, 3");
}
