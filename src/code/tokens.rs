//! C++ text as words and marks, with no preprocessor.

use std::ops::Range;

pub(super) fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_word(c)).filter(|word| !word.is_empty())
}

/// The length of the comment or literal that `rest` starts with, after `before`.
fn length_of_prose(before: &str, rest: &str) -> Option<usize> {
    let unescaped = |end: char| {
        let mut escaped = false;
        let is_end = |&(_, c): &(usize, char)| {
            let was_escaped = escaped;
            escaped = (c == '\\' && !was_escaped) || (c == '\r' && was_escaped);
            !was_escaped && (c == end || c == '\n')
        };
        rest.char_indices().skip(1).find(is_end).map_or(rest.len(), |(at, c)| at + usize::from(c != '\n'))
    };
    let prefix = &before[before.trim_end_matches(is_word).len()..];
    let raw = || {
        let ending = format!("){}\"", rest[1..].split_once('(')?.0);
        Some(rest.find(&ending)? + ending.len())
    };
    Some(match rest.as_bytes() {
        [b'/', b'*', ..] => rest[2..].find("*/").map_or(rest.len(), |at| at + 4),
        [b'/', b'/', ..] => unescaped('\n'),
        [b'"', ..] if ["R", "LR", "uR", "UR", "u8R"].contains(&prefix) => raw().unwrap_or(rest.len()),
        [b'"', ..] => unescaped('"'),
        // In a number it is a separator.
        [b'\'', ..] if !prefix.starts_with(|c: char| c.is_ascii_digit()) => unescaped('\''),
        _ => return None,
    })
}

/// The text with comments and literals turned to spaces, byte for byte.
pub(super) fn without_prose(text: &str) -> String {
    let (mut code, mut rest) = (String::new(), text);
    while let Some(at) = rest.find(['/', '"', '\'']) {
        code += &rest[..at];
        rest = &rest[at..];
        let length = length_of_prose(&code, rest);
        code += &length.map_or_else(|| rest[..1].to_owned(), |length| " ".repeat(length));
        rest = &rest[length.unwrap_or(1)..];
    }
    code + rest
}

/// Where the directives are, in a text [`without_prose`].
pub(super) fn directives(code: &str) -> Vec<Range<usize>> {
    let (mut found, mut at, mut goes_on) = (Vec::<Range<usize>>::new(), 0, false);
    for line in code.split_inclusive('\n') {
        let is_part = goes_on || line.trim_start().starts_with('#');
        match found.last_mut().filter(|_| goes_on) {
            Some(last) => last.end += line.len(),
            None => found.extend(is_part.then_some(at..at + line.len())),
        }
        (at, goes_on) = (at + line.len(), is_part && line.trim_end().ends_with('\\'));
    }
    found
}

pub(super) fn blank(code: &mut String, range: Range<usize>) {
    code.replace_range(range.clone(), &" ".repeat(range.len()));
}

/// The text with comments, literals and directives turned to spaces, byte for byte.
pub(super) fn code_only(text: &str) -> String {
    let mut code = without_prose(text);
    directives(&code).into_iter().for_each(|range| blank(&mut code, range));
    code
}

#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub at: usize,
    pub text: &'a str,
}

/// Each word, `::`, `->` and other mark.
pub(super) fn tokens(code: &str) -> Vec<Token<'_>> {
    let (mut found, mut rest) = (Vec::new(), code.trim_start());
    while let Some(first) = rest.chars().next() {
        let length = match first {
            _ if is_word(first) => rest.find(|c| !is_word(c)).unwrap_or(rest.len()),
            _ if rest.starts_with("::") || rest.starts_with("->") => 2,
            _ => first.len_utf8(),
        };
        found.push(Token { at: code.len() - rest.len(), text: &rest[..length] });
        rest = rest[length..].trim_start();
    }
    found
}

#[test]
fn only_code_is_left() {
    let text = "a /* { */ 1'0 '}' \"\\\"{\" R\"x(\n)\" {)x\" // {\n #define A { /*\n*/ \\\r\n {\nb / c";
    let code = code_only(text);
    assert_eq!(
        (code.len(), code.split_whitespace().collect::<Vec<_>>().join(" ")),
        (text.len(), "a 1'0 R b / c".into())
    );
}
