//! What a source's macros may stand for. Conditions are ignored, so a macro has each of its bodies.

use super::tokens::{directives, is_word, words};
use std::collections::{HashMap, HashSet};

#[derive(Default)]
pub(super) struct Macros<'a> {
    /// With the parameter list in front.
    bodies: HashMap<&'a str, Vec<&'a str>>,
}

impl<'a> Macros<'a> {
    pub fn define(&mut self, name: &'a str, body: &'a str) {
        // An empty name stands for no token at all.
        if !name.is_empty() {
            self.bodies.entry(name).or_default().push(body);
        }
    }

    /// Takes the `#define`s of a text that has no comments.
    pub fn read(&mut self, code: &'a str) {
        for range in directives(code) {
            if let Some(rest) = code[range].trim_start()[1..].trim_start().strip_prefix("define").map(str::trim_start) {
                let (name, body) = rest.split_at(rest.find(|c| !is_word(c)).unwrap_or(rest.len()));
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

    /// Whether `holds` for a body of this macro, or of one that it uses.
    pub fn may_expand_to(&self, name: &str, holds: impl Fn(&str) -> bool) -> bool {
        let (mut pending, mut seen) = (self.bodies(name).to_vec(), HashSet::new());
        while let Some(body) = pending.pop() {
            if holds(body) {
                return true;
            }
            pending.extend(words(body).filter(|word| seen.insert(*word)).flat_map(|word| self.bodies(word)));
        }
        false
    }

    /// Whether `word` is one of `wanted`, or may stand for one.
    pub fn may_mean(&self, word: &str, wanted: &[&str]) -> bool {
        wanted.contains(&word) || self.may_expand_to(word, |body| words(body).any(|word| wanted.contains(&word)))
    }
}

/// The fixed parts of the names that a body makes with `##`.
pub(super) fn pasted_parts(body: &str) -> Vec<&str> {
    let parameters = body.strip_prefix('(').and_then(|rest| rest.split_once(')')).map_or("", |(list, _)| list);
    let sides = body.match_indices("##").flat_map(|(at, _)| [words(&body[..at]).last(), words(&body[at..]).next()]);
    sides.flatten().filter(|side| side.len() > 2 && words(parameters).all(|parameter| parameter != *side)).collect()
}
