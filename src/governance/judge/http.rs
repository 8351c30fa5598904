//! The plain protocol: `POST /judge` with `{candidate, …}`, answered by `{verdict, reason?}`.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::endpoint::{self, Endpoint};
use super::{ACTOR, Answer, Failure, RedactedAction};
use crate::domain::{Digest, Name, Part, TaskId};

#[derive(Serialize)]
struct Question<'a> {
    candidate: String,
    parts: &'a [Part],
    sender: &'a Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    recipient: Option<&'a Name>,
    task_id: TaskId,
    action_digest: Digest,
    actor_id: &'static str,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    redacted: bool,
}

#[derive(Deserialize)]
struct Reply {
    verdict: String,
    /// Any type, so that an odd reason cannot turn a VOID into a hold.
    #[serde(default)]
    reason: Value,
}

pub(super) async fn judge(
    endpoint: &Endpoint,
    id: TaskId,
    redacted: &RedactedAction<'_>,
) -> Result<Answer, Failure> {
    let question = Question {
        candidate: redacted.action.transcript(),
        parts: &redacted.action.parts,
        sender: &redacted.action.sender,
        recipient: redacted.action.recipient.as_ref(),
        task_id: id,
        action_digest: redacted.digest,
        actor_id: ACTOR,
        redacted: redacted.has_redaction(),
    };
    let reply: Reply = endpoint::reply(endpoint.post(&question)).await?;
    let reason = reply.reason.as_str().map(str::to_owned);
    let answer = Answer { word: reply.verdict, reason, failed_floors: Vec::new() };
    Ok(answer.without(endpoint.api_key.as_ref()))
}
