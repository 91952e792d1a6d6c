//! Turns a pointwise expression into the source of one kernel. Only parsed terms reach the source, never the text.

use crate::error::{Error, Result, input, require};
use crate::tensor::{DType, Number};
use crate::text::{count, suggest};
use crate::workload::expression::{self, Term};
use serde::{Deserialize, Serialize};

/// The inputs are `a` to `p`.
const MOST_INPUTS: u8 = 16;

/// Each name as written, its operands, its name in kernels/arithmetic.h, and whether integers have it.
const FUNCTIONS: [(&str, usize, &str, bool); 15] = [
    ("+", 2, "add", true),
    ("-", 2, "subtract", true),
    ("*", 2, "multiply", true),
    ("/", 2, "divide", true),
    ("-", 1, "negate", true),
    ("abs", 1, "abs", true),
    ("relu", 1, "relu", true),
    ("min", 2, "min", true),
    ("max", 2, "max", true),
    ("exp", 1, "exp", false),
    ("log", 1, "log", false),
    ("sqrt", 1, "sqrt", false),
    ("tanh", 1, "tanh", false),
    ("gelu", 1, "gelu", false),
    ("sigmoid", 1, "sigmoid", false),
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "UncheckedFused")]
pub(super) struct Fused {
    pub text: String,
    pub inputs: usize,
    terms: Vec<Term>,
}

#[derive(Deserialize)]
struct UncheckedFused {
    text: String,
    inputs: usize,
    terms: Vec<Term>,
}

impl TryFrom<UncheckedFused> for Fused {
    type Error = Error;

    fn try_from(UncheckedFused { text, inputs, terms }: UncheckedFused) -> Result<Self> {
        let parsed = Fused::parse(&text)?;
        require!(parsed.inputs == inputs && parsed.terms == terms, "the terms are not those of `{text}`");
        Ok(parsed)
    }
}

pub(super) fn is_function(name: &str) -> bool {
    crate::text::is_identifier(name) && FUNCTIONS.iter().any(|function| function.0 == name)
}

fn input_place(name: &str) -> Result<usize> {
    match name.as_bytes() {
        [letter @ b'a'..=b'z'] if letter - b'a' < MOST_INPUTS => Ok((letter - b'a').into()),
        _ => Err(input!("unknown name `{name}`; the inputs are a, b, c and so on, up to p")),
    }
}

fn function(name: &str, operands: usize, dtype: DType) -> Result<&'static str> {
    let named = || FUNCTIONS.iter().filter(|function| function.0 == name);
    match (named().find(|function| function.1 == operands), named().next()) {
        (Some((.., false)), _) if !dtype.is_float() => Err(input!("{name} needs a float type, not {dtype}")),
        (Some((_, _, in_source, _)), _) => Ok(in_source),
        (_, Some((_, wanted, ..))) => Err(input!("{name} takes {}", count(wanted, "operand"))),
        _ => Err(input!(
            "there is no `{name}` in pointwise expressions; {}",
            suggest(name, FUNCTIONS.map(|function| function.0))
        )),
    }
}

impl Fused {
    pub fn parse(text: &str) -> Result<Self> {
        let mut terms = expression::parse(text)?;
        terms.retain(|term| !matches!(term, Term::Apply(name, 1) if name == "+"));
        let mut inputs = 0;
        for term in &terms {
            if let Term::Name(name) = term {
                inputs = inputs.max(input_place(name)? + 1);
            }
        }
        require!(inputs > 0, "the expression uses no input; they are a, b, c and so on");
        let fused = Fused { text: text.into(), inputs, terms };
        fused.source(DType::F64)?;
        Ok(fused)
    }

    pub fn operations(&self) -> u64 {
        self.terms.iter().filter(|term| matches!(term, Term::Apply(..))).count() as u64
    }

    pub fn source(&self, dtype: DType) -> Result<String> {
        let (mut stack, mut body) = (Vec::new(), String::new());
        for (place, term) in self.terms.iter().enumerate() {
            let value = match term {
                Term::Name(name) => format!("x[{}]", input_place(name)?),
                Term::Text(_) => return Err(input!("a pointwise expression has no strings")),
                Term::Number(text) if dtype.is_float() => format!("(W){:e}", text.parse::<Number>()?.real()),
                Term::Number(text) => format!("(W){}ull", text.parse::<Number>()?.bits(dtype)?),
                Term::Apply(name, operands) => {
                    format!(
                        "pointwise::{}({})",
                        function(name, *operands, dtype)?,
                        stack.split_off(stack.len() - operands).join(", ")
                    )
                }
            };
            body += &format!("    const W t{place} = {value};\n");
            stack.push(format!("t{place}"));
        }
        let (inputs, result) = (self.inputs, stack.concat());
        Ok(format!(
            "#include \"pointwise.h\"\ntemplate <class W> INLINE W expression(const W (&x)[{inputs}]) {{\n{body}    return {result};\n}}\n\
             POINTWISE(fused, {dtype}, {inputs}, expression(x))\n"
        ))
    }
}
