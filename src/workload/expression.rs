//! The grammar that pointwise ops and program files share. An expression is kept in postfix order, so that nothing
//! recurses over a long one.

use crate::error::{Result, input, require};
use serde::{Deserialize, Serialize};

const DEEPEST: usize = 64;
const LONGEST: usize = 10_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Term {
    /// As written.
    Number(String),
    Name(String),
    Text(String),
    /// An operator or a function, and how many operands it takes off the stack.
    Apply(String, usize),
}

/// Each spelling, its operator, and how tightly it binds. Longer spellings come before their prefixes.
const OPERATORS: [(&str, &str, u8); 22] = [
    ("or", "or", 1),
    ("||", "or", 1),
    ("and", "and", 2),
    ("&&", "and", 2),
    ("==", "==", COMPARISON),
    ("!=", "!=", COMPARISON),
    ("<<", "<<", 8),
    (">>", ">>", 8),
    ("<=", "<=", COMPARISON),
    (">=", ">=", COMPARISON),
    ("<", "<", COMPARISON),
    (">", ">", COMPARISON),
    ("|", "|", 5),
    ("^", "^", 6),
    ("&", "&", 7),
    ("+", "+", 9),
    ("-", "-", 9),
    ("**", "**", POWER),
    ("*", "*", 10),
    ("//", "//", 10),
    ("/", "/", 10),
    ("%", "%", 10),
];
const NOT: u8 = 3;
const COMPARISON: u8 = 4;
const SIGN: u8 = 11;
const POWER: u8 = 12;

/// Their first operand is what is looked for. The rest are the items, or the arguments of `range`.
pub(super) const IN_LIST: &str = "in […]";
pub(super) const IN_RANGE: &str = "in range(…)";

/// Its operands are the value if true, the condition, and the value if false.
pub(super) const IF_ELSE: &str = "if … else";

pub(super) fn parse(text: &str) -> Result<Vec<Term>> {
    let mut parser = Parser { rest: text, terms: Vec::new() };
    parser.expression(0, 0)?;
    if parser.rest.trim().is_empty() { Ok(parser.terms) } else { Err(parser.expected("an operator")) }
}

/// The expression that `text` starts with, and what follows it.
pub(super) fn parse_start(text: &str) -> Result<(Vec<Term>, &str)> {
    let mut parser = Parser { rest: text, terms: Vec::new() };
    parser.expression(0, 0)?;
    Ok((parser.terms, parser.rest))
}

struct Parser<'a> {
    rest: &'a str,
    terms: Vec<Term>,
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

