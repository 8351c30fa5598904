//! The filters of the queue and the history, as their forms spell them.

use jiff::Timestamp;
use serde::Deserialize;
use url::form_urlencoded;

use super::visit::filled;
use crate::domain::text::quoted;
use crate::domain::{Phase, duration};
use crate::service::{Cursor, Error, Result, TaskFilter};

/// The kinds of basis that hold a task, and what the form calls them.
const CAUSES: [(&str, &str); 11] = [
    ("rule", "A rule"),
    ("rule_error", "An error in a rule"),
    ("judge", "The judge"),
    ("judge_unavailable", "A judge outage"),
    ("unreadable_part", "An unreadable part"),
    ("redacted", "A redacted secret"),
    ("no_judge", "No judge is set"),
    ("rejected_earlier", "An earlier rejection"),
    ("halted", "The halt"),
    ("pairing", "A pairing request"),
    ("needs_reviewer", "A hire, a looser policy or a note"),
];
const PERIODS: [(&str, &str); 4] =
    [("1h", "Last hour"), ("24h", "Last 24 hours"), ("7d", "Last 7 days"), ("30d", "Last 30 days")];

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Filter {
    pub q: String,
    pub agent: String,
    pub rule: String,
    pub context: String,
    cause: String,
    state: String,
    within: String,
    pub after: String,
}

/// One option of a `<select>`.
pub(super) struct Choice {
    pub value: &'static str,
    pub label: &'static str,
    pub chosen: bool,
}

impl Filter {
    pub fn tasks(&self) -> Result<TaskFilter> {
        let phase = |word: &str| {
            let known = Phase::ALL.into_iter().find(|phase| phase.as_str() == word);
            known.ok_or_else(|| Error::invalid(format!("{} is not a state", quoted(word))))
        };
        let within = filled(&self.within).map(duration::parse).transpose()?;
        Ok(TaskFilter {
            search: filled(&self.q).map(str::to_owned),
            sender: filled(&self.agent).map(str::parse).transpose()?,
            rule: Some(self.rule.clone()).filter(|rule| !rule.is_empty()),
            context_id: Some(self.context.clone()).filter(|context| !context.is_empty()),
            ruled_by: filled(&self.cause).map(str::to_owned),
            phase: filled(&self.state).map(phase).transpose()?,
            created_since: within.map(|within| Timestamp::now() - within),
            ..TaskFilter::default()
        })
    }

    pub fn cursor(&self) -> Result<Option<Cursor>> {
        Ok(Cursor::from_token(Some(&self.after))?)
    }

    pub fn is_set(&self) -> bool {
        self.fields().next().is_some()
    }

    /// The query string of the page after `cursor`.
    pub fn page(&self, cursor: Option<Cursor>) -> String {
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(self.fields());
        query.extend_pairs(cursor.map(|cursor| ("after", Cursor::token(Some(cursor)))));
        query.finish()
    }

    pub fn causes(&self) -> Vec<Choice> {
        choices(CAUSES, &self.cause)
    }

    pub fn periods(&self) -> Vec<Choice> {
        choices(PERIODS, &self.within)
    }

    pub fn states(&self) -> Vec<Choice> {
        choices(Phase::ALL.map(|phase| (phase.as_str(), phase.as_str())), &self.state)
    }

    fn fields(&self) -> impl Iterator<Item = (&'static str, &String)> {
        let fields = [
            ("q", &self.q),
            ("agent", &self.agent),
            ("rule", &self.rule),
            ("context", &self.context),
            ("cause", &self.cause),
            ("state", &self.state),
            ("within", &self.within),
        ];
        fields.into_iter().filter(|(_, value)| !value.is_empty())
    }
}

fn choices(all: impl IntoIterator<Item = (&'static str, &'static str)>, now: &str) -> Vec<Choice> {
    all.into_iter().map(|(value, label)| Choice { value, label, chosen: value == now }).collect()
}
