use crate::tensor::Number;
use crate::text::as_cpp_spells;
use serde::{Deserialize, Serialize};
use std::fmt;

/// The value of a program's parameter.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Param {
    /// A whole number.
    Whole(i64),
    /// Anything else.
    Text(String),
}

/// Parameters by name, in the order they were declared.
pub type Params = indexmap::IndexMap<String, Param>;

impl From<i64> for Param {
    fn from(value: i64) -> Self {
        Param::Whole(value)
    }
}

impl From<&str> for Param {
    /// Digits, with or without `_`, and Python's booleans become whole numbers. `1e3`, `0x10` and `true` keep their
    /// spelling, which matters to a compiler, and count as numbers in expressions.
    fn from(text: &str) -> Self {
        let text = as_cpp_spells(text);
        text.trim().parse().map_or_else(|_| Param::Text(text.clone()), Param::Whole)
    }
}

impl Param {
    /// Its value, if it is a whole number in any spelling.
    pub(crate) fn as_whole(&self) -> Option<i64> {
        match self {
            Param::Whole(value) => Some(*value),
            Param::Text(text) => Number::parse_whole(text),
        }
    }
}

impl fmt::Display for Param {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Param::Whole(value) => value.fmt(formatter),
            Param::Text(text) => text.fmt(formatter),
        }
    }
}
