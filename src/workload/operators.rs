//! What the operators and functions of a formula do. It is what Python's do, but that `/` floors two whole numbers.

use super::expression::{IF_ELSE, IN_LIST, IN_RANGE};
use crate::error::{Error, Result, input, require};
use crate::results::Param;
use crate::tensor::Number;
use crate::text::{is_identifier, suggest};
use Operand::{Real, Whole};
use std::cmp::Ordering;

const FUNCTIONS: [&str; 7] = ["min", "max", "ceil_div", "abs", "int", "float", "sqrt"];

#[derive(Clone, Copy)]
enum Operand {
    Whole(i64),
    Real(f64),
}

impl Operand {
    fn of(value: &Param) -> Result<Self> {
        let whole = value.as_whole().filter(|_| !matches!(value, Param::Real(_)));
        let operand = whole.map(Whole).or_else(|| value.as_real().map(Real));
        operand.ok_or_else(|| input!("`{value}` is a string, where a number is needed"))
    }

    fn real(self) -> f64 {
        match self {
            Whole(value) => value as f64,
            Real(value) => value,
        }
    }

    fn compare(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Whole(a), Whole(b)) => a.cmp(b),
            _ => self.real().partial_cmp(&other.real()).unwrap_or(Ordering::Equal),
        }
    }
}

fn too_large() -> Error {
    input!("the result does not fit in 64 bits")
}

pub(super) fn is_true(value: &Param) -> Result<bool> {
    Ok(Operand::of(value)?.real() != 0.0)
}

fn are_equal(a: &Param, b: &Param) -> Result<bool> {
    let is_garbled =
        |text: &str| text.trim().starts_with(|c: char| c.is_ascii_digit()) && text.parse::<Number>().is_err();
    match (a, b) {
        _ if a == b => Ok(true),
        (Param::Text(text), Param::Whole(_)) | (Param::Whole(_), Param::Text(text)) if is_garbled(text) => {
            Err(input!("`{text}` is compared with a number, and is not one; write it in digits, like 1000"))
        }
        _ => Ok(a.canonical() == b.canonical()),
    }
}

/// The start, the end and the step that Python's `range` makes of its arguments.
pub(super) fn range_of(arguments: &[Param]) -> Result<[i64; 3]> {
    match Option::<Vec<_>>::from_iter(arguments.iter().map(Param::as_whole)).as_deref() {
        Some(&[end]) => Ok([0, end, 1]),
        Some(&[start, end]) => Ok([start, end, 1]),
        Some(&[start, end, step]) if step != 0 => Ok([start, end, step]),
        _ => Err(input!("range takes one to three whole numbers, and its step cannot be 0")),
    }
}

pub(super) fn apply(name: &str, mut operands: impl ExactSizeIterator<Item = Result<Param>>) -> Result<Param> {
    let count = operands.len();
    let mut next = || operands.next().unwrap_or_else(|| Err(input!("`{name}` needs more operands")));
    let truth = match name {
        "==" | "!=" => are_equal(&next()?, &next()?)? == (name == "=="),
        "and" if count == 2 => is_true(&next()?)? && is_true(&next()?)?,
        "or" if count == 2 => is_true(&next()?)? || is_true(&next()?)?,
        "not" => !is_true(&next()?)?,
        "<" | "<=" | ">" | ">=" => match Operand::of(&next()?)?.compare(&Operand::of(&next()?)?) {
            Ordering::Less => name.starts_with('<'),
            Ordering::Equal => name.ends_with('='),
            Ordering::Greater => name.starts_with('>'),
        },
        IF_ELSE => {
            let (if_true, condition, if_false) = (next(), next()?, next());
            return if is_true(&condition)? { if_true } else { if_false };
        }
        IN_LIST => {
            let wanted = next()?;
            operands.try_fold(false, |found, item| Ok::<_, Error>(found || are_equal(&wanted, &item?)?))?
        }
        IN_RANGE => {
            let wanted = next()?.as_whole().map(i128::from);
            let [start, end, step] = range_of(&operands.collect::<Result<Vec<_>>>()?)?.map(i128::from);
            let is_within =
                |value| if step > 0 { start <= value && value < end } else { end < value && value <= start };
            wanted.is_some_and(|value| is_within(value) && (value - start) % step == 0)
        }
        _ => {
            return match calculate(name, operands.map(|operand| Operand::of(&operand?)))? {
                Whole(value) => Ok(Param::Whole(value)),
                Real(value) => value.is_finite().then_some(Param::Real(value)).ok_or_else(too_large),
            };
        }
    };
    Ok(Param::Whole(truth.into()))
}

