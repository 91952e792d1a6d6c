//! A formula worked out on ranges of values, so that whole parts of a space pass or fail at once.

use crate::error::Result;
use crate::results::Param;
use crate::workload::expression::{IN_LIST, IN_RANGE};
use crate::workload::operators::{apply, is_true};

/// A float divides in another way, even one that has no fraction.
fn whole(value: &Param) -> Option<i64> {
    value.as_whole().filter(|_| !matches!(value, Param::Real(_)))
}

/// What is known of a value while some axes are still open.
#[derive(Clone, Debug)]
pub(super) enum Bounds {
    Exactly(Param),
    Between(i64, i64),
    /// It may be a float, a string, or an error.
    Unknown,
}

impl Bounds {
    pub fn of(values: &[Param]) -> Self {
        match values {
            [only] => Bounds::Exactly(only.clone()),
            _ => Self::around(values.iter().cloned().map(Ok)),
        }
    }

    fn around(values: impl Iterator<Item = Result<Param>>) -> Self {
        let (mut low, mut high) = (i64::MAX, i64::MIN);
        for value in values {
            let Some(value) = value.ok().as_ref().and_then(whole) else { return Bounds::Unknown };
            (low, high) = (low.min(value), high.max(value));
        }
        if low == high { Bounds::Exactly(Param::Whole(low)) } else { Bounds::Between(low, high) }
    }

    fn range(&self) -> Option<[i64; 2]> {
        match self {
            Bounds::Exactly(value) => Some([whole(value)?; 2]),
            Bounds::Between(low, high) => Some([*low, *high]),
            Bounds::Unknown => None,
        }
    }

    pub fn is_true(&self) -> Option<bool> {
        if let Bounds::Exactly(value) = self {
            return is_true(value).ok();
        }
        let [low, high] = self.range()?;
        if low > 0 || high < 0 { Some(true) } else { (low == high).then_some(false) }
    }

    fn from_truth(truth: Option<bool>) -> Self {
        truth.map_or(Bounds::Between(0, 1), |truth| Bounds::Exactly(Param::Whole(truth.into())))
    }

    pub fn apply(name: &str, operands: &[Bounds]) -> Option<Self> {
        let exact = |bounds: &Bounds| if let Bounds::Exactly(value) = bounds { Some(value.clone()) } else { None };
        if operands.iter().all(|bounds| matches!(bounds, Bounds::Exactly(_))) {
            return apply(name, operands.iter().map(|bounds| Ok(exact(bounds).unwrap_or(0.into()))))
                .ok()
                .map(Bounds::Exactly);
        }
        let (first, last) = (&operands[0], &operands[operands.len() - 1]);
        if let "and" | "or" = name {
            // The value that decides it, whatever the other operand is.
            let (decisive, truths) = (name == "or", [first.is_true(), last.is_true()]);
            if truths[0] == Some(decisive) || (first.range().is_some() && truths[1] == Some(decisive)) {
                return Some(Self::from_truth(Some(decisive)));
            }
            return first.range().and(last.range()).map(|_| Self::from_truth(truths[0].and(truths[1])));
        }
        let (a, b) = (first.range()?, last.range()?);
        let at = |values: &[i64]| apply(name, values.iter().map(|&value| Ok(Param::Whole(value))));
        Some(match (name, operands.len()) {
            ("not", 1) => Self::from_truth(first.is_true().map(|truth| !truth)),
            ("==" | "!=", 2) => Self::from_truth((a[1] < b[0] || b[1] < a[0]).then_some(name == "!=")),
            ("%", 2) if b[0] > 0 => Bounds::Between(0, b[1] - 1),
            ("%" | "abs" | "&" | "|" | "^" | IN_LIST | IN_RANGE, _) => return None,
            ("**", _) if a[0] < 1 || b[0] < 0 => return None,
            ("/" | "//" | "ceil_div", _) if last.is_true() != Some(true) => return None,
            // The rest rise or fall with each operand, so their extremes are at the corners.
            (_, 1) => Self::around(a.into_iter().map(|a| at(&[a]))),
            (_, 2) => Self::around(a.into_iter().flat_map(|a| b.map(|b| at(&[a, b])))),
            _ => return None,
        })
    }
}
