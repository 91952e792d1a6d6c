//! A formula worked out on ranges of values, so that whole parts of a space pass or fail at once.

use super::arithmetic::{Progression, from_truth, is_true, whole};
use super::formula::Formula;
use super::tree::{Collection, Comparison, Function, Kind, Link, Node, Operator, Unary};
use crate::error::Result;
use crate::results::Param;

/// What is known of a value while some params are still open.
#[derive(Clone, Debug)]
pub(crate) enum Bounds {
    Exactly(Param),
    Between(i64, i64),
    /// It may be a float, a string, or an error.
    Unknown,
}

/// The bounds of each of a formula's names, by its index.
type Names<'a> = &'a dyn Fn(usize) -> Bounds;

impl Formula {
    /// `None` if that depends on where in their bounds the names are, or if it may be an error.
    pub fn holds_within(&self, names: Names) -> Option<bool> {
        bounds_of(&self.0.root, names).truth()
    }
}

impl Bounds {
    pub fn of(values: &[Param]) -> Self {
        match values {
            [only] => Bounds::Exactly(only.clone()),
            _ => Self::around(values.iter().cloned().map(Ok)),
        }
    }

    fn around(values: impl IntoIterator<Item = Result<Param>>) -> Self {
        let mut low = i64::MAX;
        let mut high = i64::MIN;
        for value in values {
            let Some(value) = value.ok().as_ref().and_then(whole) else { return Bounds::Unknown };
            low = low.min(value);
            high = high.max(value);
        }
        if low == high { Bounds::Exactly(Param::Whole(low)) } else { Bounds::Between(low, high) }
    }

    fn of_result(value: Result<Param>) -> Self {
        value.map_or(Bounds::Unknown, Bounds::Exactly)
    }

    fn of_truth(truth: bool) -> Self {
        Bounds::Exactly(from_truth(truth))
    }

    fn exact(&self) -> Option<&Param> {
        if let Bounds::Exactly(value) = self { Some(value) } else { None }
    }

    /// The least and the greatest, if it is a whole number.
    fn ends(&self) -> Option<[i64; 2]> {
        match self {
            Bounds::Exactly(value) => Some([whole(value)?; 2]),
            Bounds::Between(low, high) => Some([*low, *high]),
            Bounds::Unknown => None,
        }
    }

    fn truth(&self) -> Option<bool> {
        match self {
            Bounds::Exactly(value) => is_true(value).ok(),
            Bounds::Between(low, high) if *low > 0 || *high < 0 => Some(true),
            Bounds::Between(low, high) if low == high => Some(false),
            _ => None,
        }
    }

    /// As 0 or 1.
    fn as_truth(&self) -> Self {
        match (self.truth(), self) {
            (Some(truth), _) => Self::of_truth(truth),
            (None, Bounds::Between(..)) => Bounds::Between(0, 1),
            (None, _) => Bounds::Unknown,
        }
    }
}

fn bounds_of(node: &Node, names: Names) -> Bounds {
    match &node.kind {
        Kind::Number { value, .. } => value.clone().map_or(Bounds::Unknown, Bounds::Exactly),
        Kind::Text(text) => Bounds::Exactly(Param::Text(text.clone())),
        Kind::Name(name) => names(*name),
        Kind::Item { .. } => Bounds::Unknown,
        Kind::Unary(unary, operand) => unary_on(*unary, bounds_of(operand, names)),
        Kind::Chain(first, links) => links.iter().fold(bounds_of(first, names), |left, link| follow(left, link, names)),
        Kind::Call(function, operands) => call(*function, &bounds_of_all(operands, names)),
        Kind::Choice { if_true, condition, if_false } => match bounds_of(condition, names).truth() {
            Some(true) => bounds_of(if_true, names),
            Some(false) => bounds_of(if_false, names),
            None => Bounds::Unknown,
        },
    }
}

fn bounds_of_all(nodes: &[Node], names: Names) -> Vec<Bounds> {
    nodes.iter().map(|node| bounds_of(node, names)).collect()
}

fn exact_values(all: &[Bounds]) -> Option<Vec<Param>> {
    all.iter().map(|bounds| bounds.exact().cloned()).collect()
}

fn follow(left: Bounds, link: &Link, names: Names) -> Bounds {
    match link {
        Link::Arithmetic { operator, operand, .. } => arithmetic(*operator, &left, &bounds_of(operand, names)),
        Link::And(right) => decided_by(false, left, || bounds_of(right, names)),
        Link::Or(right) => decided_by(true, left, || bounds_of(right, names)),
        Link::Compare(comparisons) => {
            let mut all = Bounds::of_truth(true);
            let mut left = left;
            for (comparison, operand) in comparisons {
                let right = bounds_of(operand, names);
                all = decided_by(false, all, || compare(*comparison, &left, &right));
                left = right;
            }
            all
        }
        Link::In { collection, is_negated } => match contains(collection, &left, names) {
            Some(is_inside) => Bounds::of_truth(is_inside != *is_negated),
            None => Bounds::Unknown,
        },
    }
}

