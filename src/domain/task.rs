//! A task: one request, which never changes, and its progress towards one end.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use uuid::Uuid;
use uuid::fmt::Hyphenated;

use super::text::quoted;
use super::{
    Action, Basis, Digest, Envelope, Fingerprint, Grounds, Invalid, Message, Name, Part, Phase,
    Purpose, PushTarget, State, Status,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct TaskId(pub Uuid);

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.spell(&mut [0; _]))
    }
}

impl TaskId {
    const PREFIX: &str = "aaa-";

    /// Without `fmt`, since one answer writes it six times.
    fn spell(self, buffer: &mut [u8; Self::PREFIX.len() + Hyphenated::LENGTH]) -> &str {
        let (prefix, uuid) = buffer.split_at_mut(Self::PREFIX.len());
        prefix.copy_from_slice(Self::PREFIX.as_bytes());
        self.0.hyphenated().encode_lower(uuid);
        str::from_utf8(buffer).unwrap_or_default()
    }

    /// What people call a pairing request: short enough to read out.
    pub fn code(self) -> String {
        const_hex::encode_upper(&self.0.as_bytes()[..4])
    }
}

impl Serialize for TaskId {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.spell(&mut [0; _]))
    }
}

impl FromStr for TaskId {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let uuid = text.strip_prefix(Self::PREFIX).and_then(|uuid| uuid.parse().ok());
        uuid.map(Self).ok_or_else(|| Invalid(format!("{} is not a task id", quoted(text))))
    }
}

impl TryFrom<String> for TaskId {
    type Error = Invalid;

    fn try_from(text: String) -> Result<Self, Invalid> {
        text.parse()
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Task {
    pub id: TaskId,
    /// How many times it has been stored. A write succeeds only on the version that it read.
    pub version: i32,
    /// None until it has been stored.
    pub fingerprint: Option<Fingerprint>,
    pub request: Arc<Request>,
    pub progress: Progress,
}

/// The part of a task that never changes, until retention erases its content.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub action: Action,
    pub digest: Digest,
    pub envelope: Envelope,
    #[serde(default, skip_serializing_if = "Purpose::is_verdict")]
    pub purpose: Purpose,
}

impl Request {
    pub fn new(action: Action, envelope: Envelope, purpose: Purpose) -> Result<Self, Invalid> {
        envelope.check()?;
        if !purpose.is_verdict() {
            envelope.check_shared_context()?;
        }
        Ok(Self { digest: action.digest()?, action, envelope, purpose })
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub status: Status,
    /// The statuses before this one, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<Status>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approvals: Vec<Approval>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<Note>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub push_targets: Vec<PushTarget>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub redemption: Option<Redemption>,
    /// Set with the SEAL, so that a later change of the setting revives nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub redeem_by: Option<Timestamp>,
    /// Set when a message is put before its recipient.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub arrival: Option<Arrival>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replies: Vec<Reply>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Arrival {
    Waking,
    /// It can be read, but wakes no one.
    OverBudget,
}

/// A sealed reply, on the message that it answers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    /// The reply's own task.
    pub id: TaskId,
    pub parts: Vec<Part>,
}

/// The one use of a SEAL.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Redemption {
    pub by: Name,
    pub at: Timestamp,
    /// Of the idempotency key, by which a retry is told from a second use.
    pub key: Digest,
}

impl Redemption {
    pub fn is_repeated_by(&self, other: &Self) -> bool {
        (&self.by, self.key) == (&other.by, other.key)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Approval {
    pub reviewer: Name,
    pub at: Timestamp,
    pub reason: Option<String>,
}

/// A message that the sender added to an open task. It neither alters nor releases it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Note {
    pub at: Timestamp,
    pub message: Message,
}

impl Task {
    /// A task that has not been stored yet.
    pub fn new(id: TaskId, request: Arc<Request>, state: State, now: Timestamp) -> Self {
        let progress = Progress {
            status: Status { at: now, state },
            earlier: Vec::new(),
            approvals: Vec::new(),
            notes: Vec::new(),
            push_targets: Vec::new(),
            redemption: None,
            redeem_by: None,
            arrival: None,
            replies: Vec::new(),
        };
        let mut task = Self { id, version: 0, fingerprint: None, request, progress };
        task.act_on_seal();
        task
    }

