//! What the clients did and were told, and each contradiction in it.

use std::cell::{RefCell, RefMut};
use std::collections::BTreeMap;
use std::fmt::Display;
use std::time::Instant;

use jiff::Timestamp;
use serde::Deserialize;

/// A task's state as reviewers and as A2A spell it.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    #[serde(alias = "TASK_STATE_SUBMITTED")]
    Submitted,
    #[serde(alias = "TASK_STATE_AUTH_REQUIRED")]
    Held,
    #[serde(alias = "TASK_STATE_WORKING")]
    Sent,
    /// Or, of a message, answered.
    #[serde(alias = "TASK_STATE_COMPLETED", alias = "completed")]
    Sealed,
    #[serde(alias = "TASK_STATE_FAILED")]
    Failed,
    #[serde(alias = "TASK_STATE_REJECTED")]
    Voided,
    #[serde(alias = "TASK_STATE_CANCELED")]
    Canceled,
}

impl Phase {
    pub fn is_end(self) -> bool {
        !matches!(self, Self::Submitted | Self::Held | Self::Sent)
    }
}

/// A task as one answer showed it.
pub struct Sighting<'a> {
    pub id: &'a str,
    pub digest: &'a str,
    pub phase: Phase,
    pub at: Timestamp,
}

/// One message, however often it was sent. Its text is its word and its serial number.
#[derive(Clone, Default)]
pub struct Record {
    pub word: &'static str,
    pub sender: &'static str,
    pub recipient: Option<&'static str>,
    pub has_webhook: bool,
    pub id: String,
    digest: String,
    /// The end that a client was told of, and its millisecond.
    pub end: Option<(Phase, i64)>,
    /// Who asked for which end, whatever the answer was.
    pub asked: Vec<(&'static str, Phase)>,
    /// The reviewers who were told that their approval counted.
    pub approved: Vec<&'static str>,
    /// The agents who were told that they had spent its receipt.
    pub redeemed: Vec<&'static str>,
    /// Whether its sender waited for the reply, which then goes to no inbox.
    pub awaited_reply: bool,
    /// The serial number of its reply, and of the message that it replies to.
    pub reply: Option<usize>,
    pub answers: Option<usize>,
    pub arrived: bool,
    pub acknowledged: Option<Instant>,
    /// Whether the checker has found it in the database.
    pub stored: bool,
}

impl Record {
    /// Whether its sender tried to, with or without success.
    pub fn was_canceled(&self) -> bool {
        self.asked.contains(&(self.sender, Phase::Canceled))
    }
}

#[derive(Default)]
pub struct Ledger {
    records: RefCell<Vec<Record>>,
    outcomes: RefCell<BTreeMap<&'static str, u64>>,
    /// For each broken invariant, how often, and the first case.
    findings: RefCell<BTreeMap<&'static str, (u64, String)>>,
}

impl Ledger {
    /// Gives a new message its serial number.
    pub fn open(&self, word: &'static str, sender: &'static str) -> usize {
        self.records.borrow_mut().push(Record { word, sender, ..Record::default() });
        self.len() - 1
    }

    pub fn len(&self) -> usize {
        self.records.borrow().len()
    }

    pub fn record(&self, serial: usize) -> RefMut<'_, Record> {
        RefMut::map(self.records.borrow_mut(), |records| &mut records[serial])
    }

    pub fn text(&self, serial: usize) -> String {
        format!("{} {serial}", self.record(serial).word)
    }

    /// The message that has exactly this text.
    pub fn serial_of(&self, text: &str) -> Option<usize> {
        let serial = text.rsplit(' ').next()?.parse().ok()?;
        (serial < self.len() && self.text(serial) == text).then_some(serial)
    }

    /// Says whether this is the task that the message was always said to be.
    pub fn saw_id(&self, serial: usize, id: &str) -> bool {
        let known = &mut self.record(serial).id;
        if known.is_empty() {
            id.clone_into(known);
        } else if known != id {
            self.find("a retry made a second task", format_args!("{known} and {id}"));
        }
        known == id
    }

    /// Holds an answer against all earlier ones about the same message.
    pub fn saw(&self, serial: usize, Sighting { id, digest, phase, at }: Sighting) {
        if !self.saw_id(serial, id) {
            return;
        }
        let mut record = self.record(serial);
        if record.digest.is_empty() {
            digest.clone_into(&mut record.digest);
        } else if record.digest != digest {
            self.find("an action changed", id);
        }
        if phase.is_end() {
            let end = (phase, at.as_millisecond());
            let first = *record.end.get_or_insert(end);
            if first != end {
                self.find("a task ended twice", format_args!("{id}: {first:?}, then {end:?}"));
            }
        }
    }

    pub fn count(&self, outcome: &'static str) {
        *self.outcomes.borrow_mut().entry(outcome).or_default() += 1;
    }

    pub fn outcomes(&self) -> BTreeMap<&'static str, u64> {
        self.outcomes.borrow().clone()
    }

    pub fn find(&self, broken: &'static str, case: impl Display) {
        let first = || {
            println!("found: {broken}");
            (0, case.to_string())
        };
        self.findings.borrow_mut().entry(broken).or_insert_with(first).0 += 1;
    }

    pub fn has_findings(&self) -> bool {
        !self.findings.borrow().is_empty()
    }

    pub fn findings(&self) -> String {
        let findings = self.findings.borrow();
        let line = |(broken, (count, case)): (&&str, &(u64, String))| {
            format!("{broken} ({count} times). First: {case:.600}\n")
        };
        findings.iter().map(line).collect()
    }
}
