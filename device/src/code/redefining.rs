//! A source that replaces one of its defines would run with another value than the one that was given.

use super::macros::{definition, operand};
use super::source::macro_name;
use super::sources::Sources;
use super::tokens::{directives, without_prose, words};
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

/// The texts with an `#error` in place of each such line, so that the compiler says whether it comes to one. `None` if
/// there is none.
pub(super) fn with_errors_at_redefinitions(sources: &Sources) -> Option<Vec<String>> {
    let given = given(sources);
    if given.is_empty() {
        return None;
    }
    let lines_in = |(index, text): (usize, &String)| redefinitions(&without_prose(text), &given, index == 0);
    let found = Vec::from_iter(sources.texts().enumerate().map(lines_in));
    if found.iter().all(Vec::is_empty) && sources.is_complete {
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
    let mut texts = Vec::from_iter(sources.texts().zip(found).map(with_errors));
    if !sources.is_complete {
        texts[0] += &closing_checks(&given);
    }
    Some(texts)
}

/// Each define's value, by its name.
fn given<'a>(sources: &Sources<'a>) -> HashMap<&'a str, &'a str> {
    let code = sources.code;
    let in_flags = super::sources::flag_defines(code).map(|define| define.split_once('=').unwrap_or((define, "1")));
    let all = code.defines.iter().map(|(name, value)| (name.as_str(), value.as_str())).chain(in_flags);
    all.map(|(name, value)| (macro_name(name), value)).filter(|(name, _)| !code.overrides(name)).collect()
}

/// For a source with a header that only the compiler can find: it fails unless each number is still as it was given.
fn closing_checks(given: &HashMap<&str, &str>) -> String {
    let numbers = given.iter().filter(|(_, value)| value.parse::<i64>().is_ok());
    // The last test passes a macro that is empty.
    let check = |(name, value)| {
        format!(
            "\n#if defined({name}) && ({name} + 0) != {value} && (0 - {name} - 1) != 1\n#error \"{name} is given as a define or a tuned param, and a header replaces it; put that line under #ifndef {name}\"\n#endif\n"
        )
    };
    BTreeMap::from_iter(numbers).into_iter().map(check).collect()
}

fn redefinitions(code: &str, given: &HashMap<&str, &str>, is_main: bool) -> Vec<(Range<usize>, String)> {
    // `#define NDEBUG` beside `-D NDEBUG` changes nothing.
    let is_same_switch = |name: &str, body: &str| body.trim().is_empty() && given.get(name) == Some(&"1");
    let mut found = Vec::new();
    let mut previous = "";
    for range in directives(code) {
        let line = &code[range.clone()];
        let defined =
            definition(line).filter(|(name, body)| !is_default_for(previous, name) && !is_same_switch(name, body));
        let defined = defined.map(|(name, _)| name);
        // At the end of the source, an `#undef` only tidies up.
        let is_used_later = |name: &&str| !is_main || words(&code[range.end..]).any(|word| word == *name);
        let undefined =
            operand(line, "undef").map(str::trim).filter(|name| given.contains_key(name)).filter(is_used_later);
        if let Some(name) = defined.filter(|name| given.contains_key(name)).or(undefined) {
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
