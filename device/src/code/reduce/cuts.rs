//! What has been left out of a source so far.

use crate::code::outline::{CLASSES, Declaration, Kind};
use crate::code::project::{Located, Project};
use crate::code::tokens::{directives, words};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

/// How much of a declaration is gone, in the order that it goes.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Extent {
    /// The body is still compiled, under another name, so that an assertion in it can fail.
    BodyApart,
    /// A call of the function is left for the linker to refuse. Overloads are chosen as they were.
    Body,
    /// Nothing that a kernel could use is gone.
    Whole,
    /// Its names are taken by empty namespaces. A use of one is an error, and never finds something else of that name.
    Poisoned,
}

struct Cut<'p, 'a> {
    declaration: &'p Declaration<'a>,
    /// The declaration at the top level that it is, or is in.
    outermost: &'p Declaration<'a>,
    extent: Extent,
    /// What the compiler said of it.
    errors: Vec<String>,
}

pub(super) struct Cuts<'p, 'a> {
    project: &'p Project<'a>,
    entries: &'p [Option<String>],
    by_name: HashMap<&'a str, Vec<Located<'p, 'a>>>,
    type_words: HashSet<&'a str>,
    assertion_words: HashSet<&'a str>,
    device_words: HashSet<&'a str>,
    /// By file and offset.
    cuts: BTreeMap<(usize, usize), Cut<'p, 'a>>,
    /// Those of this round. A declaration goes one step further in a round, however many errors it has.
    advanced: HashSet<(usize, usize)>,
}

fn containing<'p, 'a>(declarations: &'p [Declaration<'a>], offset: usize) -> Option<&'p Declaration<'a>> {
    let index = declarations.partition_point(|declaration| declaration.range.end <= offset);
    declarations.get(index).filter(|declaration| declaration.range.contains(&offset))
}

