//! A program file's values, each of which knows where it stands.

use crate::error::{Error, Result, input};
use crate::expression::{Formula, amount, mentions, substitute};
use crate::key::{KeyBuilder, Kind};
use crate::results::{Param, Params};
use crate::text::suggest;
use toml::de::{DeTable, DeValue};

#[derive(Clone, Debug)]
pub(super) struct Node {
    /// The key that leads to it, or to the list that it is in.
    pub key: String,
    /// Its line, or the T1 field that it came from.
    pub place: Box<str>,
    value: Value,
}

#[derive(Clone, Debug)]
enum Value {
    Whole(i64),
    Bool(bool),
    /// With its spelling.
    Real(f64, Box<str>),
    Text(String),
    List(Vec<Node>),
    Table(Vec<Node>),
    Other,
}

/// So that a program file takes it as it is.
pub(super) fn escaped(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}

impl Node {
    pub fn parse(text: &str) -> Result<Self> {
        let starts: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
        let line_of = |offset: usize| 1 + starts.partition_point(|&end| end < offset);
        let table = DeTable::parse(text).map_err(|error| {
            let line = line_of(error.span().map_or(0, |span| span.start));
            let shown: String = text.lines().nth(line - 1).unwrap_or_default().trim().chars().take(80).collect();
            input!("{line}: this is not valid TOML ({}): {shown}", error.message().trim())
        })?;
        Ok(Self::convert("the file".into(), 1, DeValue::Table(table.into_inner()), &line_of))
    }

    fn convert(key: String, line: usize, value: DeValue, line_of: &dyn Fn(usize) -> usize) -> Self {
        let value = match value {
            DeValue::Integer(number) => {
                i64::from_str_radix(number.as_str(), number.radix()).map_or(Value::Other, Value::Whole)
            }
            DeValue::Float(number) => {
                number.as_str().parse().map_or(Value::Other, |value| Value::Real(value, number.as_str().into()))
            }
            DeValue::Boolean(value) => Value::Bool(value),
            DeValue::String(text) => Value::Text(text.into()),
            DeValue::Array(items) => Value::List(
                items
                    .into_iter()
                    .map(|item| Self::convert(key.clone(), line_of(item.span().start), item.into_inner(), line_of))
                    .collect(),
            ),
            DeValue::Table(entries) => {
                let entry = |(key, value): (toml::Spanned<_>, toml::Spanned<_>)| {
                    let line = line_of(key.span().start);
                    Self::convert(String::from(key.into_inner()), line, value.into_inner(), line_of)
                };
                Value::Table(entries.into_iter().map(entry).collect())
            }
            _ => Value::Other,
        };
        Node { key, place: line.to_string().into(), value }
    }

    pub fn of_param(key: &str, place: &str, value: impl Into<Param>) -> Self {
        let value = match value.into() {
            Param::Whole(value) => Value::Whole(value),
            Param::Bool(value) => Value::Bool(value),
            Param::Real(value) => Value::Real(value, format!("{value:.1}").into()),
            Param::Text(text) => Value::Text(text),
        };
        Node { key: key.into(), place: place.into(), value }
    }

    pub fn of_text(key: &str, place: &str, text: impl Into<String>) -> Self {
        Self::of_param(key, place, Param::Text(text.into()))
    }

    pub fn of_list(key: &str, place: &str, items: Vec<Node>) -> Self {
        Node { key: key.into(), place: place.into(), value: Value::List(items) }
    }

    pub fn of_table(key: &str, place: &str, entries: Vec<Node>) -> Self {
        Node { key: key.into(), place: place.into(), value: Value::Table(entries) }
    }

    /// Puts this node's place ahead of an error.
    pub fn at<T>(&self, result: Result<T>) -> Result<T> {
        result.map_err(|error| error.within(&self.place))
    }

    pub fn error(&self, message: impl std::fmt::Display) -> Error {
        input!("{}: {message}", self.place)
    }

    fn expected(&self, what: &str) -> Error {
        self.error(format_args!("`{}` must be {what}", self.key))
    }

    pub fn entries(&self) -> Result<&[Node]> {
        if let Value::Table(entries) = &self.value { Ok(entries) } else { Err(self.expected("a table")) }
    }

    /// Refuses any key that is not `known`.
    pub fn check_keys(&self, known: &[&str], place: &str) -> Result<()> {
        match self.entries()?.iter().find(|entry| !known.contains(&entry.key.as_str())) {
            Some(entry) => {
                Err(entry.error(format_args!("unknown key `{}` in {place}; {}", entry.key, suggest(&entry.key, known))))
            }
            None => Ok(()),
        }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entries().ok()?.iter().find(|entry| entry.key == key)
    }

