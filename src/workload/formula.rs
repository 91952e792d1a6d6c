//! Expressions over a program's parameters.

use super::expression::{self, Term};
use super::operators::{apply, is_true};
use crate::error::{Result, input};
use crate::results::{Param, Params};
use crate::tensor::{DType, Number};
use crate::text::suggest;

#[derive(Clone, Debug)]
pub(super) struct Formula(pub Vec<Term>);

impl Formula {
    /// Refuses names that are not in `params`, even where evaluating would pass over them.
    pub fn parse(text: &str, params: &Params) -> Result<Self> {
        Self::of_terms(expression::parse(text)?, params)
    }

    pub fn of_terms(mut terms: Vec<Term>, params: &Params) -> Result<Self> {
        for term in &mut terms {
            let Term::Name(name) = term else { continue };
            match name.as_str() {
                name if params.contains_key(name) => {}
                "True" | "true" => *term = Term::Number("1".into()),
                "False" | "false" => *term = Term::Number("0".into()),
                _ => return Err(input!("unknown param `{name}`; {}", suggest(name, params.keys()))),
            }
        }
        Ok(Formula(terms))
    }

    pub fn evaluate(&self, params: &Params) -> Result<Param> {
        // An error is a value until something uses it, which lets `and` and `or` guard a division.
        let mut stack: Vec<Result<Param>> = Vec::with_capacity(8);
        for term in &self.0 {
            let value = match term {
                Term::Name(name) => Ok(params[name].clone()),
                Term::Text(text) => Ok(Param::Text(text.clone())),
                Term::Number(text) => literal(text),
                Term::Apply(name, count) => apply(name, stack.drain(stack.len() - count..)),
            };
            stack.push(value);
        }
        stack.swap_remove(0)
    }

    pub fn whole(&self, params: &Params) -> Result<i64> {
        let value = self.evaluate(params)?;
        let kind = if value.as_real().is_some() { "has a fraction" } else { "is a string" };
        value.as_whole().ok_or_else(|| input!("`{value}` {kind}, where a whole number is needed"))
    }

    pub fn holds(&self, params: &Params) -> Result<bool> {
        is_true(&self.evaluate(params)?)
    }
}

/// The bytes of `count` elements, each the value of `text` with its index as `i`.
pub(super) fn elements(text: &str, dtype: DType, count: u64) -> Result<Vec<u8>> {
    let mut params = Params::from([("i".into(), Param::Whole(0))]);
    let formula = Formula::parse(text, &params)?;
    let mut bytes = Vec::new();
    for index in 0..count as i64 {
        params[0] = Param::Whole(index);
        let bits = formula.evaluate(&params).and_then(|value| match value {
            Param::Whole(whole) => Number::from(whole).bits(dtype),
            other => Number::from(other.as_real().ok_or_else(|| input!("`{other}` is not a number"))?).bits(dtype),
        });
        let bits = bits.map_err(|error| error.within(format_args!("`{text}` at i = {index}")))?;
        bytes.extend(&bits.to_le_bytes()[..dtype.size()]);
    }
    Ok(bytes)
}

/// A point makes it a float. `1e6` is whole.
pub(super) fn literal(text: &str) -> Result<Param> {
    let whole = text.parse().ok().or_else(|| Number::parse_whole(text).filter(|_| !text.contains('.')));
    let real = || text.parse::<f64>().ok().filter(|value| value.is_finite() && text.contains(['.', 'e', 'E']));
    let value = whole.map(Param::Whole).or_else(|| real().map(Param::Real));
    value.ok_or_else(|| input!("`{text}` is not a number of 64 bits"))
}

/// Python's expression as a program file would have it: `/` does not floor, and a set is a list.
pub(super) fn from_python(text: &str) -> String {
    let (mut result, mut quote, mut chars) = (String::new(), None, text.chars().peekable());
    while let Some(c) = chars.next() {
        match (quote, c) {
            (Some(_), '{' | '}') => result.extend([c, c]),
            (None, '{') => result.push('['),
            (None, '}') => result.push(']'),
            (None, '/') => result += if chars.next_if_eq(&'/').is_some() { "//" } else { "* 1.0 /" },
            _ => result.push(c),
        }
        if matches!(c, '\'' | '"') && quote.is_none_or(|open| open == c) {
            quote = quote.xor(Some(c));
        }
    }
    result
}

