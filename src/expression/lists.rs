//! A list of values as Python writes it. It is read, and never run.

use super::arithmetic::Progression;
use super::formula::Formula;
use super::parser::{open_list, parse_next};
use super::scanner::Scanner;
use super::tree::{Dialect, Expression, Kind};
use crate::error::{Result, input, require};
use crate::results::{Param, Params};

const MOST_VALUES: usize = 100_000;
const DEEPEST: usize = 16;
/// The bytes of expressions that one list's comprehensions may work out.
const MOST_WORK: usize = 20_000_000;

const FORMS: &str = "a list like [1, 2], range(1, 9) or [2**i for i in range(4)], or a sum of such";

/// Values with only commas between them are a list too.
pub(crate) fn python_list(text: &str) -> Result<Vec<Param>> {
    require!(!text.contains("np.") && !text.contains("numpy."), "NumPy is not run here; write a list, or range(…)");
    let mut reader = ListReader { scanner: Scanner::new(text), work: 0 };
    let starts_a_list = ["[", "(", "{", "list", "range"].iter().any(|start| reader.scanner.is_at(start));
    let values = if starts_a_list { reader.sum(0)? } else { reader.items(None, 0)? };
    if reader.scanner.is_at_end() { Ok(values) } else { Err(reader.scanner.expected("`+`, or the end of the list,")) }
}

struct ListReader<'a> {
    scanner: Scanner<'a>,
    work: usize,
}

impl ListReader<'_> {
    fn sum(&mut self, depth: usize) -> Result<Vec<Param>> {
        require!(depth <= DEEPEST, "the list is nested more than {DEEPEST} deep");
        let mut values = Vec::new();
        loop {
            values.extend(self.list(depth + 1)?);
            require!(values.len() <= MOST_VALUES, "the list has more than the limit of 100,000 values");
            if !self.scanner.take("+") {
                return Ok(values);
            }
        }
    }

    fn list(&mut self, depth: usize) -> Result<Vec<Param>> {
        if self.scanner.take("list") {
            self.scanner.need("(")?;
            let values = self.sum(depth)?;
            self.scanner.need(")")?;
            return Ok(values);
        }
        if self.scanner.take("range") {
            self.scanner.need("(")?;
            let progression = Progression::of(&self.items(Some(")"), depth)?)?;
            return Ok(progression.values().take(MOST_VALUES + 1).map(Param::Whole).collect());
        }
        let close = open_list(&mut self.scanner, Dialect::Python).ok_or_else(|| self.scanner.expected(FORMS))?;
        self.items(Some(close), depth)
    }

    /// Takes all up to the bracket `close`, or with none, up to the end of the text.
    fn items(&mut self, close: Option<&str>, depth: usize) -> Result<Vec<Param>> {
        let is_over = |scanner: &Scanner| scanner.is_at_end() || close.is_some_and(|close| scanner.is_at(close));
        let mut values = Vec::new();
        while !is_over(&self.scanner) {
            let item = self.expression()?;
            if values.is_empty() && self.scanner.take("for") {
                values = self.comprehension(item, depth)?;
                break;
            }
            values.push(value_of_item(item)?);
            if !is_over(&self.scanner) {
                self.scanner.need(",")?;
            }
        }
        if let Some(close) = close {
            self.scanner.need(close)?;
        }
        Ok(values)
    }

    /// Takes what follows `for`.
    fn comprehension(&mut self, item: Expression, depth: usize) -> Result<Vec<Param>> {
        let name = self.scanner.take_name().ok_or_else(|| self.scanner.expected("a name"))?;
        self.scanner.need("in")?;
        let source = self.sum(depth)?;
        let condition = if self.scanner.take("if") { Some(self.expression()?) } else { None };

        let bytes: usize = condition.iter().chain([&item]).map(|expression| expression.root.span.len()).sum();
        self.work += source.len() * bytes;
        require!(self.work <= MOST_WORK, "the list takes too long to work out; write its values");

        let mut params = Params::from([(name.into(), Param::Whole(0))]);
        let item = Formula::new(item, &params)?;
        let condition = condition.map(|condition| Formula::new(condition, &params)).transpose()?;
        let mut values = Vec::new();
        for value in source {
            params[0] = value;
            if condition.as_ref().map_or(Ok(true), |condition| condition.holds(&params))? {
                values.push(item.evaluate(&params)?);
            }
        }
        Ok(values)
    }

    fn expression(&mut self) -> Result<Expression> {
        parse_next(&mut self.scanner, Dialect::Python)
    }
}

/// An item that stands alone keeps Python's type: `True` is a boolean, and `1e3` is a float.
fn value_of_item(item: Expression) -> Result<Param> {
    match &item.root.kind {
        Kind::Name(name) if item.names[*name].eq_ignore_ascii_case("true") => Ok(Param::Bool(true)),
        Kind::Name(name) if item.names[*name].eq_ignore_ascii_case("false") => Ok(Param::Bool(false)),
        Kind::Number { text, .. } if text.contains(['e', 'E']) && !text.starts_with("0x") => {
            Ok(text.parse::<f64>().map_err(|_| input!("`{text}` is not a number"))?.into())
        }
        _ => Formula::new(item, &Params::new())?.evaluate(&Params::new()),
    }
}
