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
    /// Digits become a whole number.
    fn from(text: &str) -> Self {
        text.trim().parse().map_or_else(|_| Param::Text(text.into()), Param::Whole)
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
