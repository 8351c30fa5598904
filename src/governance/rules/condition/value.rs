//! What conditions compute with: JSON, plus the names of its types.

use std::fmt;
use std::iter::from_fn;
use std::sync::Arc;

use super::Fault;
use crate::domain::json::{Node, Token, Tokens};

/// From 2^53 on, a double stands for several integers.
const FIRST_AMBIGUOUS_DOUBLE: f64 = 9_007_199_254_740_992.0;

/// Sorted, so that the order in which a sender wrote the keys decides nothing. A slice, because
/// a message can hold half a million small objects.
#[derive(Debug, Clone, Default)]
pub struct Map(Arc<[(Arc<str>, Value)]>);

impl Map {
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.binary_search_by(|(own, _)| (**own).cmp(key)).ok().map(|index| &self.0[index].1)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn keys(&self) -> impl Iterator<Item = &Arc<str>> {
        self.0.iter().map(|(key, _)| key)
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.0.iter().map(|(_, value)| value)
    }
}

impl FromIterator<(Arc<str>, Value)> for Map {
    fn from_iter<I: IntoIterator<Item = (Arc<str>, Value)>>(members: I) -> Self {
        let mut members = Vec::from_iter(members);
        members.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
        Self(members.into())
    }
}

#[derive(Debug, Clone)]
pub enum Value {
    Null,
    Bool(bool),
    Int(i64),
    Double(f64),
    String(Arc<str>),
    List(Arc<[Value]>),
    Map(Map),
    Type(Kind),
    /// Input with no one meaning, and why. It is an error only for a rule that reads it.
    Unreadable(&'static str),
}

impl Value {
    pub const BAD_JSON: Self = Self::Unreadable("the JSON cannot be read");
    const HUGE_NUMBER: Self = Self::Unreadable("a number is too large to be read exactly");

    pub fn string(text: &str) -> Self {
        Self::String(text.into())
    }

    pub fn from_json(mut tokens: Tokens) -> Self {
        tokens.item().map_or(Self::BAD_JSON, |first| Self::read(first, &mut tokens))
    }

    fn read(token: Token, tokens: &mut Tokens) -> Self {
        match token {
            Token::Array => {
                Self::List(from_fn(|| Some(Self::read(tokens.item()?, tokens))).collect())
            }
            Token::Object => {
                let member =
                    || tokens.member().map(|(key, value)| (key.into(), Self::read(value, tokens)));
                Self::Map(from_fn(member).collect())
            }
            Token::Scalar(text) => match Node::of(text) {
                Ok(Node::Null) => Self::Null,
                Ok(Node::Bool(flag)) => Self::Bool(flag),
                Ok(Node::Integer(digits)) => digits.parse().map_or(Self::HUGE_NUMBER, Self::Int),
                Ok(Node::Float(digits)) => digits.parse().map_or(Self::BAD_JSON, Self::from_float),
                Ok(Node::String(text)) => Self::string(&text),
                Ok(Node::Array(_) | Node::Object(_)) | Err(_) => Self::BAD_JSON,
            },
        }
    }

    /// `2.0` and `2` share a digest, and gRPC cannot tell them apart, so they are one value.
    fn from_float(number: f64) -> Self {
        if number.abs() >= FIRST_AMBIGUOUS_DOUBLE {
            Self::HUGE_NUMBER
        } else if number.fract() == 0.0 {
            Self::Int(number as i64)
        } else {
            Self::Double(number)
        }
    }

    pub(super) fn kind(&self) -> Result<Kind, Fault> {
        Ok(match self {
            Self::Null => Kind::Null,
            Self::Bool(_) => Kind::Bool,
            Self::Int(_) => Kind::Int,
            Self::Double(_) => Kind::Double,
            Self::String(_) => Kind::String,
            Self::List(_) => Kind::List,
            Self::Map(_) => Kind::Map,
            Self::Type(_) => Kind::Type,
            Self::Unreadable(cause) => return Err(Fault::Unreadable(cause)),
        })
    }

    /// The fault of finding this value where `wanted` belongs.
    pub(super) fn is_not(&self, wanted: &'static str) -> Fault {
        self.kind().map_or_else(|fault| fault, |kind| Fault::Expected(wanted, kind))
    }

    pub(super) fn as_bool(&self) -> Result<bool, Fault> {
        match self {
            Self::Bool(flag) => Ok(*flag),
            _ => Err(self.is_not("bool")),
        }
    }

    pub(super) fn as_double(&self) -> Result<f64, Fault> {
        match self {
            Self::Int(number) => Ok(*number as f64),
            Self::Double(number) => Ok(*number),
            _ => Err(self.is_not("a number")),
        }
    }

    pub(super) fn as_str(&self) -> Result<&str, Fault> {
        match self {
            Self::String(text) => Ok(text),
            _ => Err(self.is_not("string")),
        }
    }

    pub(super) fn as_map(&self) -> Result<&Map, Fault> {
        match self {
            Self::Map(map) => Ok(map),
            _ => Err(self.is_not("map")),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Null,
    Bool,
    Int,
    Double,
    String,
    List,
    Map,
    Type,
}

impl Kind {
    pub fn named(name: &str) -> Option<Self> {
        use Kind::*;
        [Null, Bool, Int, Double, String, List, Map, Type].into_iter().find(|k| k.name() == name)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Null => "null_type",
            Self::Bool => "bool",
            Self::Int => "int",
            Self::Double => "double",
            Self::String => "string",
            Self::List => "list",
            Self::Map => "map",
            Self::Type => "type",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}
