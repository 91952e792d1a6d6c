use crate::results::Time;
use serde::{Deserialize, Serialize};
use std::fmt;

/// What one timer or counter has seen.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// Its name.
    pub name: String,
    /// `device` or `host` for a timer, or `counter`.
    pub kind: String,
    /// The intervals in the figures. A counter's warm-up calls are not among them.
    pub count: u64,
    /// Their sum.
    pub total_us: f64,
    /// Their mean, if there are any.
    pub mean_us: Option<f64>,
    /// The shortest.
    pub min_us: Option<f64>,
    /// The longest.
    pub max_us: Option<f64>,
}

impl Summary {
    pub(super) fn new(name: &str, kind: &str) -> Self {
        Summary { name: name.into(), kind: kind.into(), ..Default::default() }
    }

    pub(super) fn add(&mut self, time: Time) {
        let micros = time.as_micros();
        self.count += 1;
        self.total_us += micros;
        self.mean_us = Some(self.total_us / self.count as f64);
        self.min_us = Some(self.min_us.map_or(micros, |least| least.min(micros)));
        self.max_us = Some(self.max_us.map_or(micros, |most| most.max(micros)));
    }

    pub(super) fn clear(&mut self) {
        self.count = 0;
        self.total_us = 0.0;
        self.mean_us = None;
        self.min_us = None;
        self.max_us = None;
    }
}

/// Every timer and counter of a registry. It prints as a table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TimersReport {
    /// The version of the format.
    pub schema: u32,
    /// In the order in which they were made.
    pub timers: Vec<Summary>,
}

impl TimersReport {
    /// The report as indented JSON.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("the report has only text for keys")
    }
}

impl fmt::Display for TimersReport {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let width = self.timers.iter().map(|timer| timer.name.chars().count()).fold(4, usize::max);
        write!(
            formatter,
            "{:width$}  {:7}  {:>9}  {:>10}  {:>10}  {:>10}  {:>10}",
            "name", "kind", "count", "total", "mean", "min", "max"
        )?;
        for Summary { name, kind, count, total_us, mean_us, min_us, max_us } in &self.timers {
            write!(formatter, "\n{name:width$}  {kind:7}  {count:>9}")?;
            for micros in [Some(*total_us), *mean_us, *min_us, *max_us] {
                let cell = micros.map_or("-".into(), |micros| Time::from_micros(micros).to_string());
                write!(formatter, "  {cell:>10}")?;
            }
        }
        Ok(())
    }
}
