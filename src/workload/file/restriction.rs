//! The `restrict` rules. They are also worked out on ranges of values, so that whole parts of a space pass or fail at
//! once.

use super::node::Node;
use super::program_file::{ProgramFile, located};
use crate::error::Result;
use crate::results::Param;
use crate::search::Restriction;
use crate::workload::expression::Term;
use crate::workload::integer::{Formula, apply, number};

/// What is known of a value while some axes are still open.
#[derive(Clone, Debug)]
enum Bounds {
    Exactly(Param),
    Between(i64, i64),
    /// It may be a string, or an error.
    Unknown,
}

impl Bounds {
    fn of(values: &[Param]) -> Self {
        match values {
            [only] => Bounds::Exactly(only.clone()),
            _ => Self::around(values.iter().cloned().map(Ok)),
        }
    }

    fn around(values: impl Iterator<Item = Result<Param>>) -> Self {
        let (mut low, mut high) = (i64::MAX, i64::MIN);
        for value in values {
            let Some(value) = value.ok().and_then(|value| value.as_whole()) else { return Bounds::Unknown };
            (low, high) = (low.min(value), high.max(value));
        }
        if low == high { Bounds::Exactly(Param::Whole(low)) } else { Bounds::Between(low, high) }
    }

    fn range(&self) -> Option<[i64; 2]> {
        match self {
            Bounds::Exactly(value) => Some([value.as_whole()?; 2]),
            Bounds::Between(low, high) => Some([*low, *high]),
            Bounds::Unknown => None,
        }
    }

    fn is_true(&self) -> Option<bool> {
        let [low, high] = self.range()?;
        if low > 0 || high < 0 { Some(true) } else { (low == high).then_some(false) }
    }

    fn from_truth(truth: Option<bool>) -> Self {
        truth.map_or(Bounds::Between(0, 1), |truth| Bounds::Exactly(Param::Whole(truth.into())))
    }

    fn apply(name: &str, operands: &[Bounds]) -> Option<Self> {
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
            ("%", _) => return None,
            ("/" | "//" | "ceil_div", _) if last.is_true() != Some(true) => return None,
            // The rest rise or fall with each operand, so their extremes are at the corners.
            (_, 1) => Self::around(a.into_iter().map(|a| at(&[a]))),
            (_, 2) => Self::around(a.into_iter().flat_map(|a| b.map(|b| at(&[a, b])))),
            _ => return None,
        })
    }
}

enum Instruction {
    Axis(usize),
    Push(Bounds),
    Apply(String, usize),
}

struct Rule {
    node: Node,
    formula: Formula,
    instructions: Vec<Instruction>,
}

pub(super) struct Rules {
    file: ProgramFile,
    rules: Vec<Rule>,
    /// Of each axis while it is open.
    open: Vec<Bounds>,
}

impl Rules {
    pub fn read(file: &ProgramFile, tune: &Node) -> Result<Self> {
        let mut fixed = file.params.clone();
        fixed.retain(|name, _| file.axis_of(name).is_none());
        let instruction = |term: &Term| match term {
            Term::Name(name) => file
                .axis_of(name)
                .map_or_else(|| Instruction::Push(Bounds::Exactly(fixed[name].clone())), Instruction::Axis),
            Term::Text(text) => Instruction::Push(Bounds::Exactly(Param::Text(text.clone()))),
            Term::Number(text) => Instruction::Push(Bounds::around([number(text).map(Param::Whole)].into_iter())),
            Term::Apply(name, count) => Instruction::Apply(name.clone(), *count),
        };
        let rule = |node: &Node| {
            node.text(&file.params)?;
            // Braces are replaced once, and a tuned param has no one value.
            let braces = |_| {
                node.error("a rule cannot have braces around a tuned param; write its bare name, like `A * B <= 4`")
            };
            let formula = node.at(Formula::parse(&node.text(&fixed).map_err(braces)?, &file.params))?;
            Ok(Rule { node: node.clone(), instructions: formula.0.iter().map(instruction).collect(), formula })
        };
        let rules = tune.items_of("restrict").iter().map(rule).collect::<Result<_>>()?;
        Ok(Rules { rules, open: file.axes.iter().map(|(_, values)| Bounds::of(values)).collect(), file: file.clone() })
    }

