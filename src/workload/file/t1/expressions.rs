//! A T1 file's expressions as a program file's.

use super::field::Field;
use crate::error::Result;
use crate::expression::{Dialect, Function, Kind, Node, translate};
use crate::results::Param;
use crate::workload::space::Axes;

/// The params that hold `ProblemSize`.
pub(crate) const PROBLEM_SIZES: [&str; 3] = ["problem_size_x", "problem_size_y", "problem_size_z"];

/// What `ProblemSize=64,64` or `ProblemSize[1]=64` sets. `None` for any other name.
pub(crate) fn problem_sizes(name: &str, value: &Param) -> Option<Vec<(&'static str, Param)>> {
    let name = name.to_lowercase().replace('_', "");
    let text = value.to_string();
    let first = match name.strip_prefix("problemsize")? {
        "" => 0,
        index => index.strip_prefix('[')?.strip_suffix(']')?.parse().ok()?,
    };
    let sizes = Vec::from_iter(text.trim_matches(['[', ']', '(', ')', ' ']).split([',', 'x']).map(Param::from));
    Some(PROBLEM_SIZES.get(first..first + sizes.len())?.iter().copied().zip(sizes).collect())
}

pub(super) struct Translator<'a> {
    pub axes: &'a Axes,
    /// An expression for each dimension of `ProblemSize`.
    pub problem: Vec<String>,
}

impl Translator<'_> {
    /// In brackets.
    pub fn expression(&self, field: &Field) -> Result<String> {
        let mut text = field.text()?;
        // The text is part of a store's key, which blanks beside a bracket must not change.
        for bracket in ["(", ")", "[", "]"] {
            text = crate::text::join(text.split(bracket).map(str::trim), bracket);
        }
        let translated = field.at(translate(&text, Dialect::Python, &|node, names| self.replacement(node, names)))?;
        Ok(format!("({translated})"))
    }

    /// An expression of the index `i`, in which each param is filled in before that is known.
    pub fn of_index(&self, field: &Field) -> Result<String> {
        let in_braces = |node: &Node, names: &[String]| {
            let Kind::Name(name) = node.kind else { return None };
            let name = names[name].as_str();
            let is_param = name != "i" && (self.axes.contains_key(name) || PROBLEM_SIZES.contains(&name));
            is_param.then(|| format!("({{{name}}})"))
        };
        field.at(translate(&self.expression(field)?, Dialect::ProgramFile, &in_braces))
    }

    /// As in Kernel Tuner, `max(p)`, `min(p)` and `p[0]` ask about a tuned param's list.
    fn replacement(&self, node: &Node, names: &[String]) -> Option<String> {
        match &node.kind {
            Kind::Name(name) if names[*name] == "ProblemSize" && self.problem.len() == 1 => {
                Some(self.problem[0].clone())
            }
            Kind::Item { name, index } if names[*name] == "ProblemSize" => self.problem.get(*index).cloned(),
            Kind::Item { name, index: 0 } => match &self.axes.get(&names[*name])?[..] {
                [_] => Some(names[*name].clone()),
                values => Some(values[0].to_string()),
            },
            Kind::Call(function @ (Function::Min | Function::Max), operands) => match &operands[..] {
                [Node { kind: Kind::Name(name), .. }] => self.extreme_of_list(*function, &names[*name]),
                _ => None,
            },
            _ => None,
        }
    }

    fn extreme_of_list(&self, function: Function, name: &str) -> Option<String> {
        let values = self.axes.get(name).filter(|values| values.len() > 1)?;
        let order = |a: &&Param, b: &&Param| a.as_real().unwrap_or(0.0).total_cmp(&b.as_real().unwrap_or(0.0));
        let extreme = if function == Function::Max { values.iter().max_by(order) } else { values.iter().min_by(order) };
        // The param stays in, since -D may give it a value that is not on the list.
        Some(format!("{}({name}, {})", function.name(), extreme?))
    }
}
