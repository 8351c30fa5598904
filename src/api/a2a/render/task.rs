//! A task, its status and its messages.

use jiff::Timestamp;
use serde::{Serialize, Serializer};
use serde_with::skip_serializing_none;

use super::super::Dialect;
use super::part::WirePart;
use crate::domain::{
    Basis, Digest, Envelope, Json, Name, Part, Phase, Reply, Task, TaskId, Verdict,
};

pub const OVER_BUDGET: &str =
    "Over the budget of turns for this hour: the message can be read, but has woken no one.";

/// Clients find the verdict by substring, so this is fixed wording with at most one verdict
/// word, and never anybody's prose.
fn status_text(task: &Task) -> Option<&'static str> {
    match task.state().phase() {
        Phase::Unpaired => Some(
            "[888_JUDGE] HOLD_888 — a person must approve the pairing before this message is \
             delivered. Poll, subscribe or set a webhook to learn the outcome.",
        ),
        Phase::Sent if task.is_over_budget() => Some(OVER_BUDGET),
        Phase::Sent => Some("On its way, and waiting for an answer."),
        // Some clients take a completed task's status message for its answer.
        Phase::Completed => None,
        Phase::Failed => Some("The message was not answered."),
        Phase::Submitted => None,
        Phase::Held => Some(
            "[888_JUDGE] HOLD_888 — human review required before execution. No credentials are \
             needed: poll, subscribe or set a webhook to learn the decision.",
        ),
        Phase::Sealed => Some("[888_JUDGE] SEAL — approved. Proceed with exactly this action."),
        Phase::Voided => Some("[888_JUDGE] VOID — refused. Do not proceed."),
        Phase::Canceled => Some("Canceled. Do not proceed."),
    }
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WireTask<'a> {
    kind: Option<&'static str>,
    id: TaskId,
    context_id: String,
    status: WireStatus<'a>,
    /// A message's replies. A verdict has none, but some callers want to see the list.
    pub artifacts: Option<Vec<WireArtifact<'a>>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    history: Vec<WireMessage<'a>>,
    metadata: Metadata<'a>,
}

impl<'a> WireTask<'a> {
    /// The history is the sender's messages: the request, then its notes.
    pub fn new(task: &'a Task, dialect: Dialect, history_length: Option<usize>) -> Self {
        let notes =
            task.progress.notes.iter().map(|note| (&note.message.envelope, &note.message.parts));
        let messages =
            [(&task.request.envelope, &task.request.action.parts)].into_iter().chain(notes);
        let left_out =
            history_length.map_or(0, |kept| (1 + task.progress.notes.len()).saturating_sub(kept));
        let history = messages
            .skip(left_out)
            .filter(|_| !task.is_erased())
            .map(|(envelope, parts)| WireMessage::sent(task, envelope, parts, dialect));
        let replies = task.progress.replies.iter();
        let artifacts: Vec<_> = replies.map(|reply| WireArtifact::new(reply, dialect)).collect();
        Self {
            kind: dialect.before_v1("task"),
            id: task.id,
            context_id: task.context_id(),
            status: WireStatus::new(task, dialect),
            artifacts: Some(artifacts).filter(|all| !all.is_empty() || dialect == Dialect::Aaa),
            history: history.collect(),
            metadata: Metadata::new(task),
        }
    }
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct WireUpdate<'a> {
    kind: Option<&'static str>,
    task_id: TaskId,
    context_id: String,
    status: WireStatus<'a>,
    r#final: Option<bool>,
    metadata: Metadata<'a>,
}