    fn holds(&self, rule: &Rule, chosen: &[usize]) -> Option<bool> {
        let mut stack = Vec::with_capacity(8);
        for instruction in &rule.instructions {
            let value = match instruction {
                Instruction::Axis(axis) => match chosen.get(*axis) {
                    Some(&place) => Bounds::Exactly(self.file.axes[*axis].1[place].clone()),
                    None => self.open[*axis].clone(),
                },
                Instruction::Push(bounds) => bounds.clone(),
                Instruction::Apply(name, count) => {
                    let start = stack.len() - count;
                    let value = Bounds::apply(name, &stack[start..]);
                    stack.truncate(start);
                    value.unwrap_or(Bounds::Unknown)
                }
            };
            stack.push(value);
        }
        stack[0].is_true()
    }

    /// The slow way, which gives the message of an error.
    fn holds_at(&self, rule: &Rule, chosen: &[usize]) -> Result<bool> {
        let params = self.file.params_at(chosen);
        let value = rule.formula.whole(&params);
        let value = value.map_err(|error| error.within(format_args!("with {}", self.file.point_name(&params))));
        Ok(rule.node.at(value).map_err(|error| located(&self.file.path, error))? != 0)
    }
}

impl Restriction for Rules {
    fn allows(&self, chosen: &[usize]) -> Result<Option<bool>> {
        let mut all = Some(true);
        for rule in &self.rules {
            match self.holds(rule, chosen) {
                Some(true) => {}
                None if chosen.len() < self.open.len() => all = None,
                None if self.holds_at(rule, chosen)? => {}
                _ => return Ok(Some(false)),
            }
        }
        Ok(all)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::Space;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    fn formula() -> impl Strategy<Value = String> {
        let leaf = prop::sample::select(vec!["A", "B", "C", "0", "2", "5", "(T == 'x')"]).prop_map(String::from);
        let forms = "(@ + #),(@ - #),(@ * #),(@ / #),(@ % #),(@ < #),(@ >= #),(@ == #),(@ != #),(@ and #),(@ or #),(not @),(-@)";
        let forms: Vec<_> = forms.split(',').chain(["min(@, #)", "max(@, #, 1)", "ceil_div(@, #)"]).collect();
        leaf.prop_recursive(3, 12, 2, move |inner| {
            (prop::sample::select(forms.clone()), inner.clone(), inner)
                .prop_map(|(form, a, b)| form.replace('@', &a).replace('#', &b))
        })
    }

    proptest! {
        #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn ranges_list_the_points_that_one_by_one_pass(formula in formula()) {
            let axes = "A = [1, 2, 7]\nT = ['x', 'y']\nB = [-3, 0, 4]\nC = [-8, -1]";
            let file = ProgramFile::parse(&format!("[tune]\nrestrict = \"{formula}\"\n[tune.space]\n{axes}"), "p").unwrap();
            let read = || Rules::read(&file, file.root.get("tune").unwrap()).unwrap();
            let (rules, space) = (read(), Space::new(vec![3, 2, 3, 2], Box::new(read())).unwrap());
            let passes = |point| rules.holds_at(&rules.rules[0], &space.coordinates(point));
            let passing = (0..space.size()).filter_map(|point| passes(point).map(|passes| passes.then_some(point)).transpose());
            let listed = space.list(usize::MAX).map(|listing| Vec::from_iter(listing.unwrap().into_points()));
            prop_assert_eq!(listed.ok(), passing.collect::<Result<Vec<_>>>().ok());
        }
    }
}
