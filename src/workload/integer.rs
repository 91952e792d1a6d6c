//! Expressions over a program's parameters.

use super::expression::{self, Term};
use crate::error::{Result, input};
use crate::results::{Param, Params};
use crate::tensor::Number;
use crate::text::suggest;

const FUNCTIONS: [&str; 3] = ["min", "max", "ceil_div"];

#[derive(Clone, Debug)]
pub(super) struct Formula(pub Vec<Term>);

impl Formula {
    /// Refuses names that are not in `params`, even where evaluating would pass over them.
    pub fn parse(text: &str, params: &Params) -> Result<Self> {
        let terms = expression::parse(text)?;
        match terms.iter().find(|term| matches!(term, Term::Name(name) if !params.contains_key(name))) {
            Some(Term::Name(name)) => Err(input!("unknown param `{name}`; {}", suggest(name, params.keys()))),
            _ => Ok(Formula(terms)),
        }
    }

    pub fn evaluate(&self, params: &Params) -> Result<Param> {
        // An error is a value until something uses it, which lets `and` and `or` guard a division.
        let mut stack: Vec<Result<Param>> = Vec::with_capacity(8);
        for term in &self.0 {
            let value = match term {
                Term::Name(name) => Ok(params[name].clone()),
                Term::Text(text) => Ok(Param::Text(text.clone())),
                Term::Number(text) => number(text).map(Param::Whole),
                Term::Apply(name, count) => apply(name, stack.drain(stack.len() - count..)),
            };
            stack.push(value);
        }
        stack.swap_remove(0)
    }

    pub fn whole(&self, params: &Params) -> Result<i64> {
        whole(self.evaluate(params)?)
    }
}

pub(super) fn number(text: &str) -> Result<i64> {
    text.parse()
        .ok()
        .or_else(|| Number::parse_whole(text))
        .ok_or_else(|| input!("`{text}` is not a whole number of 64 bits"))
}

fn whole(value: Param) -> Result<i64> {
    value.as_whole().ok_or_else(|| input!("`{value}` is a string, where a whole number is needed"))
}

fn are_equal(a: Param, b: Param) -> Result<bool> {
    let is_garbled =
        |text: &str| text.trim().starts_with(|c: char| c.is_ascii_digit()) && text.parse::<Number>().is_err();
    match (&a, &b) {
        _ if a == b => Ok(true),
        (Param::Text(text), Param::Whole(_)) | (Param::Whole(_), Param::Text(text)) if is_garbled(text) => {
            Err(input!("`{text}` is compared with a number, and is not one; write it in digits, like 1000"))
        }
        _ if a.as_whole().or(b.as_whole()).is_some() => Ok(a.as_whole() == b.as_whole()),
        _ => Ok(matches!([&a, &b].map(|value| value.to_string().parse::<f64>()), [Ok(a), Ok(b)] if a == b)),
    }
}

pub(super) fn apply(name: &str, mut operands: impl ExactSizeIterator<Item = Result<Param>>) -> Result<Param> {
    let count = operands.len();
    let mut next = || operands.next().unwrap_or_else(|| Err(input!("`{name}` needs more operands")));
    let divisor = |value: i64| if value == 0 { Err(input!("division by zero")) } else { Ok(value) };
    let floor = |a: i64, b: i64| Some(a.checked_div(b)? - i64::from(a % b != 0 && (a < 0) != (b < 0)));
    let value = match (name, count) {
        ("==" | "!=", 2) => Some((are_equal(next()?, next()?)? == (name == "==")).into()),
        ("and", 2) => Some((whole(next()?)? != 0 && whole(next()?)? != 0).into()),
        ("or", 2) => Some((whole(next()?)? != 0 || whole(next()?)? != 0).into()),
        ("not", 1) => Some((whole(next()?)? == 0).into()),
        ("+", 1) => Some(whole(next()?)?),
        ("-", 1) => whole(next()?)?.checked_neg(),
        ("min" | "max", _) => {
            let all = (0..count).map(|_| whole(next()?)).collect::<Result<Vec<_>>>()?.into_iter();
            if name == "min" { all.min() } else { all.max() }
        }
        ("ceil_div", 1 | 3..) => return Err(input!("ceil_div takes two operands")),
        _ if name != "ceil_div" && crate::text::is_identifier(name) => {
            return Err(input!("unknown function `{name}`; {}", suggest(name, FUNCTIONS)));
        }
        _ => {
            let (a, b) = (whole(next()?)?, whole(next()?)?);
            match name {
                "+" => a.checked_add(b),
                "-" => a.checked_sub(b),
                "*" => a.checked_mul(b),
                "/" | "//" => floor(a, divisor(b)?),
                "%" => a
                    .checked_rem(divisor(b)?)
                    .map(|rest| if rest != 0 && (rest < 0) != (b < 0) { rest + b } else { rest }),
                "ceil_div" => floor(a, divisor(b)?).map(|quotient| quotient + i64::from(a % b != 0)),
                "<" => Some((a < b).into()),
                "<=" => Some((a <= b).into()),
                ">" => Some((a > b).into()),
                _ => Some((a >= b).into()),
            }
        }
    };
    value.map(Param::Whole).ok_or_else(|| input!("the result does not fit in 64 bits"))
}

/// Replaces each `{…}` in `text` with its value. `{{` and `}}` stand for braces.
pub(super) fn substitute(mut text: &str, params: &Params) -> Result<String> {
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
        ] {
            assert_eq!(value(text).unwrap(), expected);
        }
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
            ("{n", "no partner"),
            ("{ceildiv(n, 2)}", "`ceil_div`"),
            (&nested(65), "nested more than 64"),
        ] {
            assert!(value(text).unwrap_err().to_string().contains(cause), "{text}");
        }
    }
}
