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
        [b'\'', ..] if ["", "L", "u", "U", "u8", "case", "return"].contains(&prefix) => unescaped('\''),
        _ => return None,
    })
}

/// Where the comments and the literals are.
fn prose(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let start = at + text[at..].find(['/', '"', '\''])?;
            let length = length_of_prose(&text[at..start], &text[start..]);
            at = start + length.unwrap_or(1);
            if length.is_some() {
                return Some(start..at);
            }
        }
    })
}

/// The text with comments and literals turned to spaces, byte for byte.
pub(super) fn without_prose(text: &str) -> String {
    let mut code = text.to_owned();
    prose(text).for_each(|range| blank(&mut code, range));
    code
}

/// Where the directives are, in a text [`without_prose`].
pub(super) fn directives(code: &str) -> Vec<Range<usize>> {
    let mut found = Vec::<Range<usize>>::new();
    let mut at = 0;
    let mut goes_on = false;
    for line in code.split_inclusive('\n') {
        let is_part = goes_on || line.trim_start().starts_with('#');
        match found.last_mut() {
            Some(last) if goes_on => last.end += line.len(),
            _ => found.extend(is_part.then_some(at..at + line.len())),
        }
        at += line.len();
        goes_on = is_part && line.trim_end().ends_with('\\');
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
pub(super) struct Tokens<'a> {
    pub all: Vec<Token<'a>>,
    /// For each opening bracket, the index after the one that closes it.
    ends: Vec<Option<usize>>,
}

impl<'a> Tokens<'a> {
    pub fn new(code: &'a str) -> Self {
        let mut tokens = Tokens { all: Vec::new(), ends: Vec::new() };
        let mut open = Vec::new();
        let mut rest = code.trim_start();
        while let Some(first) = rest.chars().next() {
            let length = match first {
                _ if is_word(first) => rest.find(|c| !is_word(c)).unwrap_or(rest.len()),
                _ if rest.starts_with("::") || rest.starts_with("->") => 2,
                _ => first.len_utf8(),
            };
            if "([{".contains(first) {
                open.push(tokens.all.len());
            }
            tokens.all.push(Token { at: code.len() - rest.len(), text: &rest[..length] });
            tokens.ends.push(None);
            if ")]}".contains(first)
                && let Some(opening) = open.pop()
            {
                tokens.ends[opening] = Some(tokens.all.len());
            }
            rest = rest[length..].trim_start();
        }
        tokens
    }

    /// Past the end it is empty.
    pub fn text_at(&self, index: usize) -> &'a str {
        self.all.get(index).map_or("", |token| token.text)
    }

    /// The index after the bracket that closes the one at `index`.
    pub fn after_brackets(&self, index: usize) -> Option<usize> {
        *self.ends.get(index)?
    }
}

/// The text of a source file. A byte in a literal that is not UTF-8 becomes its escape, so that it keeps its value.
pub(super) fn source_text(bytes: &[u8]) -> String {
    let text = crate::text::text_of(bytes);
    let is_utf_16 = encoding_rs::Encoding::for_bom(bytes).is_some_and(|(encoding, _)| encoding != encoding_rs::UTF_8);
    if is_utf_16 || std::str::from_utf8(bytes).is_ok() {
        return text;
    }
    // What each U+FFFD of the text stands for. One that was in the file is kept as its own bytes.
    let mut originals = bytes.utf8_chunks().flat_map(|chunk| {
        let own = chunk.valid().matches(char::REPLACEMENT_CHARACTER).map(str::as_bytes);
        own.chain((!chunk.invalid().is_empty()).then_some(chunk.invalid()))
    });
    let literals = Vec::from_iter(prose(&text).filter(|range| !text[range.clone()].starts_with('/')));
    let mut exact = String::new();
    for (at, character) in text.char_indices() {
        let original = if character == char::REPLACEMENT_CHARACTER { originals.next() } else { None };
        let is_in_literal =
            || literals.get(literals.partition_point(|range| range.end <= at)).is_some_and(|range| range.contains(&at));
        match original {
            Some(bytes) if is_in_literal() => exact.extend(bytes.iter().map(|byte| format!("\\{byte:o}"))),
            _ => exact.push(character),
        }
    }
    exact
}

#[test]
fn bytes_that_are_not_utf_8_keep_their_values_in_literals() {
    assert_eq!(
        source_text(b"// \xe9\r\nchar a = '\xe8', b[] = \"\xe9!\";"),
        "// \u{fffd}\nchar a = '\\350', b[] = \"\\351!\";"
    );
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
