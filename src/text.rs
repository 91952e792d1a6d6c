//! Reading users' text, and wording messages about it.

pub(crate) use hiptime_device::text::*;

/// Whether it is meant as a JSON object, even with comments before it.
pub(crate) fn is_json(text: &str) -> bool {
    let mut rest = text.trim_start();
    while let Some(end) = comment_end(rest) {
        rest = rest.split_once(end).map_or("", |(_, after)| after).trim_start();
    }
    rest.starts_with('{')
}

/// What would end the comment that `text` starts with.
fn comment_end(text: &str) -> Option<&'static str> {
    [("//", "\n"), ("#", "\n"), ("/*", "*/")].into_iter().find(|(start, _)| text.starts_with(start)).map(|(_, end)| end)
}

/// Why JSON could not be read. `line` is the one that the error is on.
pub(crate) fn json_flaw(error: &serde_json::Error, line: Option<&str>) -> String {
    let at_error = line.and_then(|line| line.get(error.column().saturating_sub(1)..));
    if error.is_syntax() && at_error.and_then(comment_end).is_some() {
        format!("line {} has a comment, which JSON does not allow; remove it", error.line())
    } else {
        error.to_string()
    }
}

/// An error is the number of its line, and its cause.
pub(crate) fn parse_json<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, (usize, String)> {
    serde_json::from_str(text).map_err(|error| {
        let line = text.lines().nth(error.line().saturating_sub(1));
        (error.line(), json_flaw(&error, line))
    })
}

/// Names in backticks, as a [`list`].
pub(crate) fn quoted_list(names: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    list(names.into_iter().map(|name| format!("`{name}`")))
}

/// One word for a POSIX shell.
pub(crate) fn shell_word(text: &str) -> String {
    let plain = !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-+=:,./@".contains(c));
    if plain { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

#[test]
fn shell_words_stay_text() {
    assert_eq!(shell_word("f32:4x4"), "f32:4x4");
    assert_eq!(shell_word("it's $(x)"), r"'it'\''s $(x)'");
}
