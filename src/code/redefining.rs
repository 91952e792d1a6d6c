//! A source that replaces one of its defines would run with another value than the one that was given.

use super::macros::{definition, operand};
use super::source::macro_name;
use super::sources::Sources;
use super::tokens::{directives, without_prose, words};
use std::collections::HashSet;
use std::ops::Range;

/// The texts with an `#error` in place of each such line, so that the compiler says whether it comes to one. `None` if
/// there is none.
pub(super) fn with_errors_at_redefinitions(sources: &Sources) -> Option<Vec<String>> {
    let given = given_names(sources);
    if given.is_empty() {
        return None;
    }
    let lines_in = |(index, text): (usize, &String)| redefinitions(&without_prose(text), &given, index == 0);
    let found = Vec::from_iter(sources.texts().enumerate().map(lines_in));
    if found.iter().all(Vec::is_empty) {
        return None;
    }
    let with_errors = |(text, lines): (&String, Vec<(Range<usize>, String)>)| {
        let mut text = text.clone();
        for (range, name) in lines.into_iter().rev() {
            let line_ends = "\n".repeat(text[range.clone()].matches('\n').count());
            let error = format!(
                "#error \"{name} is given as a define or a tuned param, and this line would replace it; remove the line, or put it under #ifndef {name}\"{line_ends}"
            );
            text.replace_range(range, &error);
        }
        text
    };
    Some(sources.texts().zip(found).map(with_errors).collect())
}

fn given_names<'a>(sources: &Sources<'a>) -> HashSet<&'a str> {
    let code = sources.code;
    let in_flags =
        super::sources::flag_defines(code).map(|define| macro_name(define.split('=').next().unwrap_or(define)));
    code.define_names().chain(in_flags).filter(|name| !code.overrides(name)).collect()
}

fn redefinitions(code: &str, given: &HashSet<&str>, is_main: bool) -> Vec<(Range<usize>, String)> {
    let mut found = Vec::new();
    let mut previous = "";
    for range in directives(code) {
        let line = &code[range.clone()];
        let defined = definition(line).map(|(name, _)| name).filter(|name| !is_default_for(previous, name));
        // At the end of the source, an `#undef` only tidies up.
        let is_used_later = |name: &&str| !is_main || words(&code[range.end..]).any(|word| word == *name);
        let undefined = operand(line, "undef").map(str::trim).filter(|name| given.contains(name)).filter(is_used_later);
        if let Some(name) = defined.filter(|name| given.contains(name)).or(undefined) {
            found.push((range, name.to_owned()));
        }
        previous = line;
    }
    found
}

/// The commonest case needs no edit.
fn is_default_for(directive: &str, name: &str) -> bool {
    operand(directive, "ifndef").is_some_and(|tested| tested.trim() == name)
}
