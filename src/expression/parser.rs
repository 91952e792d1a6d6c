//! Reads an expression by precedence climbing. Operators bind as they do in Python.

use super::scanner::Scanner;
use super::tree::{Collection, Comparison, Dialect, Expression, Kind, Link, Node, Operator, Unary};
use crate::error::{Result, input, require};
use crate::results::Param;
use crate::tensor::Number;
use crate::text::{count, suggest};
use indexmap::IndexSet;

const DEEPEST: usize = 64;
const MOST_TERMS: usize = 10_000;

/// How tightly an operator binds.
type Strength = u8;

const CHOICE: Strength = 0;
const OR: Strength = 1;
const AND: Strength = 2;
const NOT: Strength = 3;
const COMPARISON: Strength = 4;
const SIGN: Strength = 11;
const POWER: Strength = 12;

#[derive(Clone, Copy)]
enum Infix {
    Or,
    And,
    Compare(Comparison),
    Arithmetic(Operator),
}

/// Longer spellings come before their prefixes.
const INFIXES: [(&str, Infix, Strength); 22] = [
    ("or", Infix::Or, OR),
    ("||", Infix::Or, OR),
    ("and", Infix::And, AND),
    ("&&", Infix::And, AND),
    ("==", Infix::Compare(Comparison::Equal), COMPARISON),
    ("!=", Infix::Compare(Comparison::NotEqual), COMPARISON),
    ("<<", Infix::Arithmetic(Operator::ShiftLeft), 8),
    (">>", Infix::Arithmetic(Operator::ShiftRight), 8),
    ("<=", Infix::Compare(Comparison::LessOrEqual), COMPARISON),
    (">=", Infix::Compare(Comparison::GreaterOrEqual), COMPARISON),
    ("<", Infix::Compare(Comparison::Less), COMPARISON),
    (">", Infix::Compare(Comparison::Greater), COMPARISON),
    ("|", Infix::Arithmetic(Operator::BitOr), 5),
    ("^", Infix::Arithmetic(Operator::BitXor), 6),
    ("&", Infix::Arithmetic(Operator::BitAnd), 7),
    ("+", Infix::Arithmetic(Operator::Add), 9),
    ("-", Infix::Arithmetic(Operator::Subtract), 9),
    ("**", Infix::Arithmetic(Operator::Power), POWER),
    ("*", Infix::Arithmetic(Operator::Multiply), 10),
    ("//", Infix::Arithmetic(Operator::FloorDivide), 10),
    ("/", Infix::Arithmetic(Operator::Divide), 10),
    ("%", Infix::Arithmetic(Operator::Remainder), 10),
];

const PREFIXES: [(&str, Unary, Strength); 4] =
    [("-", Unary::Minus, SIGN), ("+", Unary::Plus, SIGN), ("!", Unary::Not, SIGN), ("not", Unary::Not, NOT)];

pub(crate) fn parse(text: &str, dialect: Dialect) -> Result<Expression> {
    let mut scanner = Scanner::new(text);
    let expression = parse_next(&mut scanner, dialect)?;
    if scanner.is_at_end() { Ok(expression) } else { Err(scanner.expected("an operator")) }
}

/// Takes one expression, and leaves what follows it.
pub(super) fn parse_next(scanner: &mut Scanner, dialect: Dialect) -> Result<Expression> {
    let mut parser = Parser { scanner, dialect, names: IndexSet::new(), terms: 0 };
    let root = parser.expression(CHOICE, 0)?;
    Ok(Expression { root, names: parser.names.into_iter().map(String::from).collect() })
}

/// Takes the bracket that opens a list, and gives the one that closes it.
pub(super) fn open_list(scanner: &mut Scanner, dialect: Dialect) -> Option<&'static str> {
    if scanner.take("[") {
        Some("]")
    } else if scanner.take("(") {
        Some(")")
    } else if dialect == Dialect::Python && scanner.take("{") {
        Some("}")
    } else {
        None
    }
}

/// A point makes it a float, so `1e6` is whole.
fn value_of_number(text: &str) -> Option<Param> {
    if !text.contains('.')
        && let Some(whole) = text.parse().ok().or_else(|| Number::parse_whole(text))
    {
        return Some(Param::Whole(whole));
    }
    let real: f64 = text.parse().ok()?;
    (real.is_finite() && text.contains(['.', 'e', 'E'])).then_some(Param::Real(real))
}

struct Parser<'a, 'text> {
    scanner: &'a mut Scanner<'text>,
    dialect: Dialect,
    names: IndexSet<&'text str>,
    terms: usize,
}

impl Parser<'_, '_> {
    /// Takes operators that bind at least as tightly as `weakest`. `depth` counts brackets and signs.
    fn expression(&mut self, weakest: Strength, depth: usize) -> Result<Node> {
        require!(depth <= DEEPEST, "the expression is nested more than {DEEPEST} deep");
        let start = self.scanner.start();
        let mut node = self.operand(depth)?;
        let mut links = Vec::new();
        while let Some(link) = self.link(weakest, depth)? {
            self.count_term()?;
            match (links.last_mut(), link) {
                (Some(Link::Compare(earlier)), Link::Compare(later)) => earlier.extend(later),
                (Some(Link::Compare(_) | Link::In { .. }), Link::Compare(_) | Link::In { .. }) => {
                    return Err(input!("`in` cannot be chained with a comparison; join the two with `and`"));
                }
                (_, link) => links.push(link),
            }
        }
        if !links.is_empty() {
            node = self.node(start, Kind::Chain(Box::new(node), links));
        }
        if weakest == CHOICE
            && let Some((condition, if_false)) = self.if_and_else(depth)?
        {
            let choice = Kind::Choice { if_true: node.into(), condition: condition.into(), if_false: if_false.into() };
            node = self.node(start, choice);
        }
        Ok(node)
    }

