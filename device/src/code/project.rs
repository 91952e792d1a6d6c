//! A source and the user's headers, as declarations.

use super::macros::Macros;
use super::names::{demangle, spellings};
use super::outline::{Declaration, Kind, Outliner, one_reading};
use super::source::macro_name;
use super::tokens::{without_prose, words};
use std::collections::{HashMap, HashSet};
use std::ops::Range;

/// A kernel can call only what has one of these, on a GPU.
const FOR_DEVICE: [&str; 8] = [
    "__device__",
    "__constant__",
    "__shared__",
    "__managed__",
    "constexpr",
    "consteval",
    "C10_DEVICE",
    "C10_HOST_DEVICE",
];
const FOR_KERNELS: [&str; 2] = ["__global__", "global"];

/// The forms of each file's text that its declarations borrow from. All have the same offsets.
pub(super) struct Texts {
    without_prose: Vec<String>,
    readings: Vec<String>,
}

impl Texts {
    pub fn new<'a>(texts: impl Iterator<Item = &'a String>) -> Self {
        let without_prose = Vec::from_iter(texts.map(|text| without_prose(text)));
        Texts { readings: without_prose.iter().map(|code| one_reading(code)).collect(), without_prose }
    }
}

/// A declaration, and the index of its file. The source's is 0.
pub(super) type Located<'p, 'a> = (usize, &'p Declaration<'a>);

pub(super) struct Project<'a> {
    texts: &'a Texts,
    pub macros: Macros<'a>,
    /// For each file.
    pub outlines: Vec<Vec<Declaration<'a>>>,
    device_words: HashSet<&'a str>,
    kernel_words: HashSet<&'a str>,
}

/// The identifier in an entry: `scale` for `ns::scale<float, 4>`.
pub(super) fn identifier_of(entry: &str) -> String {
    let [.., identifier] = spellings(entry.split('(').next().unwrap_or(entry));
    identifier
}

impl<'a> Project<'a> {
    pub fn new(texts: &'a Texts, defines: &'a [(String, String)]) -> Self {
        let mut macros = Macros::default();
        texts.without_prose.iter().for_each(|code| macros.read(code));
        defines.iter().for_each(|(name, value)| macros.define(macro_name(name), value));
        let outliner = Outliner::new(&macros);
        let outlines = texts.readings.iter().map(|reading| outliner.outline(reading)).collect();
        let device_words = macros.spellings_of(FOR_DEVICE.into_iter().chain(FOR_KERNELS));
        let kernel_words = macros.spellings_of(FOR_KERNELS);
        Project { texts, macros, outlines, device_words, kernel_words }
    }

    /// Those at the top level.
    pub fn declarations(&self) -> impl Iterator<Item = Located<'_, 'a>> {
        self.outlines.iter().enumerate().flat_map(|(file, outline)| outline.iter().map(move |found| (file, found)))
    }

    /// Without comments or literals.
    pub fn code(&self, file: usize) -> &'a str {
        &self.texts.without_prose[file]
    }

    /// Without directives too.
    pub fn reading(&self, file: usize, range: Range<usize>) -> &'a str {
        &self.texts.readings[file][range]
    }

    pub fn head_has(&self, (file, declaration): Located, wanted: &HashSet<&str>) -> bool {
        words(self.reading(file, declaration.head())).any(|word| wanted.contains(word))
    }

    pub fn may_be_for_device(&self, located: Located) -> bool {
        self.head_has(located, &self.device_words)
    }

    pub fn may_be_kernel(&self, located: Located) -> bool {
        self.head_has(located, &self.kernel_words)
    }

    /// Whether it may be one of the kernels that are wanted. `None` is the file's only one, and no entries are all of them.
    pub fn may_be_entry(&self, located: Located, entries: &[Option<String>]) -> bool {
        let (file, declaration) = located;
        let has_name = |entry: &String| {
            let identifier = identifier_of(entry);
            words(self.reading(file, declaration.head())).any(|word| word == identifier)
        };
        let is_wanted = entries.is_empty() || entries.iter().any(|entry| entry.as_ref().is_none_or(has_name));
        is_wanted && self.may_be_kernel(located)
    }

    /// The parts of what the entries may use, without the host's functions: each as a declaration and a text.
    pub fn device_code(&self, entries: &[Option<String>]) -> Vec<(Located<'_, 'a>, &'a str)> {
        let mut pending = self.reached_from(entries);
        let mut parts = Vec::new();
        while let Some(located @ (file, declaration)) = pending.pop() {
            if !declaration.members.is_empty() {
                parts.push((located, &self.code(file)[declaration.head()]));
                pending.extend(declaration.members.iter().map(|member| (file, member)));
            } else if declaration.kind != Kind::Function || self.may_be_for_device(located) {
                parts.push((located, &self.code(file)[declaration.range.clone()]));
            }
        }
        parts
    }

    /// The words of some texts, and of the macros that they use.
    pub fn expanded_words(&self, texts: impl IntoIterator<Item = &'a str>) -> HashSet<&'a str> {
        let mut pending = Vec::from_iter(texts);
        let mut found = HashSet::new();
        while let Some(text) = pending.pop() {
            for word in words(text).filter(|word| found.insert(*word)) {
                pending.extend(self.macros.bodies(word));
            }
        }
        found
    }

    /// The declarations that the entries may use, going by names alone. It may have too many, so it is only ever a
    /// reason to refuse.
    pub fn reached_from(&self, entries: &[Option<String>]) -> Vec<Located<'_, 'a>> {
        let mut by_name = HashMap::<&str, Vec<_>>::new();
        let mut pending = Vec::new();
        for located @ (_, declaration) in self.declarations() {
            let is_nameless = declaration.kind == Kind::MacroUse || declaration.names == ["operator"];
            let is_root = match self.may_be_kernel(located) {
                true => declaration.kind != Kind::Statement && self.may_be_entry(located, entries),
                false => is_nameless && self.may_be_for_device(located),
            };
            if is_root {
                pending.push(located);
            } else if !self.may_be_kernel(located) {
                declaration.names.iter().for_each(|name| by_name.entry(name).or_default().push(located));
            }
        }
        // An instance's arguments may name functions and types.
        let spelt = Vec::from_iter(entries.iter().flatten().map(|entry| demangle(entry)));
        let arguments = spelt.iter().filter_map(|entry| Some(entry.split_once('<')?.1));
        let mut texts = Vec::from_iter(arguments);
        let mut reached = Vec::new();
        let mut seen_words = HashSet::new();
        let mut seen_starts = HashSet::new();
        loop {
            for (file, declaration) in pending.drain(..) {
                if seen_starts.insert((file, declaration.range.start)) {
                    texts.push(&self.code(file)[declaration.range.clone()]);
                    reached.push((file, declaration));
                }
            }
            let Some(text) = texts.pop() else { return reached };
            for word in words(text).filter(|word| seen_words.insert(*word)) {
                pending.extend(by_name.remove(word).unwrap_or_default());
                texts.extend(self.macros.bodies(word));
            }
        }
    }
}