    /// The entries of the table at `key`, if there is one.
    pub fn entries_of(&self, key: &str) -> Result<&[Node]> {
        self.get(key).map_or(Ok(&[]), Node::entries)
    }

    /// The items at `key`, if there are any. One value counts as a list of one.
    pub fn items_of(&self, key: &str) -> &[Node] {
        self.get(key).map_or(&[], Node::items)
    }

    pub fn items(&self) -> &[Node] {
        if let Value::List(items) = &self.value { items } else { std::slice::from_ref(self) }
    }

    /// What is in it, if it is a list or a table.
    pub fn parts(&self) -> Option<&[Node]> {
        if let Value::List(nodes) | Value::Table(nodes) = &self.value { Some(nodes) } else { None }
    }

    pub fn param(&self) -> Result<Param> {
        match &self.value {
            Value::Whole(value) => Ok(Param::Whole(*value)),
            // Quotes are how `"007"` keeps its zeros.
            Value::Text(text) if text.len() > 1 && text.starts_with('0') => Ok(Param::Text(text.clone())),
            Value::Text(text) => Ok(text.as_str().into()),
            Value::Bool(value) => Ok(Param::Bool(*value)),
            // `1e6` is how people write a large size.
            Value::Real(value, spelling) if value.fract() == 0.0 && !spelling.contains('.') => Ok((**spelling).into()),
            Value::Real(value, _) => Ok((*value).into()),
            _ => Err(self.expected("a number, a boolean or a string")),
        }
    }

    /// A string as it is written, or a number as text.
    pub fn template(&self) -> Result<String> {
        match &self.value {
            Value::Text(text) => Ok(text.clone()),
            Value::Whole(value) => Ok(value.to_string()),
            Value::Bool(value) => Ok(Param::Bool(*value).to_string()),
            Value::Real(value, _) => Ok(format!("{value:?}")),
            _ => Err(self.expected("a string")),
        }
    }

    /// With its `{…}` replaced.
    pub fn text(&self, params: &Params) -> Result<String> {
        self.at(substitute(&self.template()?, params))
    }

    /// A number, or a string that comes to one.
    pub fn whole<T: TryFrom<i64>>(&self, params: &Params) -> Result<T> {
        let value = match &self.value {
            Value::Whole(value) => *value,
            Value::Text(_) | Value::Real(..) | Value::Bool(_) => {
                self.at(Formula::parse(&self.text(params)?, params).and_then(|formula| formula.whole(params)))?
            }
            _ => return Err(self.expected("a whole number, or an expression in quotes")),
        };
        T::try_from(value).map_err(|_| self.error(format_args!("`{}` cannot be {value}", self.key)))
    }

    /// Whether a string has this name in braces.
    pub fn mentions(&self, name: &str) -> bool {
        matches!(&self.value, Value::Text(text) if mentions(text, name))
    }

    /// Adds it as it is written, but for the entries `left_out` of a table.
    pub fn add_to<K: Kind>(&self, key: &mut KeyBuilder<K>, left_out: &[&str]) {
        match &self.value {
            Value::Whole(value) => key.add((&self.key, value)),
            Value::Bool(value) => key.add((&self.key, value)),
            Value::Real(value, _) => key.add((&self.key, value)),
            Value::Text(text) => key.add((&self.key, text)),
            Value::Other => key.add((&self.key, ())),
            Value::List(nodes) | Value::Table(nodes) => {
                let kept: Vec<_> = nodes.iter().filter(|node| !left_out.contains(&node.key.as_str())).collect();
                key.add((&self.key, [kept.len()]));
                kept.into_iter().for_each(|node| node.add_to(key, &[]));
                key
            }
        };
    }

    /// `rewrite` is given each string, with the keys that lead to it.
    pub fn to_toml(&self, keys: &[&str], rewrite: &dyn Fn(&[&str], &str) -> String) -> toml::Value {
        let entry = |node: &Node| (node.key.clone(), node.to_toml(&[keys, &[&node.key]].concat(), rewrite));
        let is_empty = |node: &&Node| node.parts().is_some_and(<[Node]>::is_empty);
        match &self.value {
            Value::Whole(value) => (*value).into(),
            Value::Bool(value) => (*value).into(),
            Value::Real(value, _) => (*value).into(),
            Value::Text(text) => rewrite(keys, text).into(),
            Value::List(items) => toml::Value::Array(items.iter().map(|item| item.to_toml(keys, rewrite)).collect()),
            Value::Table(entries) => {
                toml::Value::Table(entries.iter().filter(|node| !is_empty(node)).map(entry).collect())
            }
            Value::Other => "".into(),
        }
    }

    pub fn amount(&self, params: &Params) -> Result<f64> {
        self.at(amount(&self.template()?, params))
    }
}
