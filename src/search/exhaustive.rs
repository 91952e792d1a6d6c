use super::{Point, Proposer};
use crate::error::Result;

/// Proposes all of some points, in their order.
pub(crate) struct Exhaustive<I>(pub I);

impl<I: Iterator<Item = Point> + Send> Proposer for Exhaustive<I> {
    fn propose(&mut self) -> Result<Option<Point>> {
        Ok(self.0.next())
    }
}
