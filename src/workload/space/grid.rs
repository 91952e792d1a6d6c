use crate::error::{Result, require};
use crate::results::{Param, Params, settings_text};
use crate::text::is_identifier;
use indexmap::IndexMap;
use std::collections::HashSet;

/// The values of each tuned param.
pub(crate) type Axes = IndexMap<String, Vec<Param>>;

/// Params, some of which have a list of values.
#[derive(Clone, Debug, Default)]
pub(crate) struct ParamGrid {
    /// The tuned ones too.
    pub params: Params,
    pub axes: Axes,
}

pub(crate) fn check_param_name(name: &str) -> Result<()> {
    require!(is_identifier(name), "`{name}` cannot be a param's name; use letters, digits and _");
    Ok(())
}

pub(crate) fn check_axis(name: &str, values: &[Param]) -> Result<()> {
    let is_distinct = HashSet::<_>::from_iter(values).len() == values.len();
    require!(is_distinct && !values.is_empty(), "`{name}` needs at least one value, and each only once");
    check_param_name(name)
}

impl ParamGrid {
    /// With each axis at the value in that place of its list.
    pub fn params_at(&self, places: &[usize]) -> Params {
        let mut params = self.params.clone();
        for ((name, values), &place) in self.axes.iter().zip(places) {
            params[name].clone_from(&values[place]);
        }
        params
    }

    pub fn point_name(&self, params: &Params) -> String {
        settings_text(self.axes.keys().map(|name| (name, &params[name])))
    }

    pub fn without_axes(&self) -> Params {
        self.params.clone().into_iter().filter(|(name, _)| !self.axes.contains_key(name)).collect()
    }

    /// Whether there is a choice of values. An axis with one value says something about the problem.
    pub fn is_tuned(&self, name: &str) -> bool {
        self.axes.get(name).is_some_and(|values| values.len() > 1)
    }

    /// The values that say which problem it is.
    pub fn problem(&self) -> Params {
        let value = |(name, value): (&String, &Param)| {
            (name.clone(), self.axes.get(name).map_or(value, |values| &values[0]).clone())
        };
        self.params.iter().filter(|(name, _)| !self.is_tuned(name)).map(value).collect()
    }

    /// Gives a known param one value, in the type that it has.
    pub fn set(&mut self, name: &str, value: Param) {
        let mut value = value.typed_like(&self.params[name]);
        if let Some(values) = self.axes.get_mut(name) {
            let is_typed = |known: &&Param| !matches!(known, Param::Text(_) | Param::Whole(_));
            let listed = values.iter().filter(is_typed).find(|known| known.canonical() == value.canonical());
            if !values.contains(&value)
                && let Some(listed) = listed
            {
                value = listed.clone();
            }
            *values = vec![value.clone()];
        }
        self.params[name] = value;
    }
}
