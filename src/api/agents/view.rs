//! A message as one of its two agents sees it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use crate::domain::{Basis, Name, Part, Phase, Task, TaskId, framed};
use crate::service::Mail;

#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct MessageView {
    pub id: TaskId,
    pub from: Name,
    pub to: Name,
    pub context_id: String,
    pub at: Timestamp,
    pub in_reply_to: Option<TaskId>,
    pub state: Phase,
    /// Exactly what was governed. Give a model `text` instead.
    pub parts: Vec<Part>,
    /// Of a received message: its parts, framed as another party's words.
    pub text: Option<String>,
    /// In the inbox: whether a reviewer paired the two agents.
    pub paired: Option<bool>,
    /// True if it woke no one.
    pub over_budget: Option<bool>,
    /// Of the caller's own message: why it stands as it does.
    pub basis: Option<Basis>,
    pub reason: Option<String>,
}

impl MessageView {
    pub fn of(task: &Task, reader: &Name) -> Self {
        let (action, is_own) = (&task.request.action, task.sender() == reader);
        let grounds = task.state().grounds().filter(|_| is_own);
        Self {
            id: task.id,
            from: action.sender.clone(),
            to: task.addressee().unwrap_or(reader).clone(),
            context_id: task.context_id(),
            at: task.created_at(),
            in_reply_to: task.request.purpose.in_reply_to(),
            state: task.state().phase(),
            parts: action.parts.clone(),
            text: (!is_own).then(|| framed(&action.sender, &action.parts)),
            paired: None,
            over_budget: task.is_over_budget().then_some(true),
            basis: grounds.map(|grounds| grounds.basis.clone()),
            reason: grounds.and_then(|grounds| grounds.reason.clone()),
        }
    }

    pub fn of_mail(mail: &Mail, reader: &Name) -> Self {
        Self { paired: Some(mail.paired), ..Self::of(&mail.task, reader) }
    }
}
