//! The ways in which an approval could reach too far, last too long or undo a refusal.

mod coverage;
mod refusals;
mod replicas;
mod revocation;
mod validity;

use crate::support::*;

/// A rule whose reason is derived from its name. `extra` holds further keys.
fn format_rule(name: &str, when: &str, then: &str, extra: &str) -> String {
    format!(
        "[[rule]]\nname = '{name}'\nwhen = '{when}'\nthen = '{then}'\nreason = 'Why {name}.'\n{extra}\n"
    )
}

/// A task's verdict and the kind of its basis, such as `SEAL rule`.
#[track_caller]
fn summarize(task: &Value) -> String {
    format!("{} {}", text(&task["metadata"]["verdict"]), text(&task["metadata"]["basis"]["kind"]))
}

async fn send_request(agent: &Caller, request: &Value) -> Value {
    agent.post("/a2a/rest/message:send", request).await.ok()["task"].take()
}

async fn send_joining(agent: &Caller, content: impl Into<Value>) -> Value {
    send_request(agent, &json!({"message": message(content), "metadata": {"join": true}})).await
}

async fn approve_standing(reviewer: &Caller, task: &Value, scope: &str) -> Reply {
    reviewer.decide(task, "approve", json!({"standing": {"scope": scope, "expiresIn": "1h"}})).await
}

async fn redeem_task(agent: &Caller, task: &Value) -> Reply {
    let receipt = agent.get(&format!("/receipts/{}", text(&task["id"]))).await.ok();
    let body = json!({"receipt": receipt["receipt"], "parts": task["history"][0]["parts"]});
    Reply::to(agent.posting("/receipts/redeem", body).header("Idempotency-Key", "key")).await
}

async fn get_rules_status(gateway: &Gateway) -> Value {
    gateway.admin().get("/operator/rules").await.ok()
}

async fn replace_rules(gateway: &Gateway, rules: &str) {
    gateway.setup.write("rules.toml", rules);
    until("the new rules", async || get_rules_status(gateway).await["source"] == rules).await;
}
