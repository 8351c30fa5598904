//! Operations on one value.

use cel::common::ast::operators::NEGATE;

use super::value::Kind;
use super::{Budget, Fault, Value};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Function {
    Negate,
    Size,
    LowerAscii,
    Trim,
    Int,
    Double,
    String,
    Type,
}

impl Function {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            NEGATE => Self::Negate,
            "size" => Self::Size,
            "lowerAscii" => Self::LowerAscii,
            "trim" => Self::Trim,
            "int" => Self::Int,
            "double" => Self::Double,
            "string" => Self::String,
            "type" => Self::Type,
            _ => return None,
        })
    }

    pub fn apply(self, value: &Value, budget: &mut Budget) -> Result<Value, Fault> {
        if let Value::String(text) = value {
            match self {
                Self::Negate | Self::String | Self::Type => {}
                Self::Size => budget.search(text)?,
                Self::LowerAscii | Self::Trim | Self::Int | Self::Double => budget.process(text)?,
            }
        }
        match self {
            Self::Negate => negate(value),
            Self::Size => size(value)?.try_into().map(Value::Int).or(Err(Fault::Arithmetic)),
            Self::LowerAscii => Ok(Value::string(&value.as_str()?.to_ascii_lowercase())),
            Self::Trim => Ok(Value::string(value.as_str()?.trim())),
            Self::Int => to_int(value).map(Value::Int),
            Self::Double => to_double(value).map(Value::Double),
            Self::String => to_string(value),
            Self::Type => value.kind().map(Value::Type),
        }
    }
}

fn negate(value: &Value) -> Result<Value, Fault> {
    match value {
        Value::Int(number) => number.checked_neg().map(Value::Int).ok_or(Fault::Arithmetic),
        _ => Ok(Value::Double(-value.as_double()?)),
    }
}

fn size(value: &Value) -> Result<usize, Fault> {
    match value {
        Value::String(text) => Ok(text.chars().count()),
        Value::List(items) => Ok(items.len()),
        Value::Map(map) => Ok(map.len()),
        _ => Err(value.is_not("string, list or map")),
    }
}

fn to_int(value: &Value) -> Result<i64, Fault> {
    let number = match value {
        Value::Int(number) => Some(*number),
        Value::String(text) => text.parse().ok(),
        _ => (value.as_double()? as i128).try_into().ok(),
    };
    number.ok_or(Fault::Conversion(Kind::Int))
}

fn to_double(value: &Value) -> Result<f64, Fault> {
    let Value::String(text) = value else { return value.as_double() };
    // "NaN" is neither above nor below any limit, so it would pass them all.
    let number = text.parse().ok().filter(|number: &f64| number.is_finite());
    number.ok_or(Fault::Conversion(Kind::Double))
}

fn to_string(value: &Value) -> Result<Value, Fault> {
    match value {
        Value::String(_) => Ok(value.clone()),
        Value::Bool(flag) => Ok(Value::string(&flag.to_string())),
        Value::Int(number) => Ok(Value::string(&number.to_string())),
        Value::Double(number) => Ok(Value::string(ryu_js::Buffer::new().format(*number))),
        _ => Err(value.is_not("string, bool or a number")),
    }
}
