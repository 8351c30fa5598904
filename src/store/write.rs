//! The next version of a task, encoded for the writer.

use uuid::Uuid;

use super::inbox::Posting;
use super::timestamp::PgTimestamp;
use super::{HireAccount, Result, TurnLimits, encode, join_key};
use crate::domain::{
    Basis, Delivery, Digest, Event, Fingerprint, Name, Petition, Phase, PriorRefusal,
    StandingApproval, State, Task,
};

/// Callers do the encoding, which leaves the one writer only the round trip to make.
pub struct Write {
    pub(super) id: Uuid,
    pub(super) version: i32,
    pub(super) created_at: PgTimestamp,
    pub(super) status_at: PgTimestamp,
    pub(super) due_at: Option<PgTimestamp>,
    pub(super) phase: &'static str,
    pub(super) sender: Name,
    pub(super) recipient: Option<Name>,
    pub(super) context_id: Option<Vec<u8>>,
    pub(super) was_held: bool,
    pub(super) reviewed: bool,
    pub(super) ruled_by: Option<&'static str>,
    /// The verdict that this change gives, and the kind of its basis.
    pub(super) verdict: Option<(&'static str, &'static str)>,
    pub(super) rule: Option<String>,
    pub(super) join_key: Option<i64>,
    pub(super) waits_on: Option<Uuid>,
    /// Empty leaves the stored request as it is.
    pub(super) request: String,
    pub(super) progress: String,
    fingerprint: Fingerprint,
    pub(super) event: String,
    pub(super) deliveries: Vec<(Delivery, String)>,
    /// For a new open task: how many open tasks its sender may have.
    pub(super) open_limit: Option<u32>,
    /// For a new open task: it gives way to an open task with the same action.
    pub(super) joining: bool,
    pub(super) stopped_by_halt: bool,
    pub(super) spends: Option<Uuid>,
    pub(super) grants: Option<StandingApproval>,
    pub(super) action_digest: Digest,
    /// An automatic SEAL whose author has not read the action's refusals.
    pub(super) stopped_by_refusal: bool,
    pub(super) rejection: Option<PriorRefusal>,
    pub(super) hire_account: Option<Box<HireAccount>>,
    pub(super) withdrawn_lanes: Vec<String>,
    pub(super) posting: Option<Posting>,
    pub(super) leaves_inbox: Option<Uuid>,
    /// With the agent that it names beside its sender.
    pub(super) petition: Option<(Petition, Name)>,
    pub(super) grants_petition: bool,
}

#[derive(Debug, Clone, Default)]
pub struct ReviewSideEffects {
    pub standing_approval: Option<StandingApproval>,
    pub rejection: Option<PriorRefusal>,
}

/// What became of a write. With anything but `Written`, nothing of it was stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Written,
    /// Another write to the task came first.
    Stale,
    TooManyOpen,
    /// Too many messages wait behind its pairing request already.
    TooManyUnpaired,
    /// It would wake its recipient once too often.
    OverBudget,
    /// There is an open task to join.
    Joinable,
    Halted,
    /// The standing approval that it rests on has been revoked or used up.
    ApprovalGone,
    /// The action has a refusal that the write does not cite.
    Refused,
    /// The account that it would create exists.
    NameTaken,
}

