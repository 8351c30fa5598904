//! Operations on two values.

use std::cmp::Ordering;

use cel::common::ast::operators as symbol;

use super::{Budget, Fault, Value};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    Contains,
    StartsWith,
    EndsWith,
    Index,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Operator {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            symbol::EQUALS => Self::Equal,
            symbol::NOT_EQUALS => Self::NotEqual,
            symbol::LESS => Self::Less,
            symbol::LESS_EQUALS => Self::LessOrEqual,
            symbol::GREATER => Self::Greater,
            symbol::GREATER_EQUALS => Self::GreaterOrEqual,
            symbol::IN => Self::In,
            "contains" => Self::Contains,
            "startsWith" => Self::StartsWith,
            "endsWith" => Self::EndsWith,
            symbol::INDEX => Self::Index,
            symbol::ADD => Self::Add,
            symbol::SUBSTRACT => Self::Subtract,
            symbol::MULTIPLY => Self::Multiply,
            symbol::DIVIDE => Self::Divide,
            symbol::MODULO => Self::Remainder,
            _ => return None,
        })
    }

    pub fn is_arithmetic(self) -> bool {
        matches!(self, Self::Add | Self::Subtract | Self::Multiply | Self::Divide | Self::Remainder)
    }

    pub fn apply(self, left: &Value, right: &Value, budget: &mut Budget) -> Result<Value, Fault> {
        Ok(Value::Bool(match self {
            Self::Equal => equal(left, right, budget)?,
            Self::NotEqual => !equal(left, right, budget)?,
            Self::Less => order(left, right, budget)?.is_lt(),
            Self::LessOrEqual => order(left, right, budget)?.is_le(),
            Self::Greater => order(left, right, budget)?.is_gt(),
            Self::GreaterOrEqual => order(left, right, budget)?.is_ge(),
            Self::In => is_in(left, right, budget)?,
            Self::Contains => searched(left, budget)?.contains(searched(right, budget)?),
            Self::StartsWith => left.as_str()?.starts_with(searched(right, budget)?),
            Self::EndsWith => left.as_str()?.ends_with(searched(right, budget)?),
            Self::Index => return index(left, right, budget),
            Self::Add => return add(left, right, budget),
            Self::Subtract => return calculate(left, right, i64::checked_sub, |a, b| a - b),
            Self::Multiply => return calculate(left, right, i64::checked_mul, |a, b| a * b),
            Self::Divide => return calculate(left, right, i64::checked_div, |a, b| a / b),
            Self::Remainder => return calculate(left, right, i64::checked_rem, |a, b| a % b),
        }))
    }
}

fn searched<'a>(value: &'a Value, budget: &mut Budget) -> Result<&'a str, Fault> {
    let text = value.as_str()?;
    budget.search(text)?;
    Ok(text)
}

/// CEL calls values of different types unequal. Here that is a fault, unless one is null:
/// otherwise `"true"` would slip past `args.force == true`, and `["x"]` past `args.to != "x"`.
fn equal(left: &Value, right: &Value, budget: &mut Budget) -> Result<bool, Fault> {
    match (left, right) {
        (Value::String(a), Value::String(b)) if a.len() != b.len() => Ok(false),
        (Value::Null, _) | (_, Value::Null) => Ok(left.kind()? == right.kind()?),
        (Value::Type(a), Value::Type(b)) => Ok(a == b),
        (Value::List(a), Value::List(b)) => {
            Ok(a.len() == b.len() && all_equal(a.iter().zip(b.iter()), budget)?)
        }
        (Value::Map(a), Value::Map(b)) if a.len() != b.len() => Ok(false),
        (Value::Map(a), Value::Map(b)) => {
            a.keys().try_for_each(|key| budget.spend(1).and(budget.search(key)))?;
            Ok(a.keys().eq(b.keys()) && all_equal(a.values().zip(b.values()), budget)?)
        }
        _ => order(left, right, budget).map(Ordering::is_eq),
    }
}