impl Parser<'_> {
    fn expected(&self, what: &str) -> crate::Error {
        match self.rest.trim() {
            "" => input!("the expression ends where {what} should be"),
            rest => input!("expected {what} at `{}`", rest.chars().take(20).collect::<String>()),
        }
    }

    fn after(&self, token: &str) -> Option<&str> {
        self.rest
            .trim_start()
            .strip_prefix(token)
            .filter(|rest| !(token.ends_with(is_word) && rest.starts_with(is_word)))
    }

    fn take(&mut self, token: &str) -> bool {
        let length = self.after(token).map(str::len);
        length.inspect(|length| self.rest = &self.rest[self.rest.len() - length..]).is_some()
    }

    fn apply(&mut self, name: &str, operands: usize) {
        self.terms.push(Term::Apply(name.into(), operands));
    }

    /// `depth` counts brackets and signs. Precedence adds a few frames to each, and no more.
    fn expression(&mut self, weakest: u8, depth: usize) -> Result<()> {
        require!(depth <= DEEPEST, "the expression is nested more than {DEEPEST} deep");
        self.operand(depth)?;
        let mut last_compared = None;
        loop {
            if weakest <= COMPARISON && self.membership(depth)? {
                last_compared = None;
                continue;
            }
            let next = OPERATORS.iter().find(|(spelling, ..)| self.after(spelling).is_some());
            let Some(&(spelling, name, strength)) = next.filter(|(.., strength)| *strength >= weakest) else { break };
            self.take(spelling);
            // As in Python, a < b < c means a < b and b < c.
            let chained = last_compared.take().filter(|_| strength == COMPARISON);
            chained.clone().into_iter().for_each(|middle| self.terms.extend_from_within(middle));
            let start = self.terms.len();
            match strength {
                POWER => self.expression(POWER, depth + 1)?,
                _ => self.expression(strength + 1, depth)?,
            }
            last_compared = (strength == COMPARISON).then_some(start..self.terms.len());
            self.apply(name, 2);
            if chained.is_some() {
                self.apply("and", 2);
            }
        }
        if weakest == 0 {
            self.choice(depth)?;
        }
        require!(self.terms.len() <= LONGEST, "the expression has more than {LONGEST} terms");
        Ok(())
    }

    /// Takes `if … else …`, if that comes next. An `if` with no `else` belongs to a list comprehension.
    fn choice(&mut self, depth: usize) -> Result<()> {
        let (before, terms) = (self.rest, self.terms.len());
        if !self.take("if") {
            return Ok(());
        }
        self.expression(1, depth + 1)?;
        if self.take("else") {
            self.expression(0, depth + 1)?;
            self.apply(IF_ELSE, 3);
        } else {
            self.rest = before;
            self.terms.truncate(terms);
        }
        Ok(())
    }

    /// Takes `in` or `not in` with its list, if that comes next.
    fn membership(&mut self, depth: usize) -> Result<bool> {
        let before = self.rest;
        let is_negated = self.take("not");
        if !self.take("in") {
            self.rest = before;
            return Ok(false);
        }
        let name = if self.take("range") { IN_RANGE } else { IN_LIST };
        let brackets = [("(", ")"), ("[", "]")].into_iter().find(|(open, _)| self.take(open));
        let (_, close) = brackets.ok_or_else(|| self.expected("a list like [1, 2], or a range(…)"))?;
        let mut operands = 1;
        while !self.take(close) {
            self.expression(0, depth + 1)?;
            operands += 1;
            if !self.take(",") && self.after(close).is_none() {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
        }
        self.apply(name, operands);
        if is_negated {
            self.apply("not", 1);
        }
        Ok(true)
    }

    fn operand(&mut self, depth: usize) -> Result<()> {
        for (spelling, name, strength) in [("-", "-", SIGN), ("+", "+", SIGN), ("!", "not", SIGN), ("not", "not", NOT)]
        {
            if self.take(spelling) {
                self.expression(strength, depth + 1)?;
                self.apply(name, 1);
                return Ok(());
            }
        }
        if self.take("(") {
            self.expression(0, depth + 1)?;
            return if self.take(")") { Ok(()) } else { Err(self.expected("`)`")) };
        }
        let rest = self.rest.trim_start();
        let (term, length) = match rest.chars().next() {
            Some(quote @ ('\'' | '"')) => {
                let (text, _) = rest[1..].split_once(quote).ok_or_else(|| input!("a string has no closing {quote}"))?;
                (Term::Text(text.into()), text.len() + 2)
            }
            Some('0'..='9' | '.') => {
                let continues = |(at, c): &(usize, char)| {
                    is_word(*c) || *c == '.' || ("+-".contains(*c) && rest[..*at].ends_with(['e', 'E']))
                };
                let length = rest.char_indices().take_while(continues).count();
                (Term::Number(rest[..length].into()), length)
            }
            Some(first) if is_word(first) => {
                let length = rest.chars().take_while(|&c| is_word(c)).count();
                (Term::Name(rest[..length].into()), length)
            }
            _ => return Err(self.expected("a number or a name")),
        };
        self.rest = &rest[length..];
        match term {
            Term::Name(function) if self.take("(") => self.call(&function, depth)?,
            term => self.terms.push(term),
        }
        Ok(())
    }

    fn call(&mut self, function: &str, depth: usize) -> Result<()> {
        let mut operands = 0;
        while operands == 0 || self.take(",") {
            self.expression(0, depth + 1)?;
            operands += 1;
        }
        self.apply(function, operands);
        if self.take(")") { Ok(()) } else { Err(self.expected("`,` or `)`")) }
    }
}
