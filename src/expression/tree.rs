//! What an expression is, once it is read.

use crate::results::Param;
use std::fmt;
use std::ops::Range;

/// Says what `/` means, and which functions there are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Dialect {
    /// Python's, except that `/` floors two whole numbers.
    ProgramFile,
    /// It also has sets, and items such as `name[0]`.
    Python,
    /// It becomes a kernel's source, so `/` is that of the elements' type.
    Pointwise,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Expression {
    pub root: Node,
    /// Each name once. The tree refers to them by index.
    pub names: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Node {
    pub kind: Kind,
    /// Its bytes in the text.
    pub span: Range<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Kind {
    /// It has no value if no param could hold it. A pointwise op reads the text for its own type.
    Number {
        text: String,
        value: Option<Param>,
    },
    Text(String),
    Name(usize),
    /// `name[index]`.
    Item {
        name: usize,
        index: usize,
    },
    Unary(Unary, Box<Node>),
    /// Each link works on the value of all before it. A long sum is one chain, so the tree is only as deep as the
    /// brackets are, and recursion over it is safe.
    Chain(Box<Node>, Vec<Link>),
    Call(Function, Vec<Node>),
    Choice {
        if_true: Box<Node>,
        condition: Box<Node>,
        if_false: Box<Node>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Link {
    /// `offset` is that of the operator in the text.
    Arithmetic {
        operator: Operator,
        offset: usize,
        operand: Node,
    },
    And(Node),
    Or(Node),
    /// As in Python, `a < b < c` means `a < b and b < c`.
    Compare(Vec<(Comparison, Node)>),
    In {
        collection: Collection,
        is_negated: bool,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Collection {
    /// Whether `items` are the arguments of `range`.
    pub is_range: bool,
    pub items: Vec<Node>,
    /// Its bytes in the text, from bracket to bracket.
    pub span: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Unary {
    Minus,
    Plus,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Operator {
    Add,
    Subtract,
    Multiply,
    /// It floors two whole numbers, and no others.
    Divide,
    /// Python's `/`, which always gives a float.
    TrueDivide,
    FloorDivide,
    Remainder,
    Power,
    ShiftLeft,
    ShiftRight,
    BitAnd,
    BitOr,
    BitXor,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Function {
    Min,
    Max,
    CeilDiv,
    Abs,
    Int,
    Float,
    Sqrt,
    Relu,
    Exp,
    Log,
    Tanh,
    Gelu,
    Sigmoid,
}

impl Dialect {
    pub fn functions(self) -> &'static [Function] {
        use Function::*;
        match self {
            Dialect::ProgramFile | Dialect::Python => &[Min, Max, CeilDiv, Abs, Int, Float, Sqrt],
            Dialect::Pointwise => &[Abs, Relu, Min, Max, Exp, Log, Sqrt, Tanh, Gelu, Sigmoid],
        }
    }

    pub fn function(self, name: &str) -> Option<Function> {
        self.functions().iter().copied().find(|function| function.name() == name)
    }

    /// `None` if it takes any number.
    pub(super) fn operands_of(self, function: Function) -> Option<usize> {
        match function {
            Function::Min | Function::Max if self == Dialect::Pointwise => Some(2),
            Function::Min | Function::Max => None,
            Function::CeilDiv => Some(2),
            _ => Some(1),
        }
    }
}

impl Function {
    pub fn name(self) -> &'static str {
        match self {
            Function::Min => "min",
            Function::Max => "max",
            Function::CeilDiv => "ceil_div",
            Function::Abs => "abs",
            Function::Int => "int",
            Function::Float => "float",
            Function::Sqrt => "sqrt",
            Function::Relu => "relu",
            Function::Exp => "exp",
            Function::Log => "log",
            Function::Tanh => "tanh",
            Function::Gelu => "gelu",
            Function::Sigmoid => "sigmoid",
        }
    }
}

impl fmt::Display for Operator {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Operator::Add => "+",
            Operator::Subtract => "-",
            Operator::Multiply => "*",
            Operator::Divide | Operator::TrueDivide => "/",
            Operator::FloorDivide => "//",
            Operator::Remainder => "%",
            Operator::Power => "**",
            Operator::ShiftLeft => "<<",
            Operator::ShiftRight => ">>",
            Operator::BitAnd => "&",
            Operator::BitOr => "|",
            Operator::BitXor => "^",
        })
    }
}

impl Node {
    /// The nodes right below it, from left to right.
    pub(super) fn operands(&self) -> Vec<&Node> {
        match &self.kind {
            Kind::Number { .. } | Kind::Text(_) | Kind::Name(_) | Kind::Item { .. } => Vec::new(),
            Kind::Unary(_, operand) => vec![operand],
            Kind::Chain(first, links) => [&**first].into_iter().chain(links.iter().flat_map(Link::operands)).collect(),
            Kind::Call(_, operands) => operands.iter().collect(),
            Kind::Choice { if_true, condition, if_false } => vec![if_true, condition, if_false],
        }
    }
}

impl Link {
    fn operands(&self) -> Vec<&Node> {
        match self {
            Link::Arithmetic { operand, .. } | Link::And(operand) | Link::Or(operand) => vec![operand],
            Link::Compare(comparisons) => comparisons.iter().map(|(_, operand)| operand).collect(),
            Link::In { collection, .. } => collection.items.iter().collect(),
        }
    }
}
