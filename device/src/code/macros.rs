//! What a source's macros may stand for. Conditions are ignored, so a macro has each of its bodies.

use super::tokens::{directives, is_word, words};
use std::collections::{HashMap, HashSet};

#[derive(Default)]
pub(super) struct Macros<'a> {
    /// With the parameter list in front.
    bodies: HashMap<&'a str, Vec<&'a str>>,
    /// For each word, the macros that have it in a body.
    users: HashMap<&'a str, Vec<&'a str>>,
}

impl<'a> Macros<'a> {
    pub fn define(&mut self, name: &'a str, body: &'a str) {
        // An empty name stands for no token at all.
        if !name.is_empty() {
            self.bodies.entry(name).or_default().push(body);
            words(body).for_each(|word| self.users.entry(word).or_default().push(name));
        }
    }

    /// Takes the `#define`s of a text that has no comments.
    pub fn read(&mut self, code: &'a str) {
        for range in directives(code) {
            if let Some((name, body)) = definition(&code[range]) {
                self.define(name, body);
            }
        }
    }

    pub fn bodies(&self, name: &str) -> &[&'a str] {
        self.bodies.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn has_parameters(&self, name: &str) -> bool {
        self.bodies(name).iter().any(|body| body.starts_with('('))
    }

    /// These words, and every macro that may expand to one of them.
    pub fn spellings_of(&self, wanted: impl IntoIterator<Item = &'a str>) -> HashSet<&'a str> {
        let mut found = HashSet::new();
        let mut pending = Vec::from_iter(wanted);
        while let Some(word) = pending.pop() {
            if found.insert(word) {
                pending.extend(self.users.get(word).into_iter().flatten());
            }
        }
        found
    }

    /// The macros that may expand to a body for which `holds`.
    pub fn those_with(&self, holds: impl Fn(&str) -> bool) -> HashSet<&'a str> {
        let direct = self.bodies.iter().filter(|(_, bodies)| bodies.iter().any(|body| holds(body)));
        self.spellings_of(direct.map(|(name, _)| *name))
    }
}

/// What follows `#keyword` in a directive.
pub(super) fn operand<'a>(directive: &'a str, keyword: &str) -> Option<&'a str> {
    let rest = directive.trim_start().strip_prefix('#')?.trim_start().strip_prefix(keyword)?;
    (!rest.starts_with(is_word)).then(|| rest.trim_start_matches(|c: char| c.is_whitespace() || c == '\\'))
}

/// The name and the body of a `#define`.
pub(super) fn definition(directive: &str) -> Option<(&str, &str)> {
    let rest = operand(directive, "define")?;
    Some(rest.split_at(rest.find(|c| !is_word(c)).unwrap_or(rest.len())))
}
