//! What the operators and functions do to params. It is what Python's do, in 64 bits.

use super::tree::{Comparison, Function, Operator, Unary};
use crate::error::{Error, Result, input, require};
use crate::results::Param;
use crate::tensor::Number;
use Operand::{Real, Whole};
use std::cmp::Ordering;

#[derive(Clone, Copy)]
enum Operand {
    Whole(i64),
    Real(f64),
}

impl Operand {
    fn of(value: &Param) -> Result<Self> {
        let operand = whole(value).map(Whole).or_else(|| value.as_real().map(Real));
        operand.ok_or_else(|| input!("`{value}` is a string, where a number is needed"))
    }

    fn into_param(self) -> Result<Param> {
        match self {
            Whole(value) => Ok(Param::Whole(value)),
            Real(value) if value.is_finite() => Ok(Param::Real(value)),
            Real(_) => Err(too_large()),
        }
    }

    fn real(self) -> f64 {
        match self {
            Whole(value) => value as f64,
            Real(value) => value,
        }
    }

    fn compare(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Whole(left), Whole(right)) => left.cmp(right),
            _ => self.real().partial_cmp(&other.real()).unwrap_or(Ordering::Equal),
        }
    }
}

fn too_large() -> Error {
    input!("the result does not fit in 64 bits")
}

/// A float is never whole here, since even one with no fraction divides in another way.
pub(super) fn whole(value: &Param) -> Option<i64> {
    if matches!(value, Param::Real(_)) { None } else { value.as_whole() }
}

pub(super) fn is_true(value: &Param) -> Result<bool> {
    Ok(Operand::of(value)?.real() != 0.0)
}

pub(super) fn from_truth(truth: bool) -> Param {
    Param::Whole(truth.into())
}

impl Unary {
    pub(super) fn apply(self, value: &Param) -> Result<Param> {
        match (self, Operand::of(value)?) {
            (Unary::Not, operand) => Ok(from_truth(operand.real() == 0.0)),
            (Unary::Plus, operand) => operand.into_param(),
            (Unary::Minus, Whole(value)) => value.checked_neg().map(Param::Whole).ok_or_else(too_large),
            (Unary::Minus, Real(value)) => Ok(Param::Real(-value)),
        }
    }
}

impl Comparison {
    pub(super) fn holds(self, left: &Param, right: &Param) -> Result<bool> {
        let order = || Ok::<_, Error>(Operand::of(left)?.compare(&Operand::of(right)?));
        Ok(match self {
            Comparison::Equal => are_equal(left, right)?,
            Comparison::NotEqual => !are_equal(left, right)?,
            Comparison::Less => order()?.is_lt(),
            Comparison::LessOrEqual => order()?.is_le(),
            Comparison::Greater => order()?.is_gt(),
            Comparison::GreaterOrEqual => order()?.is_ge(),
        })
    }
}

fn are_equal(left: &Param, right: &Param) -> Result<bool> {
    let is_garbled =
        |text: &str| text.trim().starts_with(|first: char| first.is_ascii_digit()) && text.parse::<Number>().is_err();
    match (left, right) {
        _ if left == right => Ok(true),
        (Param::Text(text), Param::Whole(_)) | (Param::Whole(_), Param::Text(text)) if is_garbled(text) => {
            Err(input!("`{text}` is compared with a number, and is not one; write it in digits, like 1000"))
        }
        _ => Ok(left.canonical() == right.canonical()),
    }
}

impl Operator {
    pub(super) fn divides(self) -> bool {
        matches!(self, Operator::Divide | Operator::TrueDivide | Operator::FloorDivide | Operator::Remainder)
    }

    pub(super) fn apply(self, left: &Param, right: &Param) -> Result<Param> {
        let left = Operand::of(left)?;
        let right = Operand::of(right)?;
        require!(!self.divides() || right.real() != 0.0, "division by zero");
        match (self, left, right) {
            (Operator::ShiftLeft | Operator::ShiftRight, _, Whole(..0)) => Err(input!("a shift cannot be negative")),
            (Operator::TrueDivide, ..) | (Operator::Power, _, Whole(..0)) | (_, Real(_), _) | (_, _, Real(_)) => {
                Real(self.on_reals(left.real(), right.real())?).into_param()
            }
            (_, Whole(left), Whole(right)) => self.on_wholes(left, right).map(Param::Whole).ok_or_else(too_large),
        }
    }

