//! Test cases that an operator keeps beside the rules.

use serde::{Deserialize, Serialize};
use serde_json::json;
use toml::{Spanned, Value};

use super::rule::{Rule, Then};
use super::{Outcome, RuleSet};
use crate::domain::text::quoted;
use crate::domain::{Action, Basis, Invalid, Name, Part, json};

#[derive(Debug)]
pub struct Example {
    name: String,
    line: usize,
    action: Action,
    expected: Then,
    expected_rule: Option<String>,
    expected_error: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ExampleReport {
    pub name: String,
    pub line: usize,
    pub expected: Then,
    pub actual: Then,
    /// The rule that decided.
    pub rule: Option<String>,
    /// How the outcome differs from the expected one. None is a pass.
    pub failure: Option<String>,
}

impl ExampleReport {
    pub fn passed(&self) -> bool {
        self.failure.is_none()
    }
}

impl Example {
    pub fn check(&self, rules: &RuleSet) -> ExampleReport {
        let outcome = rules.evaluate(&self.action);
        ExampleReport {
            name: self.name.clone(),
            line: self.line,
            expected: self.expected,
            actual: outcome.then(),
            rule: outcome.rule().map(String::from),
            failure: self.failure(&outcome),
        }
    }

    fn failure(&self, outcome: &Outcome) -> Option<String> {
        let decider = || outcome.rule().map_or("no rule".into(), |name| format!("\"{name}\""));
        match (error_in(outcome), &self.expected_rule) {
            // A misspelt field holds everything, which would pass for the hold that was meant.
            (Some(error), _) if !self.expected_error => Some(error.into()),
            _ if outcome.then() != self.expected => Some(format!(
                "expected {}, got {} from {}",
                self.expected,
                outcome.then(),
                decider()
            )),
            (_, Some(rule)) if outcome.rule() != Some(rule) => {
                Some(format!("expected \"{rule}\" to decide, but {} did", decider()))
            }
            (None, _) if self.expected_error => Some("expected a rule error, got none".into()),
            _ => None,
        }
    }
}

fn error_in(outcome: &Outcome) -> Option<&str> {
    let Outcome::Decided(ruling) = outcome else { return None };
    let grounds = ruling.grounds();
    grounds.reason.as_deref().filter(|_| matches!(grounds.basis, Basis::RuleError { .. }))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an [[example]] table")]
pub struct ExampleFields {
    pub name: Spanned<String>,
    sender: Option<Name>,
    recipient: Option<Name>,
    text: Option<String>,
    tool: Option<String>,
    args: Option<Value>,
    parts: Option<Value>,
    expect: Then,
    rule: Option<String>,
    #[serde(default)]
    error: bool,
}

impl ExampleFields {
    pub fn compile(&self, line: usize, rules: &[Rule]) -> Result<Example, Invalid> {
        if let Some(name) = &self.rule
            && !rules.iter().any(|rule| rule.name == *name)
        {
            return Err(Invalid(format!("no rule is named {}", quoted(name))));
        }
        let sender = self.sender.clone().unwrap_or_else(Name::default_agent);
        let action = Action::new(sender, self.parts()?)?;
        Ok(Example {
            name: self.name.get_ref().clone(),
            line,
            action: Action { recipient: self.recipient.clone(), ..action },
            expected: self.expect,
            expected_rule: self.rule.clone(),
            expected_error: self.error,
        })
    }

    fn parts(&self) -> Result<Vec<Part>, Invalid> {
        let parts = match (&self.text, &self.tool, &self.args, &self.parts) {
            (Some(text), None, None, None) => json!([{ "text": text }]),
            (None, Some(tool), args, None) => {
                let args = args.as_ref().map_or(Ok(json!({})), to_json)?;
                json!([{ "data": { "tool": tool, "args": args } }])
            }
            (None, None, None, Some(parts)) => to_json(parts)?,
            _ => return Err(Invalid::new("an example has one of: text, tool with args, parts")),
        };
        json::parse(parts.to_string().as_bytes())
            .map_err(|error| Invalid(format!("the example is not a message: {error}")))
    }
}

/// Serde would turn a date into a private table and `nan` into null, without a word.
fn to_json(value: &Value) -> Result<serde_json::Value, Invalid> {
    match value {
        Value::Array(items) => items.iter().map(to_json).collect(),
        Value::Table(table) => {
            table.iter().map(|(key, value)| Ok((key, to_json(value)?))).collect()
        }
        Value::Datetime(date) => Ok(date.to_string().into()),
        Value::Float(number) if !number.is_finite() => {
            Err(Invalid(format!("JSON has no {number}")))
        }
        scalar => Ok(json!(scalar)),
    }
}
