//! The variables that a kernel reads and that only a host program would set. hiptime runs no host code.

use super::outline::Kind;
use super::project::{Located, Project};
use super::tokens::words;
use std::collections::HashSet;

/// How the runtime's functions that write to a variable, or give its address, end.
const SETTERS: [&str; 3] = ["ToSymbol", "ToSymbolAsync", "GetSymbolAddress"];

/// Whether a text could have one. Most do not, and need no outline.
pub(super) fn may_have_unset_variables(text: &str) -> bool {
    ["__constant__", "__managed__"].iter().chain(&SETTERS).any(|sign| text.contains(sign))
}

pub(super) struct UnsetVariable<'a> {
    pub name: &'a str,
    /// A compiler may then take it for a constant 0, and leave it out of the image.
    pub is_static: bool,
}

/// Those with no value of their own that are `__constant__`, or that host code sets.
pub(super) fn unset_variables<'a>(project: &Project<'a>, entry: &Option<String>) -> Vec<UnsetVariable<'a>> {
    let constant = project.macros.spellings_of(["__constant__"]);
    let managed = project.macros.spellings_of(["__managed__"]);
    let named_by_host = named_by_host(project);
    let has_setters = (0..project.outlines.len())
        .any(|file| words(project.code(file)).any(|word| SETTERS.iter().any(|end| word.ends_with(end))));
    let mut unset = Vec::new();
    for located @ (file, declaration) in project.reached_from(std::slice::from_ref(entry)) {
        if !matches!(declaration.kind, Kind::Other | Kind::Class) || !project.may_be_for_device(located) {
            continue;
        }
        let text = &project.code(file)[declaration.range.clone()];
        let can_be_set_by_host = has_setters || project.head_has(located, &managed);
        let is_for_host_to_set =
            |name: &str| project.head_has(located, &constant) || (can_be_set_by_host && named_by_host.contains(name));
        let is_static = words(text).any(|word| word == "static");
        let names = declaration.names.iter().filter(|name| is_for_host_to_set(name) && !has_value(text, name));
        unset.extend(names.map(|name| UnsetVariable { name, is_static }));
    }
    unset
}

/// The words of the host's functions, but for their statements that only read a variable back.
fn named_by_host<'a>(project: &Project<'a>) -> HashSet<&'a str> {
    let is_host_code = |&located: &Located| located.1.body.is_some() && !project.may_be_for_device(located);
    let bodies =
        project.declarations().filter(is_host_code).map(|(file, found)| project.reading(file, found.range.clone()));
    let statements = bodies.flat_map(|body| body.split(';')).filter(|statement| !statement.contains("FromSymbol"));
    statements.flat_map(words).collect()
}

/// Whether its declarator in `declaration` has an initialiser that is not all zeros.
fn has_value(declaration: &str, name: &str) -> bool {
    let Some((_, after)) = super::declarations::uses(declaration, name).last() else { return false };
    let declarator = after.split([',', ';']).next().unwrap_or_default();
    let Some(start) = declarator.find(['=', '{']) else { return false };
    let is_zero =
        |word: &str| word.chars().all(|c| "0fFuUlL".contains(c)) || ["nullptr", "NULL", "false"].contains(&word);
    !words(&after[start..]).all(is_zero)
}
