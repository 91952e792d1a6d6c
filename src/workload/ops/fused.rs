//! Turns a pointwise expression into the source of one kernel. Only parsed terms reach the source, never the text.

use crate::error::{Error, Result, input, require};
use crate::expression::{self, Dialect, Expression, Function, Kind, Link, Node, Operator, Unary};
use crate::tensor::{DType, Number};
use serde::{Deserialize, Serialize};

/// The inputs are `a` to `p`.
const MOST_INPUTS: u8 = 16;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(super) struct Fused {
    pub text: String,
    pub inputs: usize,
    /// For each element.
    pub operations: u64,
    expression: Expression,
}

impl TryFrom<String> for Fused {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        Fused::parse(&text)
    }
}

impl From<Fused> for String {
    fn from(fused: Fused) -> String {
        fused.text
    }
}

pub(super) fn is_function(name: &str) -> bool {
    Dialect::Pointwise.function(name).is_some()
}

fn input_index(name: &str) -> Result<usize> {
    match name.as_bytes() {
        [letter @ b'a'..=b'z'] if letter - b'a' < MOST_INPUTS => Ok((letter - b'a').into()),
        _ => Err(input!("unknown name `{name}`; the inputs are a, b, c and so on, up to p")),
    }
}

impl Fused {
    pub fn parse(text: &str) -> Result<Self> {
        let expression = expression::parse(text, Dialect::Pointwise)?;
        let mut inputs = 0;
        for name in &expression.names {
            inputs = inputs.max(input_index(name)? + 1);
        }
        require!(inputs > 0, "the expression uses no input; they are a, b, c and so on");
        let operations = Body::of(&expression, DType::F64)?.operations;
        Ok(Fused { text: text.into(), inputs, operations, expression })
    }

    pub fn source(&self, dtype: DType) -> Result<String> {
        let Body { statements, variables, .. } = Body::of(&self.expression, dtype)?;
        let inputs = self.inputs;
        let last = variables - 1;
        Ok(format!(
            "#include \"pointwise.h\"\ntemplate <class W> INLINE W expression(const W (&x)[{inputs}]) {{\n{statements}    return t{last};\n}}\n\
             POINTWISE(fused, {dtype}, {inputs}, expression(x))\n"
        ))
    }
}

/// A function's statements. Each term has a variable, so that a long expression does not nest in the source.
struct Body<'a> {
    names: &'a [String],
    dtype: DType,
    statements: String,
    variables: usize,
    operations: u64,
}

impl<'a> Body<'a> {
    fn of(expression: &'a Expression, dtype: DType) -> Result<Self> {
        let mut body = Body { names: &expression.names, dtype, statements: String::new(), variables: 0, operations: 0 };
        body.add(&expression.root)?;
        Ok(body)
    }

    /// Gives the variable that holds the node's value.
    fn add(&mut self, node: &Node) -> Result<String> {
        let value = match &node.kind {
            Kind::Name(name) => format!("x[{}]", input_index(&self.names[*name])?),
            Kind::Number { text, .. } if self.dtype.is_float() => format!("(W){:e}", text.parse::<Number>()?.real()),
            Kind::Number { text, .. } => format!("(W){}ull", text.parse::<Number>()?.bits(self.dtype)?),
            Kind::Unary(Unary::Plus, operand) => return self.add(operand),
            Kind::Unary(Unary::Minus, operand) => {
                let operand = self.add(operand)?;
                return Ok(self.call("negate", &[operand]));
            }
            Kind::Chain(first, links) => {
                let first = self.add(first)?;
                return links.iter().try_fold(first, |left, link| self.add_link(left, link));
            }
            Kind::Call(function, operands) => return self.add_function(*function, operands),
            Kind::Text(_) => return Err(input!("a pointwise expression has no strings")),
            Kind::Unary(Unary::Not, _) | Kind::Choice { .. } | Kind::Item { .. } => return Err(no_conditions()),
        };
        Ok(self.define(&value))
    }

    fn add_link(&mut self, left: String, link: &Link) -> Result<String> {
        let Link::Arithmetic { operator, operand, .. } = link else { return Err(no_conditions()) };
        let function = match operator {
            Operator::Add => "add",
            Operator::Subtract => "subtract",
            Operator::Multiply => "multiply",
            Operator::Divide => "divide",
            other => return Err(input!("there is no `{other}` in pointwise expressions; they have + - * and /")),
        };
        let right = self.add(operand)?;
        Ok(self.call(function, &[left, right]))
    }

    fn add_function(&mut self, function: Function, operands: &[Node]) -> Result<String> {
        let takes_integers = matches!(function, Function::Abs | Function::Relu | Function::Min | Function::Max);
        let dtype = self.dtype;
        require!(takes_integers || dtype.is_float(), "{} needs a float type, not {dtype}", function.name());
        let operands = operands.iter().map(|operand| self.add(operand)).collect::<Result<Vec<_>>>()?;
        Ok(self.call(function.name(), &operands))
    }

    /// `function` is one of kernels/arithmetic.h.
    fn call(&mut self, function: &str, operands: &[String]) -> String {
        self.operations += 1;
        self.define(&format!("pointwise::{function}({})", operands.join(", ")))
    }

    fn define(&mut self, value: &str) -> String {
        let variable = format!("t{}", self.variables);
        self.variables += 1;
        self.statements += &format!("    const W {variable} = {value};\n");
        variable
    }
}

fn no_conditions() -> Error {
    input!("a pointwise expression has no comparisons or conditions; it has min, max and relu")
}
