//! A value of a JSON document that knows its path. Names and keywords match in any letter case.

use crate::error::{Error, Result, input};
use crate::text::suggest;
use serde_json::Value;

#[derive(Clone)]
pub(super) struct Field<'a> {
    pub value: &'a Value,
    /// Such as `KernelSpecification.Arguments[1].Size`.
    pub place: String,
}

impl<'a> Field<'a> {
    pub fn error(&self, message: impl std::fmt::Display) -> Error {
        input!("{}: {message}", self.place)
    }

    pub fn at<T>(&self, result: Result<T>) -> Result<T> {
        result.map_err(|error| error.within(&self.place))
    }

    /// `None` if it is missing or null.
    pub fn get(&self, name: &str) -> Option<Field<'a>> {
        let (_, value) = self.value.as_object()?.iter().find(|(key, _)| key.trim().eq_ignore_ascii_case(name))?;
        let place = format!("{}.{name}", self.place).trim_start_matches('.').into();
        (!value.is_null()).then_some(Field { value, place })
    }

    pub fn need(&self, name: &str) -> Result<Field<'a>> {
        self.get(name).ok_or_else(|| self.error(format_args!("it has no `{name}`")))
    }

    /// One value counts as a list of one.
    pub fn items_of(&self, name: &str) -> Vec<Field<'a>> {
        let Some(list) = self.get(name) else { return Vec::new() };
        let item = |(place, value)| Field { value, place: format!("{}[{place}]", list.place) };
        list.value.as_array().map_or_else(|| vec![list.clone()], |items| items.iter().enumerate().map(item).collect())
    }

    /// A string, or a number as text.
    pub fn text(&self) -> Result<String> {
        match self.value {
            Value::String(text) => Ok(text.trim().into()),
            Value::Number(number) => Ok(number.to_string()),
            Value::Bool(value) => Ok(u8::from(*value).to_string()),
            _ => Err(self.error("it must be a string or a number")),
        }
    }

    pub fn number(&self) -> Result<f64> {
        self.text()?
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite())
            .ok_or_else(|| self.error("it must be a number"))
    }

    /// Which of `known` the field `name` is, if it is there.
    pub fn keyword(&self, name: &str, known: &[&'static str]) -> Result<Option<&'static str>> {
        let Some(field) = self.get(name) else { return Ok(None) };
        let text = field.text()?;
        let found = known.iter().find(|word| word.eq_ignore_ascii_case(&text));
        found
            .map(|&word| Some(word))
            .ok_or_else(|| field.error(format_args!("hiptime has no `{text}`; {}", suggest(&text, known))))
    }
}
