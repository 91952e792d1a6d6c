use crate::tensor::Number;
use crate::text::{as_cpp_spells, join};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::hash::{Hash, Hasher};

/// The value of a program's parameter.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Param {
    /// A whole number.
    Whole(i64),
    /// Anything else.
    Text(String),
    /// A finite float. Two are equal if their bits are.
    Real(f64),
    /// A boolean. As a define and in expressions it is 0 or 1.
    Bool(bool),
}

/// Parameters by name, in the order they were declared.
pub type Params = indexmap::IndexMap<String, Param>;

/// `A=1 B=2`.
pub(crate) fn settings_text<'a>(params: impl IntoIterator<Item = (&'a String, &'a Param)>) -> String {
    join(params.into_iter().map(|(name, value)| format!("{name}={value}")), " ")
}

impl From<i64> for Param {
    fn from(value: i64) -> Self {
        Param::Whole(value)
    }
}

impl From<f64> for Param {
    /// JSON has no infinity and no NaN, so those become text.
    fn from(value: f64) -> Self {
        if value.is_finite() { Param::Real(value) } else { Param::Text(value.to_string()) }
    }
}

impl From<bool> for Param {
    fn from(value: bool) -> Self {
        Param::Bool(value)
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
    pub fn as_whole(&self) -> Option<i64> {
        match self {
            Param::Whole(value) => Some(*value),
            Param::Text(text) => Number::parse_whole(text),
            Param::Real(value) => (value.fract() == 0.0 && value.abs() < i64::MAX as f64).then_some(*value as i64),
            Param::Bool(value) => Some((*value).into()),
        }
    }

    /// Its value, if it is a finite number in any spelling.
    pub fn as_real(&self) -> Option<f64> {
        let real = match self {
            Param::Real(value) => Some(*value),
            Param::Text(text) => text.trim().parse().ok(),
            _ => None,
        };
        real.filter(|value| value.is_finite()).or_else(|| Some(self.as_whole()? as f64))
    }

    /// One spelling for each value, whatever its type: `1.0`, `true` and `"1"` are all 1.
    pub(crate) fn canonical(&self) -> Param {
        self.as_whole().map(Param::Whole).or_else(|| self.as_real().map(Param::Real)).unwrap_or_else(|| self.clone())
    }

    /// This value in the type of `known`, if it has one there: a command line has only text.
    pub(crate) fn typed_like(self, known: &Param) -> Param {
        // `1e6` is how people write a large size. Only a param that is whole already is known to be no float.
        let is_size = |text: &str| text.contains(['e', 'E']) && text.trim().parse::<f64>().is_ok();
        match (known, &self, self.as_whole(), self.as_real()) {
            (Param::Whole(_), Param::Text(text), Some(whole), _) if is_size(text) => Param::Whole(whole),
            (Param::Bool(_), _, Some(whole @ (0 | 1)), _) => Param::Bool(whole == 1),
            (Param::Real(_), _, _, Some(real)) => Param::Real(real),
            _ => self,
        }
    }

    fn identity(&self) -> (u8, u64, &str) {
        match self {
            Param::Whole(value) => (0, *value as u64, ""),
            Param::Text(text) => (1, 0, text),
            Param::Real(value) => (2, value.to_bits(), ""),
            Param::Bool(value) => (3, (*value).into(), ""),
        }
    }
}

impl PartialEq for Param {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Param {}

impl Hash for Param {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.identity().hash(hasher);
    }
}

impl fmt::Display for Param {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Param::Whole(value) => value.fmt(formatter),
            Param::Text(text) => text.fmt(formatter),
            Param::Real(value) => formatter.pad(&format!("{value:?}")),
            Param::Bool(value) => u8::from(*value).fmt(formatter),
        }
    }
}

#[test]
fn each_type_comes_back_from_json_as_it_was() {
    let all = [1.into(), 1.0.into(), true.into(), Param::Text("1".into()), 1e-7.into(), f64::INFINITY.into()];
    assert_eq!(serde_json::from_str::<[Param; 6]>(&serde_json::to_string(&all).unwrap()).unwrap(), all);
    assert_eq!(join(&all, " "), "1 1.0 1 1 1e-7 inf");
    assert!(all[..4].iter().all(|value| value.canonical() == all[0]));
}
