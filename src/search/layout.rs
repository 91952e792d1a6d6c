//! Where points lie, which is all that a model knows of them.

use super::space::{Point, Space};
use crate::error::Result;
use std::collections::HashMap;

#[derive(Clone)]
pub(crate) struct Axis {
    pub name: String,
    /// Each value, if it is a number.
    pub numbers: Vec<Option<f64>>,
}

pub(crate) trait Layout: Send + Sync {
    /// The place of the point's value on each axis.
    fn coordinates(&self, point: Point) -> Vec<usize>;

    /// `None` if there is no such point, or it is ruled out.
    fn point_at(&self, coordinates: &[usize]) -> Result<Option<Point>>;
}

impl Layout for Space {
    fn coordinates(&self, point: Point) -> Vec<usize> {
        self.coordinates(point)
    }

    fn point_at(&self, coordinates: &[usize]) -> Result<Option<Point>> {
        Ok((self.allows(coordinates)? == Some(true)).then(|| self.number_of(coordinates)))
    }
}

/// Points that are given one by one. Point i is row i.
pub(crate) struct Table {
    rows: Vec<Vec<usize>>,
    points: HashMap<Vec<usize>, Point>,
}

impl Table {
    pub fn new(rows: Vec<Vec<usize>>) -> Self {
        Table { points: rows.iter().cloned().zip(0..).collect(), rows }
    }
}

impl Layout for Table {
    fn coordinates(&self, point: Point) -> Vec<usize> {
        self.rows[point].clone()
    }

    fn point_at(&self, coordinates: &[usize]) -> Result<Option<Point>> {
        Ok(self.points.get(coordinates).copied())
    }
}