/// Whether `text` has this name in braces.
pub(crate) fn mentions(text: &str, name: &str) -> bool {
    let has_name = |inside: &str| inside.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name);
    text.split('{').skip(1).filter_map(|rest| rest.split('}').next()).any(has_name)
}

/// A number or an expression, with or without braces.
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

/// Replaces each `{…}` in `text` with its value. `{{` and `}}` stand for braces.
pub(crate) fn substitute(mut text: &str, params: &Params) -> Result<String> {
    let mut result = String::new();
    while let Some(at) = text.find(['{', '}']) {
        result += &text[..at];
        text = &text[at..];
        if text.starts_with("{{") || text.starts_with("}}") {
            result += &text[..1];
            text = &text[2..];
            continue;
        }
        let inside = text.strip_prefix('{').and_then(|rest| rest.split_once('}'));
        let (formula, rest) =
            inside.ok_or_else(|| input!("a brace has no partner; write {{{{ or }}}} for the brace itself"))?;
        let value = Formula::parse(formula, params).and_then(|parsed| parsed.evaluate(params));
        result += &value
            .map_err(|error| error.within(format_args!("in {{{}}}", formula.chars().take(60).collect::<String>())))?
            .to_string();
        text = rest;
    }
    Ok(result + text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(text: &str) -> Result<String> {
        substitute(text, &[("n".into(), 10.into()), ("z".into(), 0.into()), ("T".into(), "float".into())].into())
    }

    #[test]
    fn arithmetic_is_pythons() {
        for (text, expected) in [
            ("{-7 / 2} {-7 // 2} {-7 % 2} {7 % -2} {ceil_div(n, 4)} {ceil_div(-7, 2)}", "-4 -4 1 -1 3 -3"),
            ("{1 + 2 * 3 - 4 - 1} {min(n, 3, 7)} {max(n, 3)}", "2 3 10"),
            ("{1 < n < 5} {1 < n <= 10} {not n == 3} {!z && (n >= 10 || z)}", "0 1 1 1"),
            ("{z != 0 and n % z == 0} {T == 'float'} {T}4 {{n}}", "0 1 float4 {n}"),
            ("{2 ** 3 ** 2} {-2 ** 2} {2 ** -1} {2 * 3 ** 2} {4 ** 0.5}", "512 -4 0.5 18 2.0"),
            ("{n in [1, 10]} {n not in (10,)} {T in ['half', 'float'] and True} {not n + 1 in []}", "1 0 1 1"),
            ("{n in range(10)} {n in range(0, 11, 5)} {n in range(1, 99, 2)} {n in range(12, 0, -2)}", "0 1 0 1"),
            ("{8 & 8 - 1 == 0} {1 << 2 + 3} {n >> 1 | 8} {n ^ 3 & 6} {-n >> 99}", "1 32 13 8 -1"),
            ("{n / z if z else 7} {1 if z else 2 if n else 3} {(T if n > 3 else 0) == 'float'}", "7 2 1"),
            ("{n * 0.25} {7.5 // 2} {-7.5 % 2} {int(-2.5)} {abs(-n)} {0.1 < 1} {1.0 == 1}", "2.5 3.0 0.5 -2 10 1 1"),
        ] {
            assert_eq!(value(text).unwrap(), expected);
        }
    }

    #[test]
    fn pythons_division_does_not_floor() {
        let python = |text| value(&format!("{{{}}}", from_python(text))).unwrap();
        assert_eq!(
            ["n / 4", "n // 4", "3 % (n / 4) == 0.5", "n in {1, 10}", "'a/b'"].map(python),
            ["2.5", "2", "1", "1", "a/b"]
        );
    }

    #[test]
    fn mistakes_name_their_cause() {
        let nested = |depth| format!("{{{}1{}}}", "(".repeat(depth), ")".repeat(depth));
        assert_eq!(value(&nested(64)).unwrap(), "1");
        for (text, cause) in [
            ("{n / z}", "division by zero"),
            ("{nn}", "did you mean `n`"),
            ("{T + 1}", "is a string"),
            ("{9223372036854775807 + 1}", "64 bits"),
            ("{n ** 99}", "64 bits"),
            ("{n / 0.0}", "division by zero"),
            ("{n in 3}", "a list like"),
            ("{n", "no partner"),
            ("{ceildiv(n, 2)}", "`ceil_div`"),
            (&nested(65), "nested more than 64"),
        ] {
            assert!(value(text).unwrap_err().to_string().contains(cause), "{text}");
        }
    }
}
