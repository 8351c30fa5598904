//! A task as a reviewer sees it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use crate::domain::{
    Approval, Basis, Digest, HoldRule, Name, Part, Phase, Quorum, State, Status, Task, TaskId,
    TaskKind, Verdict, Via,
};

#[skip_serializing_none]
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskView {
    pub id: TaskId,
    pub context_id: String,
    pub kind: TaskKind,
    pub sender: Name,
    pub recipient: Option<Name>,
    pub in_reply_to: Option<TaskId>,
    /// Of a message: whether the gateway calls its recipient with it.
    pub wakes: Option<bool>,
    /// Empty once retention has erased the content.
    pub parts: Vec<Part>,
    pub action_digest: Digest,
    pub created_at: Timestamp,
    pub state: Phase,
    pub verdict: Option<Verdict>,
    pub basis: Option<Basis>,
    pub reason: Option<String>,
    pub rule: Option<String>,
    /// Every rule that holds it, while it is held.
    #[serde(default)]
    pub hold_rules: Vec<HoldRule>,
    pub rules_digest: Option<Digest>,
    pub suggestion: Option<Vec<Part>>,
    pub expires_at: Option<Timestamp>,
    pub redeemed_by: Option<Name>,
    pub redeemed_at: Option<Timestamp>,
    pub quorums: Vec<Quorum>,
    pub approvals: Vec<Approval>,
    pub notes: Vec<NoteView>,
    pub timeline: Vec<StatusView>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct NoteView {
    pub at: Timestamp,
    pub parts: Vec<Part>,
}

#[skip_serializing_none]
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct StatusView {
    pub at: Timestamp,
    pub state: Phase,
    pub basis: Option<Basis>,
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub quorums: Vec<Quorum>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hold_rules: Vec<HoldRule>,
}

impl From<Task> for TaskView {
    fn from(task: Task) -> Self {
        let grounds = task.state().grounds();
        let hold = if let State::Held(hold) = task.state() { Some(hold) } else { None };
        Self {
            id: task.id,
            context_id: task.context_id(),
            kind: task.request.purpose.kind(),
            sender: task.sender().clone(),
            recipient: task.request.action.recipient.clone(),
            wakes: task.request.purpose.post().map(|post| post.via == Via::Wake),
            in_reply_to: task.request.purpose.in_reply_to(),
            parts: task.request.action.parts.clone(),
            action_digest: task.request.digest,
            created_at: task.created_at(),
            state: task.state().phase(),
            verdict: task.state().verdict(),
            basis: grounds.map(|grounds| grounds.basis.clone()),
            reason: grounds.and_then(|grounds| grounds.reason.clone()),
            rule: grounds.and_then(|grounds| grounds.rule.clone()),
            hold_rules: task.state().list_hold_rules(),
            rules_digest: grounds.and_then(|grounds| grounds.rules_digest),
            suggestion: grounds.and_then(|grounds| grounds.suggestion.clone()),
            expires_at: task.state().expires_at(),
            redeemed_by: task.progress.redemption.as_ref().map(|redemption| redemption.by.clone()),
            redeemed_at: task.progress.redemption.as_ref().map(|redemption| redemption.at),
            quorums: hold.map(|hold| hold.quorums.clone()).unwrap_or_default(),
            timeline: task.timeline().map(StatusView::from).collect(),
            approvals: task.progress.approvals,
            notes: (task.progress.notes.into_iter())
                .map(|note| NoteView { at: note.at, parts: note.message.parts })
                .collect(),
        }
    }
}

impl From<&Status> for StatusView {
    fn from(Status { at, state }: &Status) -> Self {
        Self {
            at: *at,
            quorums: if let State::Held(hold) = state { hold.quorums.clone() } else { Vec::new() },
            hold_rules: state.list_hold_rules(),
            state: state.phase(),
            basis: state.grounds().map(|grounds| grounds.basis.clone()),
            reason: state.grounds().and_then(|grounds| grounds.reason.clone()),
        }
    }
}