    fn on_wholes(self, left: i64, right: i64) -> Option<i64> {
        match self {
            Operator::Add => left.checked_add(right),
            Operator::Subtract => left.checked_sub(right),
            Operator::Multiply => left.checked_mul(right),
            Operator::Divide | Operator::TrueDivide | Operator::FloorDivide => floor_divide(left, right),
            Operator::Remainder => {
                let remainder = left.checked_rem(right)?;
                let has_wrong_sign = remainder != 0 && (remainder < 0) != (right < 0);
                Some(if has_wrong_sign { remainder + right } else { remainder })
            }
            Operator::Power => left.checked_pow(right.try_into().ok()?),
            Operator::ShiftLeft => left.checked_mul(2i64.checked_pow(right.try_into().ok()?)?),
            Operator::ShiftRight => Some(left >> right.min(63)),
            Operator::BitAnd => Some(left & right),
            Operator::BitOr => Some(left | right),
            Operator::BitXor => Some(left ^ right),
        }
    }

    fn on_reals(self, left: f64, right: f64) -> Result<f64> {
        Ok(match self {
            Operator::Add => left + right,
            Operator::Subtract => left - right,
            Operator::Multiply => left * right,
            Operator::Divide | Operator::TrueDivide => left / right,
            Operator::FloorDivide => (left / right).floor(),
            Operator::Remainder if left % right != 0.0 && (left < 0.0) != (right < 0.0) => left % right + right,
            Operator::Remainder => left % right,
            Operator::Power => left.powf(right),
            Operator::ShiftLeft | Operator::ShiftRight | Operator::BitAnd | Operator::BitOr | Operator::BitXor => {
                return Err(input!("`{self}` takes whole numbers; for a power, write `**`"));
            }
        })
    }
}

fn floor_divide(dividend: i64, divisor: i64) -> Option<i64> {
    let towards_zero = dividend.checked_div(divisor)?;
    let was_rounded_up = dividend % divisor != 0 && (dividend < 0) != (divisor < 0);
    Some(towards_zero - i64::from(was_rounded_up))
}

impl Function {
    /// The parser has seen to it that there are as many values as the function takes.
    pub(super) fn apply(self, values: &[Param]) -> Result<Param> {
        let first = Operand::of(&values[0])?;
        let mut others = values[1..].iter().map(Operand::of);
        let result = match (self, first) {
            (Function::Min, _) => others
                .try_fold(first, |least, next| next.map(|next| std::cmp::min_by(least, next, Operand::compare)))?,
            (Function::Max, _) => {
                others.try_fold(first, |most, next| next.map(|next| std::cmp::max_by(most, next, Operand::compare)))?
            }
            (Function::CeilDiv, _) => ceil_divide(first, Operand::of(&values[1])?)?,
            (Function::Abs, Whole(value)) => Whole(value.checked_abs().ok_or_else(too_large)?),
            (Function::Abs, Real(value)) => Real(value.abs()),
            (Function::Int, Whole(_)) => first,
            (Function::Int, Real(value)) => Whole(Param::Real(value.trunc()).as_whole().ok_or_else(too_large)?),
            (Function::Float, _) => Real(first.real()),
            (Function::Sqrt, _) if first.real() < 0.0 => return Err(input!("a negative number has no square root")),
            (Function::Sqrt, _) => Real(first.real().sqrt()),
            _ => return Err(input!("only a pointwise op has {}", self.name())),
        };
        result.into_param()
    }
}

fn ceil_divide(dividend: Operand, divisor: Operand) -> Result<Operand> {
    require!(divisor.real() != 0.0, "division by zero");
    Ok(match (dividend, divisor) {
        (Whole(dividend), Whole(divisor)) => {
            let floor = floor_divide(dividend, divisor).ok_or_else(too_large)?;
            Whole(floor + i64::from(dividend % divisor != 0))
        }
        _ => Real((dividend.real() / divisor.real()).ceil()),
    })
}

/// Python's `range`.
pub(super) struct Progression {
    start: i64,
    end: i64,
    step: i64,
}

impl Progression {
    pub fn of(arguments: &[Param]) -> Result<Self> {
        let wholes: Option<Vec<i64>> = arguments.iter().map(Param::as_whole).collect();
        match wholes.as_deref() {
            Some(&[end]) => Ok(Progression { start: 0, end, step: 1 }),
            Some(&[start, end]) => Ok(Progression { start, end, step: 1 }),
            Some(&[start, end, step]) if step != 0 => Ok(Progression { start, end, step }),
            _ => Err(input!("range takes one to three whole numbers, and its step cannot be 0")),
        }
    }

    pub fn contains(&self, value: i64) -> bool {
        let distance = i128::from(value) - i128::from(self.start);
        self.spans(value) && distance % i128::from(self.step) == 0
    }

    pub fn values(&self) -> impl Iterator<Item = i64> {
        let steps = std::iter::successors(Some(self.start), |value| value.checked_add(self.step));
        steps.take_while(|&value| self.spans(value))
    }

    fn spans(&self, value: i64) -> bool {
        if self.step > 0 { self.start <= value && value < self.end } else { self.end < value && value <= self.start }
    }
}