fn calculate(name: &str, mut operands: impl ExactSizeIterator<Item = Result<Operand>>) -> Result<Operand> {
    let count = operands.len();
    let is_known = !is_identifier(name) || FUNCTIONS.contains(&name);
    require!(is_known, "unknown function `{name}`; {}", suggest(name, FUNCTIONS));
    require!(name != "ceil_div" || count == 2, "ceil_div takes two operands");
    require!(!matches!(name, "abs" | "int" | "float" | "sqrt") || count == 1, "{name} takes one operand");
    let first = operands.next().ok_or_else(|| input!("`{name}` needs more operands"))??;
    if count > 1 {
        return operands.try_fold(first, |a, b| combine(name, a, b?));
    }
    match (name, first) {
        ("-", Whole(value)) => value.checked_neg().map(Whole).ok_or_else(too_large),
        ("-", Real(value)) => Ok(Real(-value)),
        ("abs", Whole(value)) => value.checked_abs().map(Whole).ok_or_else(too_large),
        ("abs", Real(value)) => Ok(Real(value.abs())),
        ("int", Real(value)) => Param::Real(value.trunc()).as_whole().map(Whole).ok_or_else(too_large),
        ("float", _) => Ok(Real(first.real())),
        ("sqrt", _) if first.real() < 0.0 => Err(input!("a negative number has no square root")),
        ("sqrt", _) => Ok(Real(first.real().sqrt())),
        _ => Ok(first),
    }
}

fn combine(name: &str, a: Operand, b: Operand) -> Result<Operand> {
    require!(!matches!(name, "/" | "//" | "%" | "ceil_div") || b.real() != 0.0, "division by zero");
    match (name, a, b) {
        ("<<" | ">>", _, Whole(..0)) => Err(input!("a shift cannot be negative")),
        ("<<" | ">>" | "&" | "|" | "^", Real(_), _) | ("<<" | ">>" | "&" | "|" | "^", _, Real(_)) => {
            Err(input!("`{name}` takes whole numbers; for a power, write `**`"))
        }
        ("min", ..) => Ok(std::cmp::min_by(a, b, Operand::compare)),
        ("max", ..) => Ok(std::cmp::max_by(a, b, Operand::compare)),
        (_, Whole(a), Whole(b)) if name != "**" || b >= 0 => combine_whole(name, a, b).map(Whole).ok_or_else(too_large),
        _ => Ok(Real(combine_real(name, a.real(), b.real()))),
    }
}

fn combine_whole(name: &str, a: i64, b: i64) -> Option<i64> {
    let floor = || Some(a.checked_div(b)? - i64::from(a % b != 0 && (a < 0) != (b < 0)));
    match name {
        "+" => a.checked_add(b),
        "-" => a.checked_sub(b),
        "*" => a.checked_mul(b),
        "&" => Some(a & b),
        "|" => Some(a | b),
        "^" => Some(a ^ b),
        "<<" => a.checked_mul(2i64.checked_pow(b.try_into().ok()?)?),
        ">>" => Some(a >> b.min(63)),
        "**" => a.checked_pow(b.try_into().ok()?),
        "%" => a.checked_rem(b).map(|rest| if rest != 0 && (rest < 0) != (b < 0) { rest + b } else { rest }),
        "ceil_div" => floor().map(|quotient| quotient + i64::from(a % b != 0)),
        _ => floor(),
    }
}

fn combine_real(name: &str, a: f64, b: f64) -> f64 {
    match name {
        "+" => a + b,
        "-" => a - b,
        "*" => a * b,
        "**" => a.powf(b),
        "%" if a % b != 0.0 && (a < 0.0) != (b < 0.0) => a % b + b,
        "%" => a % b,
        "ceil_div" => (a / b).ceil(),
        "//" => (a / b).floor(),
        _ => a / b,
    }
}
