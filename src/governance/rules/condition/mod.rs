//! A rule's `when`: an expression in a subset of CEL.
//!
//! The `cel` crate parses it, and this module evaluates it. That crate's interpreter counts loop
//! iterations but not bytes, so a search inside a loop has no bound; it also compiles a pattern
//! on every call and quotes values in its errors. A test holds the two to the same answers.

mod budget;
mod check;
mod compile;
mod escapes;
mod eval;
mod expr;
mod fault;
mod functions;
mod operators;
mod pattern;
#[cfg(test)]
mod tests;
mod value;

pub use budget::Budget;
pub use expr::Variable;
pub use fault::Fault;
pub use pattern::PatternMemory;
pub use value::Value;

use expr::Expr;

#[derive(Debug)]
pub struct Condition {
    expr: Expr,
    variables: Vec<Variable>,
}

impl Condition {
    pub fn reads(&self, variable: Variable) -> bool {
        self.variables.contains(&variable)
    }
}
