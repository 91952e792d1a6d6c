use super::Point;
use crate::error::Result;

/// Chooses the points to try, each at most once.
pub(crate) trait Strategy {
    /// `None` if it has no more. Several proposals may be waiting for their results.
    fn propose(&mut self) -> Result<Option<Point>>;

    /// Takes a point's rough time, or `None` if it failed. Results come in the order of the proposals, so a seed gives
    /// one run whatever finishes first.
    fn tell(&mut self, _point: Point, _time_us: Option<f64>) {}
}
