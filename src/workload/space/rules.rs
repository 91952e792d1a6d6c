//! The `restrict` rules.

use super::grid::ParamGrid;
use crate::error::{Result, input};
use crate::expression::{Bounds, Formula, substitute};
use crate::search::Restriction;
use std::sync::Arc;

/// A rule as a program file has it. Its braces are still to be replaced.
#[derive(Clone, Debug)]
pub(crate) struct RuleText {
    /// Where it stands, for messages.
    pub place: String,
    pub text: String,
}

/// What a name in a rule stands for.
enum Operand {
    Axis(usize),
    Fixed(Bounds),
}

struct Rule {
    place: String,
    formula: Formula,
    /// For each of the formula's names.
    operands: Vec<Operand>,
}

pub(super) struct Rules {
    grid: Arc<ParamGrid>,
    rules: Vec<Rule>,
    /// Of each axis while it is open.
    open: Vec<Bounds>,
}

impl RuleText {
    pub(super) fn formula(&self, grid: &ParamGrid) -> Result<Formula> {
        let read = || {
            substitute(&self.text, &grid.params)?;
            // Braces are replaced once, and a tuned param has no one value.
            let braces =
                |_| input!("a rule cannot have braces around a tuned param; write its bare name, like `A * B <= 4`");
            Formula::parse(&substitute(&self.text, &grid.without_axes()).map_err(braces)?, &grid.params)
        };
        read().map_err(|error| error.within(&self.place))
    }
}

impl Rules {
    pub fn read(grid: &Arc<ParamGrid>, texts: &[RuleText]) -> Result<Self> {
        let operand = |name: &String| match grid.axes.get_index_of(name) {
            Some(axis) => Ok(Operand::Axis(axis)),
            None => Formula::value_of(name, &grid.params).map(|value| Operand::Fixed(Bounds::Exactly(value))),
        };
        let mut rules = Vec::new();
        for text in texts {
            let formula = text.formula(grid)?;
            let operands = formula.names().iter().map(operand).collect::<Result<_>>()?;
            rules.push(Rule { place: text.place.clone(), formula, operands });
        }
        Ok(Rules { rules, open: grid.axes.values().map(|values| Bounds::of(values)).collect(), grid: grid.clone() })
    }

    fn holds(&self, rule: &Rule, chosen: &[usize]) -> Option<bool> {
        rule.formula.holds_within(&|name| match &rule.operands[name] {
            Operand::Axis(axis) => match chosen.get(*axis) {
                Some(&index) => Bounds::Exactly(self.grid.axes[*axis][index].clone()),
                None => self.open[*axis].clone(),
            },
            Operand::Fixed(bounds) => bounds.clone(),
        })
    }

    /// The slow way, which gives the message of an error.
    fn holds_at(&self, rule: &Rule, chosen: &[usize]) -> Result<bool> {
        let params = self.grid.params_at(chosen);
        let place = || format!("{}: with {}", rule.place, self.grid.point_name(&params));
        rule.formula.holds(&params).map_err(|error| error.within(place()))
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
    use crate::results::Param;
    use crate::search::Space;
    use crate::workload::space::grid::Axes;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    fn formula() -> impl Strategy<Value = String> {
        let leaf =
            prop::sample::select(vec!["A", "B", "C", "0", "2", "5", "F", "0.5", "(T == 'x')"]).prop_map(String::from);
        let forms = "(@ + #),(@ - #),(@ * #),(@ / #),(@ % #),(@ < #),(@ >= #),(@ == #),(@ != #),(@ and #),(@ or #),(not @),(-@),(@ ** #),abs(@),int(@),(@ in range(#)),(@ < # <= 5),(@ if # else 2),(@ << #),(@ >> #),(@ // #)";
        let forms: Vec<_> =
            forms.split(',').chain(["min(@, #)", "max(@, #, 1)", "ceil_div(@, #)", "(@ in [#, 2])"]).collect();
        leaf.prop_recursive(3, 12, 2, move |inner| {
            (prop::sample::select(forms.clone()), inner.clone(), inner)
                .prop_map(|(form, a, b)| form.replace('@', &a).replace('#', &b))
        })
    }

    proptest! {
            #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

            #[test]
            fn ranges_list_the_points_that_one_by_one_pass(formula in formula()) {
                let values = |values: &[Param]| values.to_vec();
                let axes = Axes::from([
                    ("A".into(), values(&[1.into(), 2.into(), 7.into()])),
                    ("T".into(), values(&["x".into(), "y".into()])),
                    ("F".into(), values(&[2.0.into(), 3.0.into()])),
                    ("B".into(), values(&[(-3).into(), 0.into(), 4.into()])),
                    ("C".into(), values(&[(-8).into(), (-1).into()])),
                ]);
                let params = axes.iter().map(|(name, values)| (name.clone(), values[0].clone())).collect();
    let grid = Arc::new(ParamGrid { params, axes });
    let texts = [RuleText { place: String::new(), text: formula }];
                let read = || Rules::read(&grid, &texts).unwrap();
    let rules = read();
    let space = Space::new(vec![3, 2, 2, 3, 2], Box::new(read())).unwrap();
                let passes = |point| rules.holds_at(&rules.rules[0], &space.coordinates(point));
                let passing = (0..space.size()).filter_map(|point| passes(point).map(|passes| passes.then_some(point)).transpose());
                let listed = space.list(usize::MAX, &|| Ok(())).map(|listing| Vec::from_iter(listing.unwrap().into_points()));
                prop_assert_eq!(listed.ok(), passing.collect::<Result<Vec<_>>>().ok());
            }
        }
}
