//! The expressions of program files, T1 files and pointwise ops: one grammar and one tree, in three dialects.

mod arithmetic;
mod bounds;
mod formula;
mod lists;
mod parser;
mod scanner;
mod template;
mod translation;
mod tree;

pub(crate) use bounds::Bounds;
pub(crate) use formula::Formula;
pub(crate) use lists::python_list;
pub(crate) use parser::parse;
pub(crate) use template::{amount, mentions, substitute};
pub(crate) use translation::{from_python, translate};
pub(crate) use tree::{Dialect, Expression, Function, Kind, Link, Node, Operator, Unary};

#[cfg(test)]
mod tests;
