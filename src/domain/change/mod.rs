//! The state machine: the only code that changes a task.

mod ended;
mod message;
#[cfg(test)]
mod tests;

use std::mem;

use jiff::{SignedDuration, Timestamp};

use super::{
    Approval, Basis, EventKind, Grounds, Hold, Invalid, Json, Message, Name, Note, Part,
    PushTarget, Quorum, Redemption, Reply, Ruling, State, Status, Task,
};

const MAX_NOTES: usize = 100;
/// For all of a task's notes together.
const MAX_NOTE_BYTES: usize = 256 * 1024;
const MAX_PUSH_TARGETS: usize = 10;

#[derive(Debug, Clone)]
pub enum Change {
    /// Governance has ruled on a submitted or newly paired task, or again after a judge outage.
    Rule {
        ruling: Ruling,
        default_expiry: SignedDuration,
    },
    Approve {
        reviewer: Name,
        reason: Option<String>,
        /// Earlier approvers who have since been revoked or suspended, and no longer count.
        lapsed: Vec<Name>,
        /// What rules that have come into force since it was held say of it.
        since: Option<Ruling>,
    },
    Reject {
        reviewer: Name,
        reason: Option<String>,
        suggestion: Option<Vec<Part>>,
        /// As in [`Self::Approve`].
        since: Option<Ruling>,
    },
    Cancel,
    Expire,
    /// Takes over a submitted task whose lease has ended.
    Lease {
        until: Timestamp,
    },
    Note(Message),
    SetPushTarget(PushTarget),
    RemovePushTarget(String),
    Redeem(Redemption),
    Erase,
    /// A sealed reply reaches the message that it answers. The first completes it.
    Answer(Reply),
    /// This reply has reached its message, and if `posted` goes to the inbox too.
    Threaded {
        posted: bool,
    },
    /// This message cannot be delivered, for the cause given.
    Fail(String),
}

/// Why a change cannot be made. The task is left as it was.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("the task has already ended: {0}")]
    Ended(Box<Status>),
    #[error("the task expired at {0:.0}")]
    Expired(Timestamp),
    #[error("the message could be answered only until {0:.0}")]
    TooLateToAnswer(Timestamp),
    #[error("the task is not a message on its way")]
    NotSent,
    #[error("the message is on its way: send a new one in the same context")]
    AlreadySent,
    #[error("the task is with the judge and takes no note; omit taskId to start a new task")]
    WithJudge,
    #[error("the task is not held for review")]
    NotHeld,
    #[error("the task is not waiting for the judge")]
    NotWaitingForJudge,
    #[error("the task is not due")]
    NotDue,
    #[error("{0} has already approved; the hold needs other reviewers")]
    AlreadyApproved(Name),
    #[error("the rules leave this hold to other reviewers than {0}")]
    NotAllowed(Name),
    #[error("{0} has voided this action since it was held, so it can only be rejected")]
    VoidedSince(Box<Basis>),
    #[error("the task is not sealed")]
    NotSealed,
    #[error("the receipt is spent: {0} redeemed it at {1:.0}")]
    Spent(Name, Timestamp),
    #[error(transparent)]
    Invalid(#[from] Invalid),
}

impl State {
    pub fn ruled(ruling: Ruling, default_expiry: SignedDuration, now: Timestamp) -> Self {
        match ruling {
            Ruling::Seal(grounds) => Self::Sealed(grounds),
            Ruling::Void(grounds) => Self::Voided(grounds),
            Ruling::Hold(grounds, demands) => {
                let lifetime = demands.expires_in.unwrap_or(default_expiry);
                let expires_at = now.checked_add(lifetime).unwrap_or(Timestamp::MAX);
                Self::Held(Hold {
                    grounds,
                    expires_at,
                    quorums: demands.quorums,
                    rules: demands.rules,
                    reasons: demands.reasons,
                    exact_action_only: demands.exact_action_only,
                })
            }
        }
    }

    /// Whether the judge has yet to give its verdict, or failed to.
    pub fn awaits_judge(&self) -> bool {
        match self {
            Self::Submitted { .. } => true,
            Self::Held(hold) => matches!(hold.grounds.basis, Basis::JudgeUnavailable { .. }),
            _ => false,
        }
    }
}

impl Hold {
    fn ensure_open_to(&self, reviewer: &Name) -> Result<(), Refusal> {
        if self.quorums.is_empty() || self.quorums.iter().any(|quorum| quorum.admits(reviewer)) {
            Ok(())
        } else {
            Err(Refusal::NotAllowed(reviewer.clone()))
        }
    }

    /// Newer rules can add to what a hold demands, and take nothing away.
    pub fn tightened_by(mut self, ruling: Option<Ruling>) -> Result<Self, Refusal> {
        match ruling {
            Some(Ruling::Void(grounds)) => return Err(Refusal::VoidedSince(grounds.basis.into())),
            Some(Ruling::Hold(_, mut demands)) => {
                demands.quorums.retain(|quorum| !self.quorums.contains(quorum));
                self.quorums.extend(demands.quorums);
                self.rules.extend(demands.rules);
                self.reasons.extend(demands.reasons);
                self.exact_action_only |= demands.exact_action_only;
            }
            Some(Ruling::Seal(_)) | None => {}
        }
        Ok(self)
    }
}