    pub fn sender(&self) -> &Name {
        &self.request.action.sender
    }

    /// Whom a message is for. A petition names an agent too, but is never shown to it.
    pub fn addressee(&self) -> Option<&Name> {
        self.request.purpose.post().and(self.request.action.recipient.as_ref())
    }

    pub fn is_reply(&self) -> bool {
        self.request.purpose.in_reply_to().is_some()
    }

    pub fn is_over_budget(&self) -> bool {
        self.progress.arrival == Some(Arrival::OverBudget)
    }

    /// The task that this one cannot go on without: its pairing request, or what it answers.
    pub fn waits_on(&self) -> Option<TaskId> {
        match self.state() {
            State::Unpaired { request, .. } => Some(*request),
            State::Sent { .. } => self.request.purpose.in_reply_to(),
            _ => None,
        }
    }

    pub fn state(&self) -> &State {
        &self.progress.status.state
    }

    /// The context that the sender named, or else one of the task's own.
    pub fn context_id(&self) -> String {
        let own = || self.id.0.hyphenated().encode_lower(&mut Uuid::encode_buffer()).to_owned();
        self.request.envelope.context_id.clone().unwrap_or_else(own)
    }

    /// A live action always has a part.
    pub fn is_erased(&self) -> bool {
        self.request.action.parts.is_empty()
    }

    /// What a second ask finds this task by, for as long as it has a bearing on one: it is open,
    /// its SEAL is unspent, or it is a petition that was turned down.
    pub fn join_key(&self) -> Option<Digest> {
        let (is_open, phase) = (!self.state().has_ended(), self.state().phase());
        match (self.request.purpose, &self.request.action.recipient) {
            (Purpose::Verdict, _) => {
                let unspent = phase == Phase::Sealed && self.progress.redemption.is_none();
                (is_open || unspent).then_some(self.request.digest)
            }
            (Purpose::Petition(petition), Some(recipient)) if is_open || phase == Phase::Voided => {
                Some(petition.key(self.sender(), recipient))
            }
            _ => None,
        }
    }

    /// Starts the time in which a new SEAL can be redeemed. It ends on a second, as a JWT's does.
    pub fn time_seal(&mut self, lasts: SignedDuration) {
        if self.state().phase() == Phase::Sealed && self.progress.redeem_by.is_none() {
            let end = self.progress.status.at.checked_add(lasts);
            self.progress.redeem_by =
                end.and_then(|end| Timestamp::from_second(end.as_second())).ok();
        }
    }

    pub fn rules_digest(&self) -> Option<Digest> {
        self.state().grounds()?.rules_digest
    }

    pub fn created_at(&self) -> Timestamp {
        self.progress.earlier.first().unwrap_or(&self.progress.status).at
    }

    /// Every status so far, oldest first.
    pub fn timeline(&self) -> impl DoubleEndedIterator<Item = &Status> {
        self.progress.earlier.iter().chain([&self.progress.status])
    }

    /// What governance last said, before any reviewer, cancel or expiry.
    pub fn ruling(&self) -> Option<(Phase, &Grounds)> {
        let mut verdicts =
            self.timeline().rev().filter_map(|s| Some((s.state.phase(), s.state.grounds()?)));
        let (phase, grounds) = verdicts.find(|(_, grounds)| {
            !matches!(
                grounds.basis,
                Basis::Reviewers { .. } | Basis::Expired | Basis::Undeliverable
            )
        })?;
        Some((phase.as_ruled(), grounds))
    }

    /// The position of the current status in the timeline.
    pub fn step(&self) -> usize {
        self.progress.earlier.len()
    }

    /// The task with its timeline ending at `step`, for telling of a status it has since left.
    pub fn as_of(&self, step: usize) -> Self {
        let mut task = self.clone();
        if let Some(status) = task.progress.earlier.drain(step.min(self.step())..).next() {
            task.progress.status = status;
            task.progress.replies.clear();
        }
        task
    }
}
