//! Reading users' text, and wording messages about it.

use crate::error::{Error, Result, require};
use std::fmt::Display;
use std::io::Read;
use std::path::Path;

const LARGEST_TEXT_FILE: u64 = 1 << 30;

/// Opens a regular file. Anything else could block, or never end.
pub fn open_file(path: &Path) -> Result<(std::fs::File, u64)> {
    let metadata = std::fs::metadata(path).map_err(|error| Error::reading(path, error))?;
    require!(metadata.is_file(), "cannot read {}: it is not a regular file", path.display());
    Ok((std::fs::File::open(path).map_err(|error| Error::reading(path, error))?, metadata.len()))
}

pub fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let (mut file, length) = open_file(path)?;
    require!(length <= limit, "{} has {}; the limit is {}", path.display(), size(length), size(limit));
    let mut bytes = Vec::with_capacity(length as usize);
    file.read_to_end(&mut bytes).map_err(|error| Error::reading(path, error))?;
    Ok(bytes)
}

pub fn read_text(path: &Path) -> Result<String> {
    Ok(text_of(&read_bytes(path, LARGEST_TEXT_FILE)?))
}

/// With Unix line ends.
pub fn text_of(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n").replace('\r', "\n")
}

/// What to write instead of `word`: the nearest choice, or else all of them.
pub fn suggest(word: &str, choices: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let choices: Vec<_> = choices.into_iter().collect();
    let word: String = word.to_lowercase().chars().take(64).collect();
    let distance = |choice: &str| strsim::damerau_levenshtein(&word, &choice.to_lowercase());
    match choices.iter().map(AsRef::as_ref).min_by_key(|choice| distance(choice)) {
        None => "there are none".into(),
        Some(nearest) if distance(nearest) <= (word.len() + 1) / 3 + usize::from(word.len() > 4) => {
            format!("did you mean `{nearest}`?")
        }
        Some(_) => format!("choose from {}", list(choices.iter().map(AsRef::as_ref))),
    }
}

/// Joins with commas, and counts what comes after the first few dozen.
pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items = items.into_iter();
    let shown = join(items.by_ref().take(30), ", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

pub fn join(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// The first of each, in their order.
pub fn distinct<T: Clone + Eq + std::hash::Hash>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = std::collections::HashSet::new();
    items.into_iter().filter(|item| seen.insert(item.clone())).collect()
}

/// `1 buffer`, `2 buffers`.
pub fn count(number: impl Display, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

pub fn size(bytes: u64) -> String {
    match bytes.max(1).ilog2() / 10 {
        0 => count(bytes, "byte"),
        power => {
            let unit = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][power as usize - 1];
            format!("{:.1} {unit}", bytes as f64 / 1024f64.powi(power as i32))
        }
    }
}

/// Four significant figures.
pub fn significant(value: f64) -> String {
    let decimals = if value == 0.0 { 0.0 } else { (3.0 - value.abs().log10().floor()).clamp(0.0, 6.0) };
    format!("{value:.*}", decimals as usize)
}

pub fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// `#if` would take Python's `True` for 0, and `1_000` is no number to C++. A float stays a float.
pub fn as_cpp_spells(value: &str) -> String {
    let is_grouped = value.contains('_') && value.trim().starts_with(|c: char| c.is_ascii_digit() || c == '-');
    match value.trim() {
        "True" => "1".into(),
        "False" => "0".into(),
        number if is_grouped && number.replace('_', "").parse::<f64>().is_ok() => number.replace('_', ""),
        _ => value.into(),
    }
}

/// An environment variable that is set and not empty.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_from_windows_decode_like_clean_ones() {
        assert_eq!(text_of(b"\xef\xbb\xbfa\r\nb"), "a\nb");
        assert_eq!(text_of(b"\xff\xfea\0\r\0\n\0\xe9\0"), "a\né");
        assert_eq!(text_of(b"\xef\xbb\xbfa // caf\xe9\nb"), "a // caf\u{fffd}\nb");
    }

    #[test]
    fn a_near_miss_gets_one_suggestion_and_a_far_one_the_list() {
        assert_eq!(suggest("blok", ["grid", "block"]), "did you mean `block`?");
        assert_eq!(suggest("zzz", ["grid", "block"]), "choose from grid, block");
    }
}