impl Task {
    /// Makes a change, and says what the audit log should call it. None is a change that
    /// had been made before, so there is nothing to store.
    pub fn apply(&mut self, change: Change, now: Timestamp) -> Result<Option<EventKind>, Refusal> {
        if self.already_has(&change) {
            return Ok(None);
        }
        // Webhooks outlive the end too: one may be set just too late, or still be owed a notice.
        if !matches!(
            change,
            Change::SetPushTarget(_)
                | Change::RemovePushTarget(_)
                | Change::Redeem(_)
                | Change::Erase
                | Change::Answer(_)
        ) {
            self.ensure_open(&change, now)?;
        }
        let kind = match change {
            Change::Rule { ruling, default_expiry } => self.rule(ruling, default_expiry, now)?,
            Change::Approve { reviewer, reason, lapsed, since } => {
                self.approve(reviewer, reason, &lapsed, since, now)?
            }
            Change::Reject { reviewer, reason, suggestion, since } => {
                self.reject(reviewer, reason, suggestion, since, now)?
            }
            // A sealed reply may be on its message already, and a note would reach no one.
            Change::Cancel if self.is_reply() && self.answer_by().is_some() => {
                return Err(Refusal::AlreadySent);
            }
            Change::Note(_) if self.answer_by().is_some() => return Err(Refusal::AlreadySent),
            // The judge's SEAL would answer a message that it never read.
            Change::Note(_) if matches!(self.state(), State::Submitted { .. }) => {
                return Err(Refusal::WithJudge);
            }
            Change::Cancel => {
                self.enter(State::Canceled, now);
                EventKind::Canceled
            }
            Change::Expire => self.expire(now)?,
            Change::Lease { until } => match &mut self.progress.status.state {
                State::Submitted { lease_until } if *lease_until <= now => {
                    *lease_until = until;
                    EventKind::Resumed
                }
                _ => return Err(Refusal::NotDue),
            },
            Change::Redeem(redemption) => self.redeem(redemption)?,
            Change::Erase => self.erase()?,
            Change::Answer(reply) => self.answer(reply, now)?,
            Change::Threaded { posted } => self.threaded(posted, now)?,
            Change::Fail(cause) => self.fail(cause, now)?,
            Change::Note(message) => self.add_note(message, now)?,
            Change::SetPushTarget(target) => self.set_push_target(target)?,
            Change::RemovePushTarget(id) => {
                self.progress.push_targets.retain(|target| target.id != id);
                EventKind::PushTargetRemoved
            }
        };
        Ok(Some(kind))
    }

    fn already_has(&self, change: &Change) -> bool {
        let targets = &self.progress.push_targets;
        match change {
            Change::Cancel => *self.state() == State::Canceled,
            Change::Note(message) => {
                // Once it has ended, even a repeat is refused: the answer would be a verdict on other words.
                !self.state().has_ended()
                    && message.envelope.message_id.is_some()
                    && self.progress.notes.iter().any(|note| note.message == *message)
            }
            Change::Redeem(again) => {
                self.progress.redemption.as_ref().is_some_and(|first| first.is_repeated_by(again))
            }
            Change::Erase => self.is_erased(),
            Change::Answer(reply) => self.progress.replies.iter().any(|known| known.id == reply.id),
            Change::SetPushTarget(target) => targets.contains(target),
            Change::RemovePushTarget(id) => targets.iter().all(|target| target.id != *id),
            _ => false,
        }
    }

    fn ensure_open(&self, change: &Change, now: Timestamp) -> Result<(), Refusal> {
        match self.state().expires_at() {
            _ if self.state().has_ended() => {
                Err(Refusal::Ended(self.progress.status.clone().into()))
            }
            // The deadline binds at once, however late the expiry itself is written.
            Some(at) if at <= now && !matches!(change, Change::Expire) => Err(Refusal::Expired(at)),
            _ => Ok(()),
        }
    }

    fn enter(&mut self, state: State, now: Timestamp) {
        // Replicas' clocks differ; a timeline must still run forwards.
        let at = now.max(self.progress.status.at);
        let left = mem::replace(&mut self.progress.status, Status { at, state });
        self.progress.earlier.push(left);
        self.act_on_seal();
    }

