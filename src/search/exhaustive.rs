use super::{Point, Strategy};
use crate::error::Result;

/// Proposes all of some points, in their order.
pub(crate) struct Exhaustive<I>(pub I);

impl<I: Iterator<Item = Point>> Strategy for Exhaustive<I> {
    fn propose(&mut self) -> Result<Option<Point>> {
        Ok(self.0.next())
    }
}
