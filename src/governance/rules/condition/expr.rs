//! A compiled expression: every name is resolved and every pattern is built.

use std::sync::Arc;

use super::Value;
use super::functions::Function;
use super::operators::Operator;
use super::pattern::Pattern;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Variable {
    Sender,
    Recipient,
    Text,
    Parts,
    Tool,
    Args,
}

impl Variable {
    pub(super) const NAMES: &str = "sender, recipient, text, parts, tool and args";

    pub(super) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "sender" => Self::Sender,
            "recipient" => Self::Recipient,
            "text" => Self::Text,
            "parts" => Self::Parts,
            "tool" => Self::Tool,
            "args" => Self::Args,
            _ => return None,
        })
    }
}

#[derive(Debug)]
pub enum Expr {
    Constant(Value),
    Variable(Variable),
    /// The element that an enclosing loop has reached; the outermost loop is 0.
    Element(usize),
    List(Vec<Expr>),
    Field(Box<Expr>, Arc<str>),
    Has(Box<Expr>, Arc<str>),
    Not(Box<Expr>),
    And(Box<[Expr; 2]>),
    Or(Box<[Expr; 2]>),
    /// The test, then the two branches.
    Choice(Box<[Expr; 3]>),
    Unary(Function, Box<Expr>),
    Binary(Operator, Box<[Expr; 2]>),
    Matches(Box<Expr>, Box<Pattern>),
    /// The range, then the test.
    Loop(Loop, Box<[Expr; 2]>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Loop {
    All,
    Exists,
    ExistsOne,
    Filter,
}

impl Loop {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "all" => Self::All,
            "exists" => Self::Exists,
            "exists_one" => Self::ExistsOne,
            "filter" => Self::Filter,
            _ => return None,
        })
    }
}
