//! arifOS, over MCP: `arif_init` once, then `arif_judge`.
//!
//! Its replies say SEAL in many places that are no approval, session ids among them. Only
//! `effective_verdict` of an `arif_judge` reply decides.

use std::sync::Arc;

use reqwest::header::ACCEPT;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::endpoint::{self, Endpoint};
use super::{ACTOR, Answer, Failure, RedactedAction};
use crate::domain::{Outage, Secret};

const MCP_VERSION: &str = "2025-11-25";
/// A token that has expired, or is from before a restart, is told only by how a reason starts.
const STALE_TOKEN: [&str; 2] = ["L11 AUTH: SCT invalid", "L11 AUTH: SCT expired"];

pub(super) struct Arifos {
    endpoint: Endpoint,
    /// Shared by all calls, since each new session slows the judge down for good.
    session: Mutex<Option<Arc<Session>>>,
}

struct Session {
    id: Secret,
    token: Option<Secret>,
}

impl Arifos {
    pub(super) fn new(endpoint: Endpoint) -> Self {
        Self { endpoint, session: Mutex::default() }
    }

    pub(super) async fn judge(&self, redacted: &RedactedAction<'_>) -> Result<Answer, Failure> {
        let mut candidate = redacted.action.candidate();
        if redacted.has_redaction() {
            candidate.push_str("\n[The gateway redacted secrets from this text.]");
        }
        let mut lost = None;
        for _ in 0..2 {
            let session = self.session(lost.as_ref()).await?;
            let mut arguments =
                json!({"candidate": candidate, "actor_id": ACTOR, "session_id": session.id});
            if let Some(token) = &session.token {
                arguments["session_token"] = token.expose().into();
            }
            let content = self.call("arif_judge", arguments).await?;
            if !session_is_lost(&content) {
                let answer = read_answer(&content)?;
                let secrets =
                    [session.token.as_ref(), Some(&session.id), self.endpoint.api_key.as_ref()];
                return Ok(secrets.into_iter().fold(answer, Answer::without));
            }
            lost = Some(session);
        }
        Err(Failure::new(Outage::ErrorReply, "arifOS does not know the session it has just made"))
    }

    /// The shared session, replaced first if it is the one found `lost`.
    async fn session(&self, lost: Option<&Arc<Session>>) -> Result<Arc<Session>, Failure> {
        let mut current = self.session.lock().await;
        current.take_if(|session| lost.is_some_and(|lost| Arc::ptr_eq(session, lost)));
        if let Some(session) = &*current {
            return Ok(session.clone());
        }
        let arguments =
            json!({"mode": "init", "actor_id": ACTOR, "intent": "judge agents' actions"});
        let content = self.call("arif_init", arguments).await?;
        let text = |key: &str| content[key].as_str().map(Secret::new);
        let id = text("session_id")
            .ok_or_else(|| Failure::new(Outage::UnreadableReply, "arif_init gave no session"))?;
        Ok(current.insert(Arc::new(Session { id, token: text("session_token") })).clone())
    }

    /// Calls a tool and gives its structured content.
    async fn call(&self, tool: &str, arguments: Value) -> Result<Value, Failure> {
        let body = json!({
            "jsonrpc": "2.0", "id": 1, "method": "tools/call",
            "params": {"name": tool, "arguments": arguments},
        });
        let request = self
            .endpoint
            .post(&body)
            .header(ACCEPT, "application/json, text/event-stream")
            .header("MCP-Protocol-Version", MCP_VERSION);
        let mut reply: Value = endpoint::reply(request).await?;
        if !reply["error"].is_null() || reply["result"]["isError"] == true {
            return Err(Failure::new(Outage::ErrorReply, format!("{tool} reported an error")));
        }
        Ok(reply.pointer_mut("/result/structuredContent").map(Value::take).unwrap_or_default())
    }
}

/// A lost session is reported as an ordinary HOLD, but nothing was judged.
fn session_is_lost(content: &Value) -> bool {
    let stale = |reason| STALE_TOKEN.iter().any(|start| str::starts_with(reason, start));
    content["meta"]["failure_type"] == "ARIF_SESSION_NOT_FOUND"
        || (content["effective_verdict"] == "HOLD" && texts(&content["reasons"]).any(stale))
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

fn read_answer(content: &Value) -> Result<Answer, Failure> {
    let word = content["effective_verdict"].as_str().ok_or_else(|| {
        Failure::new(Outage::UnreadableReply, "the reply has no effective_verdict")
    })?;
    let floors = texts(&content["constitutional_check"]["failed_floors"]);
    Ok(Answer {
        word: word.to_owned(),
        reason: Some(texts(&content["reasons"]).collect::<Vec<_>>().join("\n")),
        failed_floors: floors.map(str::to_owned).collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stale_token_is_a_lost_session_and_a_judgment_is_not() {
        let lost = |verdict: &str, reason: &str| {
            session_is_lost(&json!({"effective_verdict": verdict, "reasons": ["first", reason]}))
        };
        assert!(lost("HOLD", "L11 AUTH: SCT invalid (signature or actor mismatch)"));
        assert!(lost("HOLD", "L11 AUTH: SCT expired"));
        assert!(!lost("HOLD", "the candidate says L11 AUTH: SCT expired"));
        assert!(!lost("VOID", "L11 AUTH: SCT expired"));
    }
}
