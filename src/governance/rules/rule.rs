//! One rule, and whether it matches an action.

use std::collections::BTreeSet;
use std::fmt;

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use super::condition::{Budget, Condition, Variable};
use super::facts::Facts;
use crate::domain::text::{quoted, shortened};
use crate::domain::{Invalid, Name};

const MAX_ERROR_CHARS: usize = 200;

#[derive(Debug)]
pub struct Rule {
    pub name: String,
    pub line: usize,
    pub when: Condition,
    pub then: Then,
    pub reason: Option<String>,
    pub approvals: Option<usize>,
    pub reviewers: Option<BTreeSet<Name>>,
    pub expires_in: Option<SignedDuration>,
    /// False restricts standing approvals to the exact action.
    pub standing: bool,
}

/// What a rule asks for, from the loosest to the strictest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", try_from = "String")]
pub enum Then {
    Seal,
    Judge,
    Hold,
    Void,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "result", content = "detail", rename_all = "snake_case")]
pub enum Finding {
    Matched,
    NotMatched,
    /// A seal rule was not tried, because something could ride along with what it reads.
    NotApplicable(&'static str),
    Error(String),
}

impl Rule {
    pub fn demands(&self) -> impl PartialEq {
        (self.approvals, &self.reviewers, self.expires_in, self.standing)
    }

    pub fn check(&self, facts: &Facts, mut budget: Budget) -> Finding {
        let reads_call = self.when.reads(Variable::Tool) || self.when.reads(Variable::Args);
        if self.then == Then::Seal {
            let reads_content =
                reads_call || self.when.reads(Variable::Text) || self.when.reads(Variable::Parts);
            // Allowing a search is not allowing its words to be put to another agent.
            if reads_content && facts.has_recipient() && !self.when.reads(Variable::Recipient) {
                return Finding::NotApplicable(
                    "it has a recipient, which the rule does not mention",
                );
            }
            if reads_call && !facts.is_sole_call() {
                return Finding::NotApplicable("the message is not one tool call alone");
            }
            if !reads_call && self.when.reads(Variable::Text) && !facts.is_plain_text() {
                return Finding::NotApplicable("the message is not plain text alone");
            }
        }
        let mut finding = Finding::NotMatched;
        // A match does not end the search: it would hide an error in a later call.
        for call in 0..if reads_call { facts.call_count() } else { 1 } {
            match self.when.holds(|variable| facts.get(variable, call), &mut budget) {
                Ok(true) => finding = Finding::Matched,
                Ok(false) => {}
                Err(fault) => {
                    return Finding::Error(shortened(&fault.to_string(), MAX_ERROR_CHARS).into());
                }
            }
        }
        finding
    }
}

impl Then {
    fn as_str(self) -> &'static str {
        match self {
            Self::Seal => "seal",
            Self::Judge => "judge",
            Self::Hold => "hold",
            Self::Void => "void",
        }
    }
}

impl TryFrom<String> for Then {
    type Error = Invalid;

    fn try_from(word: String) -> Result<Self, Invalid> {
        [Self::Seal, Self::Judge, Self::Hold, Self::Void]
            .into_iter()
            .find(|then| word.eq_ignore_ascii_case(then.as_str()))
            .ok_or_else(|| Invalid(format!("{} is not seal, judge, hold or void", quoted(&word))))
    }
}

impl fmt::Display for Then {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Matched => f.write_str("matched"),
            Self::NotMatched => f.write_str("not matched"),
            Self::NotApplicable(cause) => write!(f, "not applicable: {cause}"),
            Self::Error(cause) => write!(f, "error: {cause}"),
        }
    }
}
