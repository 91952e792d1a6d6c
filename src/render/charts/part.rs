//! A band of a chart, as wide as the whole.

use super::panels::Area;
use anyhow::Result;

type Draw<'a> = Box<dyn Fn(&Area) -> Result<()> + 'a>;

pub(super) struct Part<'a> {
    pub height: u32,
    pub draw: Draw<'a>,
}

pub(super) fn part<'a>(height: u32, draw: impl Fn(&Area) -> Result<()> + 'a) -> Part<'a> {
    Part { height, draw: Box::new(draw) }
}
