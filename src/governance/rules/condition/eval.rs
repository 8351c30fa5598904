//! Walks a compiled expression, paying for each step.

use std::borrow::Cow;
use std::sync::Arc;

use super::expr::{Expr, Loop};
use super::operators::{all, any};
use super::{Budget, Condition, Fault, Value, Variable};

impl Condition {
    /// `lookup` is asked only for the variables that evaluation reaches.
    pub fn holds<'a>(
        &'a self,
        lookup: impl Fn(Variable) -> &'a Value,
        budget: &mut Budget,
    ) -> Result<bool, Fault> {
        Evaluation { lookup, budget, elements: Vec::new() }.test(&self.expr)
    }
}

struct Evaluation<'b, L> {
    lookup: L,
    budget: &'b mut Budget,
    /// The element that each enclosing loop has reached.
    elements: Vec<Value>,
}

impl<'a, L: Fn(Variable) -> &'a Value> Evaluation<'_, L> {
    fn test(&mut self, expr: &'a Expr) -> Result<bool, Fault> {
        self.value(expr)?.as_bool()
    }

    fn value(&mut self, expr: &'a Expr) -> Result<Cow<'a, Value>, Fault> {
        self.budget.spend(1)?;
        Ok(Cow::Owned(match expr {
            Expr::Constant(value) => return Ok(Cow::Borrowed(value)),
            Expr::Variable(variable) => return Ok(Cow::Borrowed((self.lookup)(*variable))),
            Expr::Element(depth) => self.elements.get(*depth).ok_or(Fault::NoSuchElement)?.clone(),
            Expr::List(items) => Value::List(
                items
                    .iter()
                    .map(|item| self.value(item).map(Cow::into_owned))
                    .collect::<Result<_, _>>()?,
            ),
            Expr::Field(map, name) => match self.value(map)? {
                Cow::Borrowed(map) => return field(map, name).map(Cow::Borrowed),
                Cow::Owned(map) => field(&map, name)?.clone(),
            },
            Expr::Has(map, name) => Value::Bool(self.value(map)?.as_map()?.get(name).is_some()),
            Expr::Not(operand) => Value::Bool(!self.test(operand)?),
            Expr::And(terms) => Value::Bool(all(terms.iter().map(|term| self.test(term)))?),
            Expr::Or(terms) => Value::Bool(any(terms.iter().map(|term| self.test(term)))?),
            Expr::Choice(operands) => {
                let [test, yes, no] = &**operands;
                let branch = if self.test(test)? { yes } else { no };
                return self.value(branch);
            }
            Expr::Unary(function, operand) => {
                let operand = self.value(operand)?;
                function.apply(&operand, self.budget)?
            }
            Expr::Binary(operator, operands) => {
                let [left, right] = &**operands;
                let (left, right) = (self.value(left)?, self.value(right)?);
                operator.apply(&left, &right, self.budget)?
            }
            Expr::Matches(subject, pattern) => {
                let subject = self.value(subject)?;
                let text = subject.as_str()?;
                self.budget.process(text)?;
                Value::Bool(pattern.is_match(text))
            }
            Expr::Loop(kind, operands) => {
                let [range, test] = &**operands;
                match &*self.value(range)? {
                    Value::List(items) => self.run(*kind, items.iter().cloned(), test)?,
                    Value::Map(map) => {
                        self.run(*kind, map.keys().cloned().map(Value::String), test)?
                    }
                    other => return Err(other.is_not("list or map")),
                }
            }
        }))
    }

    fn run(
        &mut self,
        kind: Loop,
        range: impl Iterator<Item = Value>,
        test: &'a Expr,
    ) -> Result<Value, Fault> {
        let mut passes = |element: Value| {
            self.elements.push(element);
            let answer = self.test(test);
            self.elements.pop();
            answer
        };
        match kind {
            Loop::All => all(range.map(passes)).map(Value::Bool),
            Loop::Exists => any(range.map(passes)).map(Value::Bool),
            Loop::ExistsOne | Loop::Filter => {
                let mut kept = Vec::new();
                for element in range {
                    kept.extend(passes(element.clone())?.then_some(element));
                }
                Ok(match kind {
                    Loop::Filter => Value::List(kept.into()),
                    _ => Value::Bool(kept.len() == 1),
                })
            }
        }
    }
}

fn field<'a>(map: &'a Value, name: &Arc<str>) -> Result<&'a Value, Fault> {
    map.as_map()?.get(name).ok_or_else(|| Fault::NoSuchField(name.clone()))
}
