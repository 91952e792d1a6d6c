//! What a model is told of candidates' params.

use super::grid::Axes;
use crate::error::Result;
use crate::results::{Param, Params};
use crate::search::{Axis, Layout, ModelSearch, Point, RandomPoints, Table};
use indexmap::{IndexMap, IndexSet};
use std::sync::Arc;

pub(crate) struct ParamLayout {
    axes: Axes,
    layout: Arc<dyn Layout>,
}

impl ParamLayout {
    pub(super) fn new(axes: Axes, layout: Arc<dyn Layout>) -> Self {
        ParamLayout { axes, layout }
    }

    /// The points `0..count`. Lacking a param counts as one more value of it.
    pub fn of_list(count: usize, params_of: &dyn Fn(Point) -> Params) -> Self {
        let mut seen = IndexMap::<String, (IndexSet<Param>, usize)>::new();
        for (name, value) in (0..count).flat_map(params_of) {
            let (values, uses) = seen.entry(name).or_default();
            values.insert(value);
            *uses += 1;
        }
        let absent = Param::Text(String::new());
        for (values, uses) in seen.values_mut() {
            values.extend((*uses < count).then(|| absent.clone()));
            // Neighbours on an axis are then near in value.
            values.sort_by(|a, b| a.as_real().partial_cmp(&b.as_real()).unwrap_or(std::cmp::Ordering::Equal));
        }
        seen.retain(|_, (values, _)| values.len() > 1);
        let row = |params: Params| {
            seen.iter()
                .filter_map(|(name, (values, _))| values.get_index_of(params.get(name).unwrap_or(&absent)))
                .collect()
        };
        let layout = Arc::new(Table::new((0..count).map(params_of).map(row).collect()));
        ParamLayout {
            axes: seen.into_iter().map(|(name, (values, _))| (name, values.into_iter().collect())).collect(),
            layout,
        }
    }

    /// Whether a model would have anything to go by.
    pub fn varies(&self) -> bool {
        self.axes.values().any(|values| values.len() > 1)
    }

    /// `None` if it is not one of the points. An axis with one value has that, whatever `params` says.
    pub fn point_of(&self, params: &Params) -> Result<Option<Point>> {
        let place = |(name, values): (&String, &Vec<Param>)| {
            if values.len() == 1 {
                return Some(0);
            }
            let wanted = params.get(name)?;
            let exact = values.iter().position(|value| value == wanted);
            exact.or_else(|| values.iter().position(|value| value.canonical() == wanted.canonical()))
        };
        Option::<Vec<_>>::from_iter(self.axes.iter().map(place))
            .map_or(Ok(None), |places| self.layout.point_at(&places))
    }

    pub fn model(&self, source: RandomPoints, seed: u64) -> ModelSearch {
        let axis = |(name, values): (&String, &Vec<Param>)| Axis {
            name: name.clone(),
            numbers: values.iter().map(Param::as_real).collect(),
        };
        ModelSearch::new(self.layout.clone(), &Vec::from_iter(self.axes.iter().map(axis)), source, seed)
    }
}