    fn link(&mut self, weakest: Strength, depth: usize) -> Result<Option<Link>> {
        if weakest <= COMPARISON
            && let Some(membership) = self.membership(depth)?
        {
            return Ok(Some(membership));
        }
        let next = INFIXES.iter().find(|(spelling, ..)| self.scanner.is_at(spelling));
        let Some(&(spelling, infix, strength)) = next.filter(|(.., strength)| *strength >= weakest) else {
            return Ok(None);
        };
        let offset = self.scanner.start();
        self.scanner.take(spelling);
        let operand = match strength {
            // Only powers group from the right.
            POWER => self.expression(POWER, depth + 1)?,
            _ => self.expression(strength + 1, depth)?,
        };
        Ok(Some(match infix {
            Infix::Or => Link::Or(operand),
            Infix::And => Link::And(operand),
            Infix::Compare(comparison) => Link::Compare(vec![(comparison, operand)]),
            Infix::Arithmetic(Operator::Divide) if self.dialect == Dialect::Python => {
                Link::Arithmetic { operator: Operator::TrueDivide, offset, operand }
            }
            Infix::Arithmetic(operator) => Link::Arithmetic { operator, offset, operand },
        }))
    }

    /// An `if` with no `else` is left, since it belongs to a list comprehension.
    fn if_and_else(&mut self, depth: usize) -> Result<Option<(Node, Node)>> {
        let before = *self.scanner;
        if !self.scanner.take("if") {
            return Ok(None);
        }
        let condition = self.expression(OR, depth + 1)?;
        if !self.scanner.take("else") {
            *self.scanner = before;
            return Ok(None);
        }
        Ok(Some((condition, self.expression(CHOICE, depth + 1)?)))
    }

    fn membership(&mut self, depth: usize) -> Result<Option<Link>> {
        let before = *self.scanner;
        let is_negated = self.scanner.take("not");
        if !self.scanner.take("in") {
            *self.scanner = before;
            return Ok(None);
        }
        let is_range = self.scanner.take("range");
        let start = self.scanner.start();
        let close = open_list(self.scanner, self.dialect)
            .ok_or_else(|| self.scanner.expected("a list like [1, 2], or a range(…)"))?;
        let items = self.items(close, depth)?;
        let collection = Collection { is_range, items, span: start..self.scanner.offset };
        Ok(Some(Link::In { collection, is_negated }))
    }

    fn items(&mut self, close: &str, depth: usize) -> Result<Vec<Node>> {
        let mut items = Vec::new();
        while !self.scanner.take(close) {
            items.push(self.expression(CHOICE, depth + 1)?);
            if !self.scanner.take(",") && !self.scanner.is_at(close) {
                return Err(self.scanner.expected(&format!("`,` or `{close}`")));
            }
        }
        Ok(items)
    }

    fn operand(&mut self, depth: usize) -> Result<Node> {
        if self.scanner.take("(") {
            let inner = self.expression(CHOICE, depth + 1)?;
            self.scanner.need(")")?;
            return Ok(inner);
        }
        self.count_term()?;
        let start = self.scanner.start();
        let prefix = PREFIXES.iter().find(|(spelling, ..)| self.scanner.take(spelling));
        let kind = match prefix {
            Some(&(_, unary, strength)) => Kind::Unary(unary, Box::new(self.expression(strength, depth + 1)?)),
            None => self.value(depth)?,
        };
        Ok(self.node(start, kind))
    }

    fn value(&mut self, depth: usize) -> Result<Kind> {
        if let Some(text) = self.scanner.take_string()? {
            return Ok(Kind::Text(text.into()));
        }
        if let Some(text) = self.scanner.take_number() {
            return Ok(Kind::Number { text: text.into(), value: value_of_number(text) });
        }
        let name = self.scanner.take_name().ok_or_else(|| self.scanner.expected("a number or a name"))?;
        if self.scanner.take("(") {
            return self.call(name, depth);
        }
        let (name, _) = self.names.insert_full(name);
        if self.dialect == Dialect::Python && self.scanner.take("[") {
            let index = self.scanner.take_number().and_then(|digits| digits.parse().ok());
            let index = index.ok_or_else(|| self.scanner.expected("an index like 0"))?;
            self.scanner.need("]")?;
            return Ok(Kind::Item { name, index });
        }
        Ok(Kind::Name(name))
    }

    fn call(&mut self, name: &str, depth: usize) -> Result<Kind> {
        let known = self.dialect.functions().iter().map(|function| function.name());
        let function =
            self.dialect.function(name).ok_or_else(|| input!("unknown function `{name}`; {}", suggest(name, known)))?;
        let operands = self.items(")", depth)?;
        match self.dialect.operands_of(function) {
            Some(wanted) => require!(operands.len() == wanted, "{name} takes {}", count(wanted, "operand")),
            None => require!(!operands.is_empty(), "{name} needs an operand"),
        }
        Ok(Kind::Call(function, operands))
    }

    fn node(&self, start: usize, kind: Kind) -> Node {
        Node { kind, span: start..self.scanner.offset }
    }

    fn count_term(&mut self) -> Result<()> {
        self.terms += 1;
        require!(self.terms <= MOST_TERMS, "the expression has more than {MOST_TERMS} terms");
        Ok(())
    }
}