impl<'a> WireUpdate<'a> {
    pub(super) fn new(task: &'a Task, dialect: Dialect) -> Self {
        Self {
            kind: dialect.before_v1("status-update"),
            task_id: task.id,
            context_id: task.context_id(),
            status: WireStatus::new(task, dialect),
            r#final: dialect.before_v1(task.state().has_ended()),
            metadata: Metadata::new(task),
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WireArtifact<'a> {
    artifact_id: TaskId,
    name: &'static str,
    parts: Vec<WirePart<'a>>,
}

impl<'a> WireArtifact<'a> {
    fn new(reply: &'a Reply, dialect: Dialect) -> Self {
        Self { artifact_id: reply.id, name: "reply", parts: WirePart::all(&reply.parts, dialect) }
    }
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct WireArtifactUpdate<'a> {
    kind: Option<&'static str>,
    task_id: TaskId,
    context_id: String,
    artifact: WireArtifact<'a>,
    last_chunk: bool,
}

impl<'a> WireArtifactUpdate<'a> {
    pub(super) fn new(task: &Task, reply: &'a Reply, dialect: Dialect) -> Self {
        Self {
            kind: dialect.before_v1("artifact-update"),
            task_id: task.id,
            context_id: task.context_id(),
            artifact: WireArtifact::new(reply, dialect),
            last_chunk: true,
        }
    }
}

#[skip_serializing_none]
#[derive(Serialize)]
struct WireStatus<'a> {
    state: &'static str,
    message: Option<WireMessage<'a>>,
    #[serde(serialize_with = "in_milliseconds")]
    timestamp: Timestamp,
}

impl WireStatus<'_> {
    fn new(task: &Task, dialect: Dialect) -> Self {
        let phase = task.state().phase();
        let message = status_text(task).map(|text| WireMessage {
            kind: dialect.before_v1("message"),
            message_id: format!("{}-status-{}", task.id, task.step()),
            context_id: task.context_id(),
            task_id: EchoedId::Own(task.id),
            role: dialect.before_v1("agent").unwrap_or("ROLE_AGENT"),
            parts: vec![WirePart::Text { kind: dialect.before_v1("text"), text }],
            metadata: None,
            extensions: &[],
            reference_task_ids: &[],
        });
        Self { state: dialect.state(phase), message, timestamp: task.progress.status.at }
    }
}

fn in_milliseconds<S: Serializer>(time: &Timestamp, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{time:.3}"))
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct WireMessage<'a> {
    kind: Option<&'static str>,
    message_id: String,
    context_id: String,
    task_id: EchoedId<'a>,
    role: &'static str,
    parts: Vec<WirePart<'a>>,
    metadata: Option<&'a Json>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    extensions: &'a [String],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    reference_task_ids: &'a [String],
}

#[derive(Serialize)]
#[serde(untagged)]
enum EchoedId<'a> {
    Own(TaskId),
    Callers(&'a str),
}

impl<'a> WireMessage<'a> {
    fn sent(task: &Task, envelope: &'a Envelope, parts: &'a [Part], dialect: Dialect) -> Self {
        let echoed_task_id = envelope.task_id.as_deref().filter(|_| dialect == Dialect::Aaa);
        Self {
            kind: dialect.before_v1("message"),
            message_id: envelope
                .message_id
                .clone()
                .unwrap_or_else(|| format!("{}-request", task.id)),
            context_id: task.context_id(),
            task_id: echoed_task_id.map_or(EchoedId::Own(task.id), EchoedId::Callers),
            role: dialect.before_v1("user").unwrap_or("ROLE_USER"),
            parts: WirePart::all(parts, dialect),
            metadata: envelope.metadata.as_ref(),
            extensions: &envelope.extensions,
            reference_task_ids: &envelope.reference_task_ids,
        }
    }
}

/// The verdict extension.
#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Metadata<'a> {
    verdict: Option<Verdict>,
    basis: Option<&'a Basis>,
    reason: Option<&'a str>,
    action_digest: Digest,
    rule: Option<&'a str>,
    rules_digest: Option<Digest>,
    expires_at: Option<Timestamp>,
    redeemed_at: Option<Timestamp>,
    recipient: Option<&'a Name>,
    in_reply_to: Option<TaskId>,
    over_budget: Option<bool>,
    /// In the 1.0 shape always: every dialect reads it, and it alone keeps all that is digested.
    suggestion: Option<&'a [Part]>,
}

impl<'a> Metadata<'a> {
    fn new(task: &'a Task) -> Self {
        let grounds = task.state().grounds();
        Self {
            verdict: task.state().verdict(),
            basis: grounds.map(|grounds| &grounds.basis),
            reason: grounds.and_then(|grounds| grounds.reason.as_deref()),
            action_digest: task.request.digest,
            rule: grounds.and_then(|grounds| grounds.rule.as_deref()),
            rules_digest: grounds.and_then(|grounds| grounds.rules_digest),
            expires_at: task.state().expires_at(),
            recipient: task.request.action.recipient.as_ref(),
            in_reply_to: task.request.purpose.in_reply_to(),
            over_budget: task.is_over_budget().then_some(true),
            redeemed_at: task.progress.redemption.as_ref().map(|redemption| redemption.at),
            suggestion: grounds.and_then(|grounds| grounds.suggestion.as_deref()),
        }
    }
}