fn all_equal<'a>(
    pairs: impl Iterator<Item = (&'a Value, &'a Value)>,
    budget: &mut Budget,
) -> Result<bool, Fault> {
    for (left, right) in pairs {
        budget.spend(1)?;
        if !equal(left, right, budget)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn order(left: &Value, right: &Value, budget: &mut Budget) -> Result<Ordering, Fault> {
    let ordering = match (left, right) {
        (Value::Bool(a), Value::Bool(b)) => Some(a.cmp(b)),
        (Value::Int(a), Value::Int(b)) => Some(a.cmp(b)),
        (Value::Double(a), Value::Double(b)) => a.partial_cmp(b),
        (Value::Int(a), Value::Double(b)) => order_exactly(*a, *b),
        (Value::Double(a), Value::Int(b)) => order_exactly(*b, *a).map(Ordering::reverse),
        (Value::String(a), Value::String(b)) => {
            budget.search(if a.len() < b.len() { a } else { b })?;
            Some(a.cmp(b))
        }
        _ => None,
    };
    match ordering {
        Some(ordering) => Ok(ordering),
        None => Err(Fault::Incomparable(left.kind()?, right.kind()?)),
    }
}

/// Rounding the integer keeps the order but can make a tie, which integers then break.
fn order_exactly(int: i64, double: f64) -> Option<Ordering> {
    Some((int as f64).partial_cmp(&double)?.then(i128::from(int).cmp(&(double as i128))))
}

fn is_in(wanted: &Value, container: &Value, budget: &mut Budget) -> Result<bool, Fault> {
    match container {
        Value::Map(map) => Ok(map.get(searched(wanted, budget)?).is_some()),
        Value::List(items) => {
            any(items.iter().map(|item| budget.spend(1).and_then(|()| equal(wanted, item, budget))))
        }
        _ => Err(container.is_not("list or map")),
    }
}

/// CEL's `||`: a true settles it even beside a fault, since no answer in the fault's place could
/// change that. Only a spent budget ends it early.
pub fn any(answers: impl IntoIterator<Item = Result<bool, Fault>>) -> Result<bool, Fault> {
    let mut so_far = Ok(false);
    for answer in answers {
        match answer {
            Ok(true) | Err(Fault::Exhausted) => return answer,
            Err(_) if so_far.is_ok() => so_far = answer,
            _ => {}
        }
    }
    so_far
}

/// CEL's `&&`, the mirror image of [`any`].
pub fn all(answers: impl IntoIterator<Item = Result<bool, Fault>>) -> Result<bool, Fault> {
    any(answers.into_iter().map(|answer| Ok(!answer?))).map(|any_false| !any_false)
}

fn index(container: &Value, key: &Value, budget: &mut Budget) -> Result<Value, Fault> {
    let found = match (container, key) {
        (Value::Map(map), _) => map.get(searched(key, budget)?),
        (Value::List(items), Value::Int(at)) => {
            usize::try_from(*at).ok().and_then(|at| items.get(at))
        }
        (Value::List(_), _) => return Err(key.is_not("int")),
        _ => return Err(container.is_not("list or map")),
    };
    found.cloned().ok_or(Fault::NoSuchElement)
}

fn add(left: &Value, right: &Value, budget: &mut Budget) -> Result<Value, Fault> {
    match (left, right) {
        (Value::String(a), _) => {
            let b = right.as_str()?;
            budget.process(a)?;
            budget.process(b)?;
            Ok(Value::string(&[a, b].concat()))
        }
        (Value::List(a), Value::List(b)) => {
            budget.spend(a.len() + b.len())?;
            Ok(Value::List(a.iter().chain(b.iter()).cloned().collect()))
        }
        _ => calculate(left, right, i64::checked_add, |a, b| a + b),
    }
}

/// Ints and doubles mix, because the sender chooses which of them a price or a count is.
fn calculate(
    left: &Value,
    right: &Value,
    on_ints: fn(i64, i64) -> Option<i64>,
    on_doubles: fn(f64, f64) -> f64,
) -> Result<Value, Fault> {
    if let (Value::Int(a), Value::Int(b)) = (left, right) {
        return on_ints(*a, *b).map(Value::Int).ok_or(Fault::Arithmetic);
    }
    let result = on_doubles(left.as_double()?, right.as_double()?);
    result.is_finite().then_some(Value::Double(result)).ok_or(Fault::Arithmetic)
}
