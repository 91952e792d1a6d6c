//! How options' values are deserialised. A message says what to write, and the caller names the option.

use serde::de::{Deserialize, Deserializer, Error};
use serde_json::Value;
use std::str::FromStr;
use std::time::Duration;

pub(crate) fn whole<'de, D: Deserializer<'de>, T: TryFrom<u64>>(source: D) -> Result<T, D::Error> {
    let value = Value::deserialize(source)?;
    let flaw = match value.as_f64() {
        Some(number) if number < 0.0 => "cannot be negative",
        Some(number) if number >= u64::MAX as f64 => "is too large",
        _ => "is not a whole number",
    };
    value.as_u64().and_then(|number| T::try_from(number).ok()).ok_or_else(|| Error::custom(format!("{value} {flaw}")))
}

pub(crate) fn seconds<'de, D: Deserializer<'de>>(source: D) -> Result<Duration, D::Error> {
    let value = Value::deserialize(source)?;
    let duration = value.as_f64().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or_else(|| Error::custom(format!("{value} is no duration; give a finite number of seconds above 0")))
}

/// As the command line spells it.
pub(crate) fn name<'de, D: Deserializer<'de>, T: FromStr<Err = crate::Error>>(source: D) -> Result<T, D::Error> {
    String::deserialize(source)?.parse().map_err(Error::custom)
}

pub(crate) fn names<'de, D: Deserializer<'de>, T: FromStr<Err = crate::Error>>(source: D) -> Result<Vec<T>, D::Error> {
    Vec::<String>::deserialize(source)?.iter().map(|name| name.parse().map_err(Error::custom)).collect()
}

fn optional<'de, D: Deserializer<'de>, T>(
    source: D,
    read: fn(Value) -> Result<T, serde_json::Error>,
) -> Result<Option<T>, D::Error> {
    Option::<Value>::deserialize(source)?.map(read).transpose().map_err(Error::custom)
}

pub(crate) fn optional_whole<'de, D: Deserializer<'de>, T: TryFrom<u64>>(source: D) -> Result<Option<T>, D::Error> {
    optional(source, whole)
}

pub(crate) fn optional_seconds<'de, D: Deserializer<'de>>(source: D) -> Result<Option<Duration>, D::Error> {
    optional(source, seconds)
}

pub(crate) fn optional_name<'de, D: Deserializer<'de>, T: FromStr<Err = crate::Error>>(
    source: D,
) -> Result<Option<T>, D::Error> {
    optional(source, name)
}
