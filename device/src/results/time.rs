use crate::text::significant;
use std::fmt;

/// A span of time that keeps fractions of a nanosecond. It prints in a fitting unit.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Time(f64);

impl Time {
    /// From microseconds.
    pub const fn from_micros(micros: f64) -> Self {
        Time(micros)
    }

    /// In nanoseconds.
    pub fn as_nanos(self) -> f64 {
        self.0 * 1e3
    }

    /// In microseconds.
    pub fn as_micros(self) -> f64 {
        self.0
    }

    /// In milliseconds.
    pub fn as_millis(self) -> f64 {
        self.0 / 1e3
    }

    /// In seconds.
    pub fn as_secs(self) -> f64 {
        self.0 / 1e6
    }

    /// The fitting unit's name, and how many microseconds it is.
    #[doc(hidden)]
    pub fn unit(self) -> (&'static str, f64) {
        let fits = |(_, micros): &(&str, f64)| self.0.abs() >= micros * 0.99995;
        [("s", 1e6), ("ms", 1e3), ("µs", 1.0)].into_iter().find(fits).unwrap_or(("ns", 1e-3))
    }
}

impl From<std::time::Duration> for Time {
    fn from(duration: std::time::Duration) -> Self {
        Time(duration.as_nanos() as f64 / 1e3)
    }
}

impl fmt::Display for Time {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (unit, micros) = self.unit();
        formatter.pad(&format!("{} {unit}", significant(self.0 / micros)))
    }
}

#[test]
fn prints_four_figures_in_a_fitting_unit() {
    let printed = [0.0, 0.0004, 4.2, 950.14, 999.99, 2.5e6].map(|micros| Time(micros).to_string());
    assert_eq!(printed, ["0 ns", "0.4000 ns", "4.200 µs", "950.1 µs", "1.0000 ms", "2.500 s"]);
}
