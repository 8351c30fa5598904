//! The operator's rules: compiled once, then asked about each action. `docs/rules.md` is the
//! manual. Only loading a file does I/O, and nothing reads a clock.

mod condition;
mod example;
mod facts;
mod file;
mod outcome;
mod rule;
mod source;
#[cfg(test)]
mod tests;

use serde::Serialize;

use std::path::{Path, PathBuf};

pub use example::ExampleReport;
pub use file::FileError;
pub use outcome::Outcome;
pub use rule::{Finding, Then};
pub use source::LoadError;

use crate::domain::{Action, Digest};
use condition::Budget;
use example::Example;
use facts::Facts;
use rule::Rule;

/// The work that all the rules together may spend on one action.
const STEPS_PER_ACTION: usize = 20_000_000;

#[derive(Debug)]
pub struct RuleSet {
    rules: Vec<Rule>,
    examples: Vec<Example>,
    source: String,
    digest: Digest,
    path: Option<PathBuf>,
}

/// What one rule made of one action.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct RuleReport {
    pub name: String,
    pub line: usize,
    pub then: Then,
    #[serde(flatten)]
    pub finding: Finding,
}

impl RuleSet {
    pub fn evaluate(&self, action: &Action) -> Outcome {
        Outcome::of(self.findings(action))
    }

    /// Every rule, in the order of the file.
    pub fn explain(&self, action: &Action) -> Vec<RuleReport> {
        let report = |(rule, finding): (&Rule, Finding)| RuleReport {
            name: rule.name.clone(),
            line: rule.line,
            then: rule.then,
            finding,
        };
        self.findings(action).map(report).collect()
    }

    pub fn check_examples(&self) -> Vec<ExampleReport> {
        self.examples.iter().map(|example| example.check(self)).collect()
    }

    /// The first guarding rule of `old` that is gone, if this text is `old`'s with its end cut
    /// off. That is what a save leaves that was interrupted between two rules.
    fn lost_guard<'a>(&self, old: &'a Self) -> Option<&'a str> {
        let cut = old.source.starts_with(&self.source)
            && !old.source[self.source.len()..].trim().is_empty();
        // The last rule that is left may have lost its demands.
        let kept_whole = |index: usize| {
            self.rules.get(index).is_some_and(|own| own.demands() == old.rules[index].demands())
        };
        let lost = old
            .rules
            .iter()
            .enumerate()
            .find(|(index, rule)| rule.then != Then::Seal && !kept_whole(*index));
        lost.filter(|_| cut).map(|(_, rule)| rule.name.as_str())
    }

    /// SHA-256 of [`Self::source`].
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// The file's text, without a byte order mark and with LF line ends.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The file that they were loaded from.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    pub fn len(&self) -> usize {
        self.rules.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    fn findings(&self, action: &Action) -> impl Iterator<Item = (&Rule, Finding)> {
        let facts = Facts::new(action);
        // Equal shares: from a common pool, the order would decide which rule goes short.
        // On top, two passes of a pattern over the whole message: size alone fails no rule.
        let share = STEPS_PER_ACTION / self.len().max(1) + action.size() / 2;
        self.rules.iter().map(move |rule| (rule, rule.check(&facts, Budget::new(share))))
    }
}
