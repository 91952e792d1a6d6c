use crate::tensor::Number;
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
    /// `1000`, `1_000`, `1e3` and `True` become whole numbers. `2.0`, `0x10` and `true` stay as they are written, which
    /// may matter to a compiler, and count as numbers in expressions.
    fn from(text: &str) -> Self {
        let trimmed = text.trim();
        let keeps_its_spelling = ["true", "false"].contains(&trimmed)
            || trimmed.contains(['x', 'X'])
            || (trimmed.contains('.') && !trimmed.contains(['e', 'E']));
        let text = Param::Text(text.into());
        trimmed.parse().ok().or(text.as_whole().filter(|_| !keeps_its_spelling)).map_or(text, Param::Whole)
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
