//! A param's `Values`: a list as Python writes it. It is read, and never run.

use crate::error::{Error, Result, input, require};
use crate::results::{Param, Params};
use crate::text::is_identifier;
use crate::workload::expression::{self, Term};
use crate::workload::formula::{Formula, from_python};
use crate::workload::operators::range_of;

const MOST_VALUES: usize = 100_000;
const DEEPEST: usize = 16;
/// Terms of expressions worked out, for one list.
const MOST_WORK: usize = 10_000_000;

pub(super) fn read(text: &str) -> Result<Vec<Param>> {
    require!(!text.contains("np.") && !text.contains("numpy."), "NumPy is not run here; write a list, or range(…)");
    let text = from_python(text);
    let mut reader = Reader { rest: &text, work: 0 };
    let is_list =
        text.trim_start().starts_with(['[', '(']) || ["list", "range"].iter().any(|word| reader.clone().take(word));
    let values = if is_list { reader.sum(0)? } else { reader.items("", 0)? };
    if reader.rest.trim().is_empty() { Ok(values) } else { Err(reader.unexpected()) }
}

#[derive(Clone)]
struct Reader<'a> {
    rest: &'a str,
    work: usize,
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

impl Reader<'_> {
    fn unexpected(&self) -> Error {
        let shown: String = self.rest.trim().chars().take(20).collect();
        let place = if shown.is_empty() { "its end".into() } else { format!("`{shown}`") };
        input!(
            "the list cannot be read at {place}; write [1, 2], range(1, 9), [2**i for i in range(4)], or a sum of such"
        )
    }

    fn take(&mut self, token: &str) -> bool {
        let rest = self.rest.trim_start().strip_prefix(token);
        let rest = rest.filter(|rest| !(token.ends_with(is_word) && rest.starts_with(is_word)));
        rest.inspect(|rest| self.rest = rest).is_some()
    }

    fn need(&mut self, token: &str) -> Result<()> {
        if self.take(token) { Ok(()) } else { Err(self.unexpected()) }
    }

    /// An empty `close` is the end of the text.
    fn closes(&mut self, close: &str) -> bool {
        if close.is_empty() { self.rest.trim().is_empty() } else { self.take(close) }
    }

    fn terms(&mut self) -> Result<Vec<Term>> {
        let (terms, rest) = expression::parse_start(self.rest)?;
        self.rest = rest;
        Ok(terms)
    }

    fn sum(&mut self, depth: usize) -> Result<Vec<Param>> {
        require!(depth <= DEEPEST, "the list is nested more than {DEEPEST} deep");
        let mut values = Vec::new();
        loop {
            values.extend(self.list(depth + 1)?);
            require!(values.len() <= MOST_VALUES, "the list has more than the limit of 100,000 values");
            if !self.take("+") {
                return Ok(values);
            }
        }
    }

    fn list(&mut self, depth: usize) -> Result<Vec<Param>> {
        if self.take("list") {
            self.need("(")?;
            return self.sum(depth).and_then(|values| self.need(")").map(|()| values));
        }
        if self.take("range") {
            self.need("(")?;
            let [start, end, step] = range_of(&self.items(")", depth)?)?;
            let values = std::iter::successors(Some(start), |value| value.checked_add(step));
            let within = values.take_while(|&value| if step > 0 { value < end } else { value > end });
            return Ok(within.take(MOST_VALUES + 1).map(Param::Whole).collect());
        }
        let brackets = [("[", "]"), ("(", ")")].into_iter().find(|(open, _)| self.take(open));
        let (_, close) = brackets.ok_or_else(|| self.unexpected())?;
        self.items(close, depth)
    }

    fn items(&mut self, close: &str, depth: usize) -> Result<Vec<Param>> {
        let mut values = Vec::new();
        while !self.closes(close) {
            let terms = self.terms()?;
            if values.is_empty() && self.take("for") {
                return self.comprehension(terms, depth).and_then(|values| self.need(close).map(|()| values));
            }
            values.push(match &terms[..] {
                [Term::Name(name)] if ["true", "false"].contains(&&*name.to_lowercase()) => {
                    Param::Bool(name.len() == 4)
                }
                [Term::Number(text)] if text.contains(['e', 'E']) && !text.starts_with("0x") => {
                    text.parse::<f64>().map_err(|_| input!("`{text}` is not a number"))?.into()
                }
                _ => Formula::of_terms(terms, &Params::new())?.evaluate(&Params::new())?,
            });
            if !self.take(",") && !self.clone().closes(close) {
                return Err(self.unexpected());
            }
        }
        Ok(values)
    }

    /// What follows `for`.
    fn comprehension(&mut self, terms: Vec<Term>, depth: usize) -> Result<Vec<Param>> {
        let name: String = self.rest.trim_start().chars().take_while(|&c| is_word(c)).collect();
        if !is_identifier(&name) || !self.take(&name) || !self.take("in") {
            return Err(self.unexpected());
        }
        let (source, mut params) = (self.sum(depth)?, Params::from([(name, Param::Whole(0))]));
        let condition = if self.take("if") { self.terms()? } else { vec![Term::Number("1".into())] };
        self.work += source.len() * (terms.len() + condition.len());
        require!(self.work <= MOST_WORK, "the list takes too long to work out; write its values");
        let (formula, condition) = (Formula::of_terms(terms, &params)?, Formula::of_terms(condition, &params)?);
        let mut values = Vec::new();
        for value in source {
            params[0] = value;
            if condition.holds(&params)? {
                values.push(formula.evaluate(&params)?);
            }
        }
        Ok(values)
    }
}

#[test]
fn lists_are_read_as_python_would_make_them() {
    for (text, expected) in [
        ("[1, 2, 4] + list(range(32, 64+1, 32))", "[1,2,4,32,64]"),
        ("[2**i for i in range(0, 4)]", "[1,2,4,8]"),
        ("[1] + [i / 2 for i in [1, 2, 3] if i != 2]", "[1,0.5,1.5]"),
        ("range(3, 0, -1)", "[3,2,1]"),
        ("(True, false,)", "[true,false]"),
        ("'a/b', \"float\", 1e3, -1", r#"["a/b","float",1000.0,-1]"#),
    ] {
        assert_eq!(serde_json::to_string(&read(text).unwrap()).unwrap(), expected);
    }
}

#[test]
fn code_and_endless_lists_are_refused() {
    for (text, cause) in [
        ("[__import__('os').system('true')]", "unknown function"),
        ("open('x')", "unknown function"),
        ("list(range(10**12))", "100,000 values"),
        ("[9**9**9]", "64 bits"),
        ("[1, 2", "its end"),
        (&"list(".repeat(99), "nested"),
    ] {
        assert!(read(text).unwrap_err().to_string().contains(cause), "{text}");
    }
}
