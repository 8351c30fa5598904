//! Finds the mistakes that show without an action, so that they stop the load and not an agent.

use std::slice;
use std::sync::Arc;

use super::expr::{Expr, Loop};
use super::functions::Function;
use super::operators::Operator;
use super::value::Kind;
use super::{Budget, Fault, Value, Variable};
use crate::domain::text::quoted;
use crate::domain::{Invalid, Name};

/// Checks one node, whose children have been checked.
pub fn node(expr: &Expr) -> Result<(), Invalid> {
    match expr {
        Expr::Not(operand) => boolean(operand),
        Expr::And(terms) | Expr::Or(terms) => terms.iter().try_for_each(boolean),
        Expr::Choice(operands) => boolean(&operands[0]),
        Expr::Loop(_, operands) => {
            let [range, test] = &**operands;
            match sample(range) {
                None | Some(Value::List(_) | Value::Map(_)) => boolean(test),
                Some(other) => Err(Invalid(other.is_not("list or map").to_string())),
            }
        }
        Expr::Field(map, _) | Expr::Has(map, _) => {
            well_typed(sample(map).map(|map| map.as_map().map(drop)))
        }
        Expr::Matches(subject, _) => {
            well_typed(sample(subject).map(|text| text.as_str().map(drop)))
        }
        Expr::Unary(function, operand) => {
            well_typed(sample(operand).map(|operand| function.apply(&operand, &mut unlimited())))
        }
        Expr::Binary(operator, operands) => {
            let [left, right] = &**operands;
            let samples = sample(left).zip(sample(right));
            well_typed(samples.map(|(a, b)| operator.apply(&a, &b, &mut unlimited())))?;
            if matches!(operator, Operator::Equal | Operator::NotEqual | Operator::In) {
                possible_names(left, right)?;
                possible_names(right, left)?;
            }
            Ok(())
        }
        Expr::Constant(_) | Expr::Variable(_) | Expr::Element(_) | Expr::List(_) => Ok(()),
    }
}

pub fn boolean(expr: &Expr) -> Result<(), Invalid> {
    match expr {
        Expr::Choice(operands) => operands.iter().try_for_each(boolean),
        Expr::Unary(..) => Err(Invalid::new("expected bool, found a function that gives none")),
        Expr::Binary(operator, _) if operator.is_arithmetic() => {
            Err(Invalid::new("expected bool, found arithmetic"))
        }
        _ => well_typed(sample(expr).map(|value| value.as_bool())),
    }
}

/// Some value of the type that `expr` always has. Trying an operation on samples leaves the
/// typing rules in one place, the operation itself.
fn sample(expr: &Expr) -> Option<Value> {
    Some(match expr {
        Expr::Constant(value) => value.clone(),
        Expr::Variable(Variable::Args) | Expr::Element(_) | Expr::Field(..) | Expr::Choice(_) => {
            return None;
        }
        Expr::Variable(Variable::Parts) | Expr::List(_) | Expr::Loop(Loop::Filter, _) => {
            Value::List(Arc::default())
        }
        Expr::Variable(_) => Value::string(""),
        Expr::Unary(function, _) => match function {
            Function::Negate | Function::Size | Function::Int => Value::Int(1),
            Function::Double => Value::Double(1.0),
            Function::LowerAscii | Function::Trim | Function::String => Value::string(""),
            Function::Type => Value::Type(Kind::Type),
        },
        Expr::Binary(operator, _) if operator.is_arithmetic() || *operator == Operator::Index => {
            return None;
        }
        Expr::Binary(..)
        | Expr::Has(..)
        | Expr::Not(_)
        | Expr::And(_)
        | Expr::Or(_)
        | Expr::Matches(..)
        | Expr::Loop(..) => Value::Bool(true),
    })
}

fn unlimited() -> Budget {
    Budget::new(usize::MAX)
}

/// Other faults depend on the values, of which a sample says nothing.
fn well_typed<T>(trial: Option<Result<T, Fault>>) -> Result<(), Invalid> {
    match trial {
        Some(Err(fault @ (Fault::Expected(..) | Fault::Incomparable(..)))) => {
            Err(Invalid(fault.to_string()))
        }
        _ => Ok(()),
    }
}

/// `sender == "Bot"` and `recipient == null` are never true, so they would quietly disarm a rule.
fn possible_names(variable: &Expr, constant: &Expr) -> Result<(), Invalid> {
    let (Expr::Variable(variable), Expr::Constant(constant)) = (variable, constant) else {
        return Ok(());
    };
    let candidates = match constant {
        Value::List(items) => items,
        single => slice::from_ref(single),
    };
    candidates.iter().try_for_each(|candidate| match (variable, candidate) {
        (Variable::Recipient | Variable::Tool, Value::Null) => {
            Err(Invalid::new(r#"a missing recipient or tool is "", never null"#))
        }
        (Variable::Sender | Variable::Recipient, Value::String(text)) if !text.is_empty() => {
            let name: Name = text.parse()?;
            if name.as_str() == &**text {
                return Ok(());
            }
            Err(Invalid(format!("names are in lower case: write {}", quoted(name.as_str()))))
        }
        _ => Ok(()),
    })
}