impl Write {
    /// It holds only if `before` is still what is stored. None is a new task.
    pub fn new(
        before: Option<&Task>,
        task: &Task,
        event: Event,
        deliveries: Vec<Delivery>,
        turns: TurnLimits,
    ) -> Result<Self> {
        let moved = before.is_none_or(|before| before.step() < task.step());
        let newly_sealed_by = match task.state() {
            State::Sealed(grounds) | State::Sent { grounds, .. } if moved => Some(&grounds.basis),
            _ => None,
        };
        let newly_answered =
            before.is_some_and(|b| b.progress.replies.len() < task.progress.replies.len());
        let petition = task.request.purpose.petition().zip(task.request.action.recipient.clone());
        let newly_redeemed = task.progress.redemption.is_some()
            && before.is_some_and(|b| b.progress.redemption.is_none());
        let same_request = before.is_some_and(|before| before.is_erased() == task.is_erased());
        let progress = encode(&task.progress)?;
        let (request, fingerprint) = match task.fingerprint.filter(|_| same_request) {
            Some(fingerprint) => (String::new(), fingerprint.with_progress(&progress)),
            None => {
                let request = encode(&task.request)?;
                let fingerprint = Fingerprint::of(&request, &progress);
                (request, fingerprint)
            }
        };
        let ruling = task.ruling();
        let with_job = |delivery: Delivery| encode(&delivery.job).map(|job| (delivery, job));
        Ok(Self {
            id: task.id.0,
            version: task.version + 1,
            created_at: PgTimestamp(task.created_at()),
            status_at: PgTimestamp(task.progress.status.at),
            due_at: task.state().due_at().map(PgTimestamp),
            phase: task.state().phase().as_str(),
            sender: task.sender().clone(),
            recipient: task.addressee().cloned(),
            context_id: task.request.envelope.context_id.clone().map(String::into_bytes),
            was_held: ruling.is_some_and(|(phase, _)| phase == Phase::Held),
            reviewed: task.state().has_ended()
                && task
                    .state()
                    .grounds()
                    .is_some_and(|by| matches!(by.basis, Basis::Reviewers { .. })),
            ruled_by: ruling.map(|(_, grounds)| grounds.basis.kind()),
            verdict: verdict_of(task).filter(|new| before.and_then(verdict_of) != Some(*new)),
            rule: ruling.and_then(|(_, grounds)| grounds.rule.clone()),
            join_key: join_key::of(task),
            waits_on: task.waits_on().map(|other| other.0),
            request,
            progress,
            fingerprint,
            event: encode(&event.about_task(task, fingerprint.whole))?,
            deliveries: deliveries.into_iter().map(with_job).collect::<sqlx::Result<_>>()?,
            open_limit: None,
            joining: false,
            stopped_by_halt: newly_redeemed
                || newly_answered
                || newly_sealed_by.is_some_and(|basis| !matches!(basis, Basis::Reviewers { .. })),
            spends: match newly_sealed_by {
                Some(Basis::StandingApproval { id, .. }) => Some(*id),
                _ => None,
            },
            grants: None,
            action_digest: task.request.digest,
            // A standing approval is checked against the refusals before it is used.
            stopped_by_refusal: newly_sealed_by.is_some_and(|basis| basis.reviewers().is_empty())
                && task.state().grounds().is_some_and(|grounds| grounds.earlier_refusal.is_none()),
            rejection: None,
            hire_account: None,
            withdrawn_lanes: Vec::new(),
            posting: Posting::since(before, task, turns),
            leaves_inbox: task.leaves_inbox_since(before).map(|left| left.0),
            grants_petition: petition.is_some()
                && moved
                && matches!(task.state(), State::Completed(_)),
            petition,
        })
    }

    /// The conditions on a new task, which bind only if it is open.
    pub fn admitted(self, open_limit: u32, joining: bool) -> Self {
        // A sealed reply is open only for a moment, and must not wait for its sender's own messages.
        let passing = self.waits_on.is_some() && self.phase == Phase::Sent.as_str();
        let open = self.due_at.is_some() && !passing;
        Self { open_limit: open.then_some(open_limit), joining: open && joining, ..self }
    }

    /// Adds what a reviewer's decision stores in the same commit.
    pub fn with_side_effects(self, side_effects: &ReviewSideEffects) -> Self {
        let ReviewSideEffects { standing_approval, rejection } = side_effects.clone();
        Self { grants: standing_approval, rejection, ..self }
    }

    /// Creates the sender's account in the same commit.
    pub fn with_hire_account(self, hire_account: Option<Box<HireAccount>>) -> Self {
        Self { hire_account, ..self }
    }

    /// Drops, in the same commit, deliveries that are no longer owed.
    pub fn withdrawing(self, lanes: Vec<String>) -> Self {
        Self { withdrawn_lanes: lanes, ..self }
    }

    /// The version and the fingerprint that the task has once this is written.
    pub fn stamp(&self) -> (i32, Option<Fingerprint>) {
        (self.version, Some(self.fingerprint))
    }

    pub(super) fn needs_transaction(&self) -> bool {
        !self.deliveries.is_empty()
            || !self.withdrawn_lanes.is_empty()
            || self.open_limit.is_some()
            || self.spends.is_some()
            || self.grants.is_some()
            || self.rejection.is_some()
            || self.hire_account.is_some()
            || self.posting.is_some()
            || self.leaves_inbox.is_some()
            || self.grants_petition
    }
}

fn verdict_of(task: &Task) -> Option<(&'static str, &'static str)> {
    let word = match task.state() {
        State::Sent { .. } => "SENT",
        state => state.verdict()?.as_str(),
    };
    Some((word, task.state().grounds()?.basis.kind()))
}
