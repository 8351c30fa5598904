//! A task as one row of a list.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};

use super::action::{Layout, PartView};
use super::markup::{Marked, When, capitalized};
use crate::domain::text::shortened;
use crate::domain::{
    Action, Basis, Digest, HoldRule, Name, Phase, Quorum, Refusal, State, Task, TaskId,
};

const ROW_BYTES: usize = 320;
const ROW_PARTS: usize = 3;
const REMARK_CHARS: usize = 200;
const SOON: SignedDuration = SignedDuration::from_hours(1);

pub(super) struct Row {
    pub id: TaskId,
    pub sender: Name,
    pub recipient: Option<Name>,
    pub created: When,
    pub expires: Option<When>,
    /// Empty once the content has been erased.
    pub parts: Vec<PartView>,
    /// Whether `parts` is the whole action, and not an excerpt.
    pub whole: bool,
    /// The start of what the judge had to say.
    pub remark: Option<Marked>,
    /// Whether the same action was refused in the 24 hours before.
    pub was_refused: bool,
    pub notes: usize,
    pub quorums: Vec<QuorumView>,
    pub outcome: Outcome,
    pub say: Say,
}

/// Where a task stands, in a few words.
pub(super) struct Outcome {
    pub phase: Phase,
    pub label: Marked,
}

pub(super) struct QuorumView {
    pub rule: Marked,
    pub given: usize,
    pub needed: usize,
    pub from: String,
}

pub(super) struct RuleView {
    pub name: Marked,
    pub reason: Option<Marked>,
}

/// What the reviewer who is looking may do about a task.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Say {
    Decide,
    /// They have approved, and others have yet to.
    RejectOnly,
    /// The rules name other reviewers.
    LeftToOthers,
    NotOpen,
}

/// Holds from one agent, for one tool or recipient, on one basis and under the same rules.
pub(super) struct Group {
    pub key: Digest,
    pub sender: Name,
    pub recipient: Option<Name>,
    pub basis: Marked,
    pub rules: Vec<RuleView>,
    pub rows: Vec<Row>,
}

/// Whether a row shows all of this action. Only then may it be approved from a list.
pub(super) fn fits_a_row(action: &Action) -> bool {
    (1..=ROW_PARTS).contains(&action.parts.len())
        && action.is_readable()
        && action.size() <= ROW_BYTES
}

impl Row {
    pub fn new(task: &Task, reviewer: &Name) -> Self {
        let action = &task.request.action;
        let whole = fits_a_row(action);
        let parts = if whole {
            PartView::all(&action.parts, Layout::Inline)
        } else {
            action.parts.iter().take(1).map(PartView::excerpt).collect()
        };
        let judged = task.state().grounds().filter(|by| matches!(by.basis, Basis::Judge { .. }));
        let remark = judged.and_then(|grounds| grounds.reason.as_deref());
        let hold = if let State::Held(hold) = task.state() { Some(hold) } else { None };
        let quorums = hold.iter().flat_map(|hold| &hold.quorums);
        Self {
            id: task.id,
            sender: task.sender().clone(),
            recipient: task.addressee().cloned(),
            created: When(task.created_at()),
            expires: hold.map(|hold| When(hold.expires_at)),
            parts,
            whole,
            remark: remark.map(|text| Marked::line(shortened(text, REMARK_CHARS))),
            was_refused: hold.is_some_and(|hold| hold.grounds.earlier_refusal.is_some()),
            notes: task.progress.notes.len(),
            quorums: quorums.map(|quorum| QuorumView::new(quorum, task)).collect(),
            outcome: Outcome::of(task.state()),
            say: Say::of(reviewer, task),
        }
    }

    pub fn expires_soon(&self) -> bool {
        self.expires.is_some_and(|When(at)| at.duration_since(Timestamp::now()) < SOON)
    }
}

impl Outcome {
    pub fn of(state: &State) -> Self {
        let phase = state.phase();
        let label = match (phase, state.grounds().map(|grounds| &grounds.basis)) {
            (Phase::Completed, Some(Basis::Paired)) => "completed".to_owned(),
            (Phase::Failed, Some(Basis::Expired)) => "not answered in time".to_owned(),
            (Phase::Sealed | Phase::Sent, Some(Basis::Reviewers { reviewers })) => {
                format!("approved by {}", Name::list(reviewers))
            }
            (Phase::Voided, Some(Basis::Reviewers { reviewers })) => {
                format!("rejected by {}", Name::list(reviewers))
            }
            (_, Some(Basis::Expired)) => "expired".to_owned(),
            (_, Some(basis)) => format!("{}: {basis}", phase.as_str()),
            (_, None) => phase.as_str().to_owned(),
        };
        Self { phase, label: capitalized(label) }
    }
}

impl QuorumView {
    fn new(quorum: &Quorum, task: &Task) -> Self {
        let approvals = task.progress.approvals.iter();
        Self {
            rule: Marked::line(&quorum.rule),
            given: quorum.counted(approvals.map(|approval| &approval.reviewer)),
            needed: quorum.approvals,
            from: quorum.reviewers.as_ref().map_or("any reviewers".to_owned(), Name::list),
        }
    }
}

impl RuleView {
    pub fn new(HoldRule { name, reason }: &HoldRule, max_reason_chars: usize) -> Self {
        let reason =
            reason.as_ref().map(|reason| Marked::block(shortened(reason, max_reason_chars)));
        Self { name: Marked::line(name), reason }
    }
}

impl Say {
    fn of(reviewer: &Name, task: &Task) -> Self {
        match task.hold_before(reviewer) {
            Ok(_) if task.progress.approvals.iter().any(|given| given.reviewer == *reviewer) => {
                Self::RejectOnly
            }
            Ok(_) => Self::Decide,
            Err(Refusal::NotAllowed(_)) => Self::LeftToOthers,
            Err(_) => Self::NotOpen,
        }
    }

    pub fn approves(&self) -> bool {
        *self == Self::Decide
    }

    pub fn rejects(&self) -> bool {
        matches!(self, Self::Decide | Self::RejectOnly)
    }
}

impl Group {
    /// Each group stands where its first task stood.
    pub fn all(tasks: &[Task], reviewer: &Name) -> Vec<Self> {
        let (mut groups, mut places) = (Vec::new(), HashMap::new());
        for task in tasks {
            let (sender, tool) = (task.sender(), task.request.action.sole_tool());
            let basis = task.state().grounds().map(|grounds| grounds.basis.to_string());
            let recipient = task.addressee().cloned();
            let rules = task.state().list_rules_beyond_basis();
            let key = Digest::of(format!("{sender} {recipient:?} {tool:?} {basis:?} {rules:?}"));
            let place = *places.entry(key).or_insert_with(|| {
                let basis = capitalized(basis.unwrap_or_default());
                groups.push(Self {
                    key,
                    sender: sender.clone(),
                    recipient,
                    basis,
                    rules: rules.iter().map(|rule| RuleView::new(rule, REMARK_CHARS)).collect(),
                    rows: Vec::new(),
                });
                groups.len() - 1
            });
            groups[place].rows.push(Row::new(task, reviewer));
        }
        groups
    }
}