    fn rule(
        &mut self,
        ruling: Ruling,
        default_expiry: SignedDuration,
        now: Timestamp,
    ) -> Result<EventKind, Refusal> {
        if !self.state().awaits_judge() && !matches!(self.state(), State::Unpaired { .. }) {
            return Err(Refusal::NotWaitingForJudge);
        }
        let has_unread_note = self.request.purpose.is_verdict() && !self.progress.notes.is_empty();
        let ruling = match ruling {
            Ruling::Seal(grounds) if has_unread_note => {
                let reason = "The task has a note, which only a reviewer reads.".to_owned();
                Ruling::hold(grounds.followed_by(Basis::NeedsReviewer, Some(reason)))
            }
            ruling => ruling,
        };
        let mut next = State::ruled(ruling, default_expiry, now);
        // Asking again must not keep a hold alive for longer.
        if let (State::Held(old), State::Held(new)) = (self.state(), &mut next) {
            new.expires_at = new.expires_at.min(old.expires_at);
        }
        self.enter(next, now);
        Ok(EventKind::Ruled)
    }

    /// The hold, if `reviewer` has a say in it.
    pub fn hold_before(&self, reviewer: &Name) -> Result<&Hold, Refusal> {
        let State::Held(hold) = self.state() else { return Err(Refusal::NotHeld) };
        hold.ensure_open_to(reviewer).map(|()| hold)
    }

    fn approve(
        &mut self,
        reviewer: Name,
        reason: Option<String>,
        lapsed: &[Name],
        since: Option<Ruling>,
        now: Timestamp,
    ) -> Result<EventKind, Refusal> {
        let State::Held(hold) = self.state() else { return Err(Refusal::NotHeld) };
        let hold = hold.clone().tightened_by(since)?;
        hold.ensure_open_to(&reviewer)?;
        let mut reviewers: Vec<Name> =
            self.progress.approvals.iter().map(|approval| approval.reviewer.clone()).collect();
        reviewers.retain(|name| !lapsed.contains(name));
        if reviewers.contains(&reviewer) {
            return Err(Refusal::AlreadyApproved(reviewer));
        }
        reviewers.push(reviewer.clone());
        if Quorum::all_met(&hold.quorums, &reviewers) {
            let grounds = hold.grounds.followed_by(Basis::Reviewers { reviewers }, reason.clone());
            self.enter(State::Sealed(grounds), now);
        } else {
            self.progress.status.state = State::Held(hold);
        }
        self.progress.approvals.retain(|approval| !lapsed.contains(&approval.reviewer));
        self.progress.approvals.push(Approval { reviewer, at: now, reason });
        Ok(EventKind::Approved)
    }

    /// Any reviewer whom the stored hold or the newer rules admit may reject.
    fn reject(
        &mut self,
        reviewer: Name,
        reason: Option<String>,
        suggestion: Option<Vec<Part>>,
        since: Option<Ruling>,
        now: Timestamp,
    ) -> Result<EventKind, Refusal> {
        let State::Held(hold) = self.state() else { return Err(Refusal::NotHeld) };
        hold.ensure_open_to(&reviewer).or_else(|error| {
            hold.clone().tightened_by(since).map_err(|_| error)?.ensure_open_to(&reviewer)
        })?;
        let grounds =
            hold.grounds.followed_by(Basis::Reviewers { reviewers: vec![reviewer] }, reason);
        self.enter(State::Voided(Grounds { suggestion, ..grounds }), now);
        Ok(EventKind::Rejected)
    }

    fn expire(&mut self, now: Timestamp) -> Result<EventKind, Refusal> {
        let state = self.state();
        let due = state.expires_at().filter(|at| *at <= now).and(state.grounds());
        let grounds = due.ok_or(Refusal::NotDue)?;
        let expired = |reason: &str| grounds.followed_by(Basis::Expired, Some(reason.to_owned()));
        let next = match state {
            State::Sent { .. } => State::Failed(expired("Nobody answered the message in time.")),
            _ => State::Voided(expired("Nobody decided before the hold expired.")),
        };
        self.enter(next, now);
        Ok(EventKind::Expired)
    }

    fn add_note(&mut self, message: Message, now: Timestamp) -> Result<EventKind, Invalid> {
        Part::check_count(message.parts.len())?;
        if self.progress.notes.len() >= MAX_NOTES {
            return Err(Invalid(format!("a task takes at most {MAX_NOTES} notes")));
        }
        if !Json::of(&(&self.progress.notes, &message))
            .is_ok_and(|json| json.text().len() <= MAX_NOTE_BYTES)
        {
            return Err(Invalid(format!(
                "a task's notes are at most {} KiB in all",
                MAX_NOTE_BYTES / 1024
            )));
        }
        self.progress.notes.push(Note { at: now, message });
        Ok(EventKind::Noted)
    }

    fn set_push_target(&mut self, target: PushTarget) -> Result<EventKind, Invalid> {
        if self.is_erased() {
            return Err(Invalid::new("the task has been erased by retention"));
        }
        let targets = &mut self.progress.push_targets;
        match targets.iter().position(|known| known.id == target.id) {
            Some(index) => targets[index] = target,
            None if targets.len() < MAX_PUSH_TARGETS => targets.push(target),
            None => return Err(Invalid(format!("a task has at most {MAX_PUSH_TARGETS} webhooks"))),
        }
        Ok(EventKind::PushTargetSet)
    }
}