/// `and` gives its left operand if that is false, and `or` if it is true. Otherwise each gives its right one.
fn decided_by(decisive: bool, left: Bounds, right: impl FnOnce() -> Bounds) -> Bounds {
    if let Some(truth) = left.truth() {
        return if truth == decisive { left } else { right() };
    }
    let (Some([low, high]), Some(of_right)) = (left.ends(), right().ends()) else { return Bounds::Unknown };
    let without_zero = [if low == 0 { 1 } else { low }, if high == 0 { -1 } else { high }];
    let of_left = if decisive { without_zero } else { [0; 2] };
    Bounds::around(of_left.into_iter().chain(of_right).map(|end| Ok(Param::Whole(end))))
}

fn unary_on(unary: Unary, operand: Bounds) -> Bounds {
    let operand = if unary == Unary::Not { operand.as_truth() } else { operand };
    match operand {
        Bounds::Exactly(value) => Bounds::of_result(unary.apply(&value)),
        Bounds::Between(low, high) => Bounds::around([low, high].map(|end| unary.apply(&Param::Whole(end)))),
        Bounds::Unknown => Bounds::Unknown,
    }
}

/// For what rises or falls with each operand, so that its extremes are at the corners.
fn at_corners(left: &Bounds, right: &Bounds, apply: impl Fn(&Param, &Param) -> Result<Param>) -> Bounds {
    if let (Bounds::Exactly(left), Bounds::Exactly(right)) = (left, right) {
        return Bounds::of_result(apply(left, right));
    }
    let (Some(lefts), Some(rights)) = (left.ends(), right.ends()) else { return Bounds::Unknown };
    let corners = lefts.into_iter().flat_map(|left| rights.map(|right| (Param::Whole(left), Param::Whole(right))));
    Bounds::around(corners.map(|(left, right)| apply(&left, &right)))
}

fn arithmetic(operator: Operator, left: &Bounds, right: &Bounds) -> Bounds {
    if let (Bounds::Exactly(left), Bounds::Exactly(right)) = (left, right) {
        return Bounds::of_result(operator.apply(left, right));
    }
    let (Some([least_left, _]), Some([least_right, greatest_right])) = (left.ends(), right.ends()) else {
        return Bounds::Unknown;
    };
    match operator {
        Operator::Remainder if least_right > 0 => Bounds::Between(0, greatest_right - 1),
        Operator::Remainder | Operator::BitAnd | Operator::BitOr | Operator::BitXor => Bounds::Unknown,
        Operator::Power if least_left < 1 || least_right < 0 => Bounds::Unknown,
        _ if operator.divides() && right.truth() != Some(true) => Bounds::Unknown,
        _ => at_corners(left, right, |left, right| operator.apply(left, right)),
    }
}

fn compare(comparison: Comparison, left: &Bounds, right: &Bounds) -> Bounds {
    if let Comparison::Equal | Comparison::NotEqual = comparison
        && (left.exact().is_none() || right.exact().is_none())
        && let (Some([left_low, left_high]), Some([right_low, right_high])) = (left.ends(), right.ends())
        && left_low <= right_high
        && right_low <= left_high
    {
        // Ranges that overlap may be equal inside, where no corner shows it.
        return Bounds::Between(0, 1);
    }
    at_corners(left, right, |left, right| comparison.holds(left, right).map(from_truth))
}

fn call(function: Function, operands: &[Bounds]) -> Bounds {
    if let Some(values) = exact_values(operands) {
        return Bounds::of_result(function.apply(&values));
    }
    let on_two = |left: &Param, right: &Param| function.apply(&[left.clone(), right.clone()]);
    match (function, operands) {
        (Function::Int, [operand]) => operand.clone(),
        (Function::CeilDiv, [dividend, divisor]) if divisor.truth() == Some(true) => {
            at_corners(dividend, divisor, on_two)
        }
        (Function::Min | Function::Max, [first, others @ ..]) => {
            others.iter().fold(first.clone(), |extreme, next| at_corners(&extreme, next, on_two))
        }
        _ => Bounds::Unknown,
    }
}

/// `None` unless every value is exact, and none is an error.
fn contains(collection: &Collection, wanted: &Bounds, names: Names) -> Option<bool> {
    let wanted = wanted.exact()?;
    let items = exact_values(&bounds_of_all(&collection.items, names))?;
    if collection.is_range {
        let progression = Progression::of(&items).ok()?;
        return Some(wanted.as_whole().is_some_and(|wanted| progression.contains(wanted)));
    }
    items.iter().try_fold(false, |found, item| Some(found || Comparison::Equal.holds(wanted, item).ok()?))
}
