//! Text with formulas in braces.

use super::formula::Formula;
use crate::error::{Result, input};
use crate::results::Params;

/// Replaces each `{…}` in `text` with its value. `{{` and `}}` stand for braces.
pub(crate) fn substitute(mut text: &str, params: &Params) -> Result<String> {
    let mut result = String::new();
    while let Some(brace) = text.find(['{', '}']) {
        result += &text[..brace];
        text = &text[brace..];
        if text.starts_with("{{") || text.starts_with("}}") {
            result += &text[..1];
            text = &text[2..];
            continue;
        }
        let Some((formula, rest)) = text.strip_prefix('{').and_then(|rest| rest.split_once('}')) else {
            return Err(input!("a brace has no partner; write {{{{ or }}}} for the brace itself"));
        };
        let value = Formula::parse(formula, params).and_then(|parsed| parsed.evaluate(params));
        let start = || formula.chars().take(60).collect::<String>();
        result += &value.map_err(|error| error.within(format_args!("in {{{}}}", start())))?.to_string();
        text = rest;
    }
    Ok(result + text)
}

/// Whether `text` has this name in braces. It need not be a valid template.
pub(crate) fn mentions(text: &str, name: &str) -> bool {
    let in_braces = text.split('{').skip(1).filter_map(|rest| rest.split('}').next());
    let parts_words = |character: char| !character.is_alphanumeric() && character != '_';
    in_braces.flat_map(|formula| formula.split(parts_words)).any(|word| word == name)
}

/// A number or a formula, with or without braces.
pub(crate) fn amount(text: &str, params: &Params) -> Result<f64> {
    let text = substitute(text, params)?;
    let value = match text.trim().parse::<f64>() {
        Ok(value) => Some(value),
        Err(_) => Formula::parse(&text, params)?.evaluate(params)?.as_real(),
    };
    value
        .filter(|value| *value >= 0.0 && value.is_finite())
        .ok_or_else(|| input!("write a number that is not negative"))
}