impl<'p, 'a> Cuts<'p, 'a> {
    pub fn new(project: &'p Project<'a>, entries: &'p [Option<String>]) -> Self {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for located @ (_, declaration) in project.declarations() {
            declaration.names.iter().for_each(|name| by_name.entry(*name).or_default().push(located));
        }
        Cuts {
            project,
            entries,
            by_name,
            type_words: project.macros.spellings_of(CLASSES.into_iter().chain(["enum", "typedef", "using"])),
            assertion_words: project.macros.spellings_of(["static_assert"]),
            device_words: project.expanded_words(project.device_code(entries).into_iter().map(|(_, text)| text)),
            cuts: BTreeMap::new(),
            advanced: HashSet::new(),
        }
    }

    /// Tells whether anything more was left out in the round that has ended.
    pub fn end_round(&mut self) -> bool {
        !std::mem::take(&mut self.advanced).is_empty()
    }

    /// Leaves out more of what is at the first of `offsets` that has a declaration. False if nothing there can go.
    pub fn cut_at(&mut self, file: usize, offsets: &[usize], error: &str) -> bool {
        let outline = &self.project.outlines[file];
        let Some((outermost, offset)) = offsets.iter().find_map(|&offset| Some((containing(outline, offset)?, offset)))
        else {
            return false;
        };
        if self.project.may_be_entry((file, outermost), self.entries) && outermost.kind != Kind::Statement {
            return false;
        }
        let nesting = std::iter::successors(Some(outermost), |outer| containing(&outer.members, offset));
        let innermost = nesting.last().unwrap_or(outermost);
        if let Some(cut) = self.cuts.get_mut(&(file, innermost.range.start))
            && self.advanced.contains(&(file, innermost.range.start))
        {
            cut.errors.push(error.into());
            return true;
        }
        let cut = |extent| Cut { declaration: innermost, outermost, extent, errors: vec![error.into()] };
        match self.next_extent((file, innermost), outermost) {
            Some(extent) => self.advance(file, cut(extent)),
            None => self.poison((file, outermost), error),
        }
    }

    /// The next step short of poisoning, if there is one.
    fn next_extent(&self, located: Located, outermost: &Declaration) -> Option<Extent> {
        let (file, declaration) = located;
        let extent = self.cuts.get(&(file, declaration.range.start)).map(|cut| cut.extent);
        let is_member = !std::ptr::eq(declaration, outermost);
        let head = self.project.reading(file, declaration.head());
        let is_specialisation = head.split_whitespace().collect::<String>().contains("template<>");
        // Its class or its namespace declares it, so all of it is only a body.
        let is_declared_elsewhere = declaration.is_qualified && !is_specialisation;
        if let Some(body) = declaration.body.clone()
            && declaration.kind != Kind::Class
            && declaration.members.is_empty()
        {
            let asserts =
                words(self.project.reading(file, body.clone())).any(|word| self.assertion_words.contains(word));
            match extent {
                None if asserts
                    && !is_declared_elsewhere
                    && self.project.reading(file, body.clone()).starts_with('{') =>
                {
                    return Some(Extent::BodyApart);
                }
                None if is_declared_elsewhere => return Some(Extent::Whole),
                None => return Some(Extent::Body),
                Some(Extent::BodyApart) => return Some(Extent::Body),
                Some(_) => {}
            }
        }
        // A macro of a skipped header may stand for `__device__`, and a trait may ask whether a name exists.
        let is_out_of_sight = match declaration.names[..] {
            ["operator"] => !words(head).any(|word| word.contains('_') && !word.contains(char::is_lowercase)),
            _ => !declaration.names.iter().any(|name| self.device_words.contains(name)),
        };
        let is_for_host = !self.project.may_be_for_device(located) && is_out_of_sight;
        let can_go_unseen = match declaration.kind {
            Kind::Statement => true,
            Kind::MacroUse => is_for_host && !is_member && !self.project.head_has(located, &self.type_words),
            // A virtual function or a constructor changes what its class is.
            Kind::Function if is_member => {
                is_for_host && !words(head).any(|word| word == "virtual") && declaration.names != outermost.names
            }
            Kind::Function => {
                is_for_host && (declaration.names == ["operator"] || self.overloads_device_code(declaration))
            }
            Kind::Class | Kind::Other => false,
        };
        can_go_unseen.then_some(Extent::Whole)
    }

    fn of_its_names(&self, declaration: &Declaration) -> Vec<Located<'p, 'a>> {
        let all = declaration.names.iter().flat_map(|name| self.by_name.get(name).into_iter().flatten());
        all.copied().filter(|(_, other)| other.scope == declaration.scope).collect()
    }

    /// Device code never calls a host function, so the overloads that it can call stay.
    fn overloads_device_code(&self, declaration: &Declaration) -> bool {
        let is_device_function =
            |&located: &Located| located.1.kind == Kind::Function && self.project.may_be_for_device(located);
        self.of_its_names(declaration).iter().any(is_device_function)
    }

    /// Leaves out a declaration with all that share its names. False if that cannot be done safely.
    fn poison(&mut self, (_, declaration): Located<'p, 'a>, error: &str) -> bool {
        let has_own_names =
            !declaration.is_qualified && declaration.kind != Kind::MacroUse && declaration.names != ["operator"];
        let all = self.of_its_names(declaration);
        if !has_own_names || all.iter().any(|&located| self.project.may_be_entry(located, self.entries)) {
            return false;
        }
        let mut has_advanced = false;
        for (file, other) in all.into_iter().filter(|(_, other)| !other.is_qualified) {
            let cut =
                Cut { declaration: other, outermost: other, extent: Extent::Poisoned, errors: vec![error.into()] };
            has_advanced |= self.advance(file, cut) || self.advanced.contains(&(file, other.range.start));
        }
        has_advanced
    }

    fn advance(&mut self, file: usize, mut cut: Cut<'p, 'a>) -> bool {
        let key = (file, cut.declaration.range.start);
        if let Some(earlier) = self.cuts.get_mut(&key) {
            if earlier.extent >= cut.extent {
                return false;
            }
            // The first errors are of the source as it was written.
            cut.errors = std::mem::take(&mut earlier.errors);
        }
        self.cuts.insert(key, cut);
        self.advanced.insert(key)
    }

    /// For a function with no body that something still calls: its callers become errors, and can go in their turn.
    pub fn poison_undefined(&mut self, name: &str) {
        let is_named = |cut: &&Cut| cut.declaration.names.contains(&name);
        let found = self.cuts.iter().filter(|(_, cut)| is_named(cut)).map(|(&(file, _), cut)| (file, cut.outermost));
        for located in Vec::from_iter(found) {
            self.poison(located, "");
        }
    }

    /// What the compiler said of the parts that the entries may need.
    pub fn errors_in_reach(&self) -> Vec<&str> {
        let reached = self.project.reached_from(self.entries);
        let reached =
            HashSet::<_>::from_iter(reached.iter().map(|(file, declaration)| (*file, declaration.range.start)));
        let in_reach =
            self.cuts.iter().filter(|((file, _), cut)| reached.contains(&(*file, cut.outermost.range.start)));
        in_reach.flat_map(|(_, cut)| &cut.errors).map(String::as_str).filter(|error| !error.is_empty()).collect()
    }

    /// Whether the entries may call a function of this name that has lost its body.
    pub fn is_needed(&self, name: &str) -> bool {
        let is_cut = |(file, declaration): &Located| self.cuts.contains_key(&(*file, declaration.range.start));
        self.project.reached_from(self.entries).iter().any(|located| located.1.names.contains(&name) && is_cut(located))
    }

    /// Each part that is gone: its file, its offset, and what to call it.
    pub fn described(&self) -> impl Iterator<Item = (usize, usize, String)> {
        self.cuts.iter().map(|(&(file, offset), Cut { declaration, extent, .. })| {
            let first_word = || words(self.project.reading(file, declaration.range.clone())).next().unwrap_or_default();
            let name = declaration.names.first().copied().unwrap_or_else(first_word);
            (file, offset, if *extent <= Extent::Body { format!("the body of `{name}`") } else { format!("`{name}`") })
        })
    }

    /// A file's text without what is gone. Its lines keep their numbers.
    pub fn applied_to(&self, file: usize, text: &str) -> String {
        let mut result = String::new();
        let mut copied = 0;
        for (&(_, offset), Cut { declaration, extent, .. }) in self.cuts.range((file, 0)..(file + 1, 0)) {
            // It is a member of a class that is gone.
            if offset < copied {
                continue;
            }
            let body = declaration.body.clone().unwrap_or_default();
            let (gone, put) = match extent {
                Extent::BodyApart => {
                    (body.start..body.start, format!("; static void hiptime_asserts_{file}_{offset}()"))
                }
                Extent::Body => (body, ";".into()),
                Extent::Whole => (declaration.range.clone(), String::new()),
                Extent::Poisoned => (
                    declaration.range.clone(),
                    declaration.names.iter().map(|name| format!("namespace {name}{{}}")).collect(),
                ),
            };
            let blanked = blanked(text, self.project.code(file), gone.clone());
            let room = blanked.len() - blanked.trim_start_matches(' ').len();
            result.extend([&text[copied..gone.start], &put, &blanked[room.min(put.len())..]]);
            copied = gone.end;
        }
        result + &text[copied..]
    }
}

/// A part of a text as spaces, but for its line ends and its directives.
fn blanked(text: &str, without_prose: &str, range: Range<usize>) -> String {
    let text = &text[range.clone()];
    let code = &without_prose[range];
    let spaces = |part: &str| String::from_iter(part.bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }));
    let mut result = String::new();
    for directive in directives(code) {
        // A loop's pragma goes with its loop.
        let mut parts = words(&code[directive.clone()]);
        let is_for_loop = parts.next() == Some("pragma")
            && parts.any(|word| word.contains("unroll") || ["loop", "omp"].contains(&word));
        if !is_for_loop {
            result += &spaces(&text[result.len()..directive.start]);
            result += &text[directive];
        }
    }
    let rest = spaces(&text[result.len()..]);
    result + &rest
}

/// As if the compiler had rejected every part of a source, round after round.
#[cfg(feature = "fuzzing")]
pub(in crate::code) fn cut_everywhere(project: &Project, text: &str) {
    let mut cuts = Cuts::new(project, &[]);
    loop {
        (0..text.len()).step_by(7).for_each(|offset| _ = cuts.cut_at(0, &[offset], "error"));
        drop((cuts.applied_to(0, text), cuts.described().count()));
        if !cuts.end_round() {
            return;
        }
    }
}
