//! Writes an expression of another dialect as a program file would have it.
//!
//! The text is edited where the tree says, and is not printed afresh, because the keys in a store are made of it.

use super::parser::parse;
use super::tree::{Dialect, Expression, Kind, Link, Node, Operator};
use crate::error::Result;
use std::ops::Range;

/// Gives the text that is to stand for a node, or `None` to keep it. It is handed the expression's names.
type Replace<'a> = &'a dyn Fn(&Node, &[String]) -> Option<String>;

pub(crate) fn from_python(text: &str) -> Result<String> {
    translate(text, Dialect::Python, &|_, _| None)
}

pub(crate) fn translate(text: &str, dialect: Dialect, replace: Replace) -> Result<String> {
    let Expression { root, names } = parse(text, dialect)?;
    let mut editor = Editor { text, dialect, names: &names, replace, edits: Vec::new() };
    editor.visit(&root);
    Ok(editor.edited())
}

struct Editor<'a> {
    text: &'a str,
    dialect: Dialect,
    names: &'a [String],
    replace: Replace<'a>,
    /// No two overlap.
    edits: Vec<(Range<usize>, String)>,
}

impl Editor<'_> {
    fn visit(&mut self, node: &Node) {
        if let Some(replacement) = (self.replace)(node, self.names) {
            return self.edits.push((node.span.clone(), replacement));
        }
        match &node.kind {
            Kind::Text(_) if self.dialect == Dialect::Python => {
                let escaped = self.text[node.span.clone()].replace('{', "{{").replace('}', "}}");
                self.edits.push((node.span.clone(), escaped));
            }
            Kind::Chain(_, links) => links.iter().for_each(|link| self.respell(link)),
            _ => {}
        }
        node.operands().into_iter().for_each(|operand| self.visit(operand));
    }

    fn respell(&mut self, link: &Link) {
        match link {
            Link::Arithmetic { operator: Operator::TrueDivide, offset, .. } => self.replace_sign(*offset, "* 1.0 /"),
            Link::In { collection, .. } if self.text[collection.span.clone()].starts_with('{') => {
                self.replace_sign(collection.span.start, "[");
                self.replace_sign(collection.span.end - 1, "]");
            }
            _ => {}
        }
    }

    fn replace_sign(&mut self, offset: usize, replacement: &str) {
        self.edits.push((offset..offset + 1, replacement.into()));
    }

    fn edited(mut self) -> String {
        self.edits.sort_by_key(|(span, _)| span.start);
        let mut result = String::new();
        let mut copied = 0;
        for (span, replacement) in &self.edits {
            result += &self.text[copied..span.start];
            result += replacement;
            copied = span.end;
        }
        result + &self.text[copied..]
    }
}
