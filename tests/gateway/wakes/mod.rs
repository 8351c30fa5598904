mod admin;
mod openclaw;
mod relay;

use axum::http::Method;
use axum::response::{IntoResponse, Response};

use crate::support::*;

async fn set_wake(gateway: &Gateway, wake: Value) -> Reply {
    Reply::to(gateway.admin().request(Method::PUT, "/operator/agents/bob/wake").json(&wake)).await
}

/// A gateway whose rules let `alice` wake `bob`, who is called as `wake` says.
async fn waking(wake: Value) -> (Gateway, Caller, Caller) {
    let rules = format!(
        "{SEAL_ALL}\n[[rule]]\nname = 'leak'\nwhen = 'text.contains(\"password\")'\nthen = 'void'"
    );
    let gateway = Setup::new().await.rules(&rules).start().await;
    let (alice, bob) = gateway.friends().await;
    set_wake(&gateway, wake).await.ok();
    (gateway, alice, bob)
}

fn event_stream(lines: impl IntoIterator<Item = String>) -> Response {
    let body: String = lines.into_iter().map(|line| format!("{line}\r\n\r\n")).collect();
    ([("content-type", "text/event-stream; charset=utf-8")], body).into_response()
}

fn in_context(context: &str, words: &str) -> Value {
    let mut message = message(words);
    message["contextId"] = context.into();
    message
}

async fn failure_of(sender: &Caller, words: &str) -> String {
    let failed = sender.wait_for_state(&sender.tell("bob", words).await, "FAILED").await;
    text(&failed["metadata"]["reason"]).to_owned()
}
