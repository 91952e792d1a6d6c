//! An expression over params, and its value.

use super::arithmetic::{Progression, from_truth, is_true};
use super::parser::parse;
use super::tree::{Collection, Comparison, Dialect, Expression, Kind, Link, Node};
use crate::error::{Result, input};
use crate::results::{Param, Params};
use crate::text::suggest;

#[derive(Clone, Debug)]
pub(crate) struct Formula(pub(super) Expression);

impl Formula {
    /// Reads it as a program file has it.
    pub fn parse(text: &str, params: &Params) -> Result<Self> {
        Self::new(parse(text, Dialect::ProgramFile)?, params)
    }

    /// Refuses names that are not in `params`, even where evaluating would pass over them.
    pub(super) fn new(expression: Expression, params: &Params) -> Result<Self> {
        for name in &expression.names {
            Self::value_of(name, params)?;
        }
        Ok(Formula(expression))
    }

    pub fn names(&self) -> &[String] {
        &self.0.names
    }

    pub fn value_of(name: &str, params: &Params) -> Result<Param> {
        match (params.get(name), name) {
            (Some(value), _) => Ok(value.clone()),
            (None, "True" | "true") => Ok(from_truth(true)),
            (None, "False" | "false") => Ok(from_truth(false)),
            (None, _) => Err(input!("unknown param `{name}`; {}", suggest(name, params.keys()))),
        }
    }

    pub fn evaluate(&self, params: &Params) -> Result<Param> {
        Scope { names: self.names(), params }.evaluate(&self.0.root)
    }

    pub fn whole(&self, params: &Params) -> Result<i64> {
        let value = self.evaluate(params)?;
        let flaw = if value.as_real().is_some() { "has a fraction" } else { "is a string" };
        value.as_whole().ok_or_else(|| input!("`{value}` {flaw}, where a whole number is needed"))
    }

    pub fn holds(&self, params: &Params) -> Result<bool> {
        is_true(&self.evaluate(params)?)
    }
}

struct Scope<'a> {
    names: &'a [String],
    params: &'a Params,
}

impl Scope<'_> {
    fn evaluate(&self, node: &Node) -> Result<Param> {
        match &node.kind {
            Kind::Number { text, value } => value.clone().ok_or_else(|| input!("`{text}` is not a number of 64 bits")),
            Kind::Text(text) => Ok(Param::Text(text.clone())),
            Kind::Name(name) => Formula::value_of(&self.names[*name], self.params),
            Kind::Item { name, .. } => Err(input!("`{}` is not a list", self.names[*name])),
            Kind::Unary(unary, operand) => unary.apply(&self.evaluate(operand)?),
            Kind::Chain(first, links) => {
                links.iter().try_fold(self.evaluate(first)?, |left, link| self.follow(left, link))
            }
            Kind::Call(function, operands) => function.apply(&self.evaluate_all(operands)?),
            Kind::Choice { if_true, condition, if_false } => {
                self.evaluate(if self.holds(condition)? { if_true } else { if_false })
            }
        }
    }

    fn evaluate_all(&self, nodes: &[Node]) -> Result<Vec<Param>> {
        nodes.iter().map(|node| self.evaluate(node)).collect()
    }

    fn holds(&self, node: &Node) -> Result<bool> {
        is_true(&self.evaluate(node)?)
    }

    fn follow(&self, left: Param, link: &Link) -> Result<Param> {
        let truth = match link {
            Link::Arithmetic { operator, operand, .. } => return operator.apply(&left, &self.evaluate(operand)?),
            Link::And(right) => return if is_true(&left)? { self.evaluate(right) } else { Ok(left) },
            Link::Or(right) => return if is_true(&left)? { Ok(left) } else { self.evaluate(right) },
            Link::Compare(comparisons) => self.all_hold(left, comparisons)?,
            Link::In { collection, is_negated } => self.contains(collection, &left)? != *is_negated,
        };
        Ok(from_truth(truth))
    }

    fn all_hold(&self, mut left: Param, comparisons: &[(Comparison, Node)]) -> Result<bool> {
        for (comparison, operand) in comparisons {
            let right = self.evaluate(operand)?;
            if !comparison.holds(&left, &right)? {
                return Ok(false);
            }
            left = right;
        }
        Ok(true)
    }

    fn contains(&self, collection: &Collection, wanted: &Param) -> Result<bool> {
        if collection.is_range {
            let progression = Progression::of(&self.evaluate_all(&collection.items)?)?;
            return Ok(wanted.as_whole().is_some_and(|wanted| progression.contains(wanted)));
        }
        for item in &collection.items {
            if Comparison::Equal.holds(wanted, &self.evaluate(item)?)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
