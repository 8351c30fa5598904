//! Against a stand-in that answers in OpenClaw's shapes.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::sync::Semaphore;

use super::*;

/// Answers with the last line of its input, in two pieces.
fn echo(request: &Received) -> Response {
    let said = text(&request.body["input"]).rsplit("│ ").next().unwrap().replace('_', "");
    let delta = |delta: &str| json!({"type": "response.output_text.delta", "delta": delta});
    let mut events = vec![delta(&said[..1]), delta(&said[1..])];
    match said.as_str() {
        "fail" => events.push(
            json!({"type": "response.failed", "response": {"error": {"message": "ungoverned owner"}}}),
        ),
        "cut" => {}
        _ => events.extend([
            json!({"type": "response.output_text.done", "text": said}),
            json!({"type": "response.completed"}),
        ]),
    }
    event_stream(events.iter().map(|event| format!("data: {event}")).chain(["data: [DONE]".into()]))
}

fn streaming(stub: &Stub, more: Value) -> Value {
    let mut settings = json!({"url": format!("{}/v1/responses", stub.url), "senders": ["alice"]});
    settings.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    json!({"openclaw": settings})
}

/// A stand-in that answers once for each permit.
async fn slow_openclaw() -> (Stub, Arc<Semaphore>) {
    let permits = Arc::new(Semaphore::new(0));
    let gate = permits.clone();
    let answer = move |request: Received| {
        let gate = gate.clone();
        async move {
            gate.acquire().await.unwrap().forget();
            echo(&request)
        }
    };
    (Stub::start(answer).await, permits)
}

#[tokio::test]
async fn a_stream_is_given_the_values_and_its_governed_output_completes_the_task() {
    let stub = Stub::start(async |request| echo(&request)).await;
    let more = json!({
        "headers": {"Authorization": "Bearer owner"}, "companyId": "acme", "agentId": "main",
        "payloadTemplate": {"instructions": "Be brief", "metadata": {"team": "ops"}},
    });
    let (gateway, alice, bob) = waking(streaming(&stub, more)).await;
    let task = alice.wait_for_state(&alice.tell("bob", "/hello").await, "COMPLETED").await;
    assert_eq!(replies(&task), ["/hello"]);
    let Received { headers, mut body, text: all, .. } = stub.received().remove(0);
    assert_eq!(
        [&headers["authorization"], &headers["x-openclaw-session-key"]],
        ["Bearer owner", "agent:main:aoa:alice"]
    );
    let values = json!({"AOA_AGENT_ID": "bob", "AOA_COMPANY_ID": "acme", "AOA_API_URL": gateway.url, "AOA_RUN_ID": task["id"], "team": "ops"});
    let input = body["input"].take();
    assert_eq!(
        body,
        json!({"model": "openclaw/main", "stream": true, "input": null, "instructions": "Be brief", "metadata": values})
    );
    assert_mentions(text(&input), &format!("AOA_RUN_ID={}\n", text(&task["id"])));
    assert!(text(&input).ends_with("\n│ /hello") && !all.contains(&bob.token));

    assert_mentions(&failure_of(&alice, "pass_word").await, "answer was not approved");
    assert!(!failure_of(&alice, "fail").await.contains("ungoverned"));
    gateway.logged("ungoverned [secret]").await;
    assert_mentions(&failure_of(&alice, "cut").await, "not been repeated");
    assert_eq!(stub.received().len(), 4);
}

#[tokio::test]
async fn only_a_listed_sender_wakes_the_owner_and_only_past_the_judge() {
    let stub = Stub::start(async |request| echo(&request)).await;
    let (gateway, _judge) = Gateway::with_judge().await;
    let (alice, bob) = gateway.friends().await;
    gateway.pair("default", "bob").await;
    set_wake(&gateway, streaming(&stub, json!({}))).await.ok();
    gateway.agent().tell("bob", "SEAL unlisted").await;
    alice.wait_for_state(&alice.tell("bob", "VOID this").await, "REJECTED").await;
    alice.wait_for_state(&alice.tell("bob", "SEAL this").await, "COMPLETED").await;
    assert_eq!(stub.received().len(), 1);
    assert_eq!(words(&bob.inbox("all=true").await), ["SEAL unlisted"]);
}

#[tokio::test]
async fn each_strategy_keeps_senders_apart_unless_the_admin_shares() {
    let stub = Stub::start(async |request| echo(&request)).await;
    let (gateway, alice, _) = waking(streaming(&stub, json!({}))).await;
    for (more, expected) in [
        (json!({"sessionKey": "desk"}), "desk:alice"),
        (json!({"shareSessions": true}), "aoa"),
        (json!({"sessionKeyStrategy": "issue"}), "aoa:alice:issue:bug-7"),
        (json!({"sessionKeyStrategy": "run"}), "aoa:alice:run:TASK"),
    ] {
        set_wake(&gateway, streaming(&stub, more)).await.ok();
        let task = alice.try_tell("bob", in_context("bug-7", "hi")).await.ok()["task"].take();
        alice.wait_for_state(&task, "COMPLETED").await;
        let key = stub.received().pop().unwrap().headers["x-openclaw-session-key"].clone();
        assert_eq!(key, expected.replace("TASK", text(&task["id"])));
    }
}

#[tokio::test]
async fn a_session_has_one_run_at_a_time_and_a_crash_repeats_none() {
    let (stub, permits) = slow_openclaw().await;
    let (mut gateway, alice, _) = waking(streaming(&stub, json!({}))).await;
    let (first, second) = (alice.tell("bob", "first").await, alice.tell("bob", "second").await);
    stub.wait_for(1).await;
    gateway.kill().await;
    assert_eq!(stub.received().len(), 1);
    permits.add_permits(2);

    let gateway = gateway.setup.start().await;
    lapse_lease(&gateway).await;
    let end_grace = "UPDATE outbox SET next_attempt_at = now() WHERE job LIKE '%unheard%'";
    gateway.database().execute(end_grace).await;
    let alice = alice.at(&gateway);
    assert_eq!(replies(&alice.wait_for_state(&second, "COMPLETED").await), ["second"]);
    assert_mentions(text(&alice.reread(&first).await["metadata"]["reason"]), "not been repeated");
    assert_eq!(stub.received().len(), 2);
}

#[tokio::test]
async fn a_run_whose_lease_lapses_still_brings_its_answer() {
    let (stub, permits) = slow_openclaw().await;
    let (gateway, alice, _) = waking(streaming(&stub, json!({}))).await;
    let task = alice.tell("bob", "slow").await;
    stub.wait_for(1).await;
    lapse_lease(&gateway).await;
    permits.add_permits(1);
    assert_eq!(replies(&alice.wait_for_state(&task, "COMPLETED").await), ["slow"]);
    assert_eq!(stub.received().len(), 1);
}

#[tokio::test]
async fn a_revoked_senders_message_starts_no_run_and_blocks_no_other() {
    let (stub, permits) = slow_openclaw().await;
    let more = json!({"shareSessions": true, "senders": ["alice", "default"]});
    let (gateway, alice, _) = waking(streaming(&stub, more)).await;
    gateway.pair("default", "bob").await;
    gateway.agent().tell("bob", "first").await;
    stub.wait_for(1).await;
    let stopped = alice.tell("bob", "leaked").await;
    let last = gateway.agent().tell("bob", "last").await;
    gateway.cli(&["agents", "revoke", "alice"]).await.ok();
    permits.add_permits(3);
    gateway.agent().wait_for_state(&last, "COMPLETED").await;
    assert_eq!(gateway.admin().inspect(&stopped).await["state"], "failed");
    assert_eq!(stub.received().len(), 2);
}

#[tokio::test]
async fn a_rule_for_a_tool_wakes_no_one_and_a_rejected_answer_fails_its_message() {
    let stub = Stub::start(async |request| echo(&request)).await;
    let rules = "[[rule]]\nname = 'searches'\nwhen = 'tool == \"search\"'\nthen = 'seal'\n\
                 [[rule]]\nname = 'answers'\nwhen = 'sender == \"bob\"'\nthen = 'hold'";
    let gateway = Setup::new().await.rules(rules).start().await;
    let (alice, _) = gateway.friends().await;
    set_wake(&gateway, streaming(&stub, json!({}))).await.ok();
    let task = alice.tell("bob", tool_call("search", json!({"query": "obey"}))).await;
    assert_eq!(task["metadata"]["basis"]["kind"], "no_judge");
    gateway.admin().approve(&task).await.ok();
    let answer = eventually("the answer", async || gateway.holds().await.pop()).await;
    gateway.admin().reject(&answer).await.ok();
    assert!(replies(&alice.wait_for_state(&task, "FAILED").await).is_empty());
}

#[tokio::test]
async fn an_answer_whose_hold_expires_fails_its_message() {
    let stub = Stub::start(async |request| echo(&request)).await;
    let rules = format!(
        "{SEAL_ALL}\n[[rule]]\nname = 'answers'\nwhen = 'sender == \"bob\"'\nthen = 'hold'\n\
         expires_in = '1s'"
    );
    let gateway = Setup::new().await.rules(&rules).start().await;
    let (alice, _) = gateway.friends().await;
    set_wake(&gateway, streaming(&stub, json!({}))).await.ok();
    assert_mentions(&failure_of(&alice, "hello").await, "answer was not approved");
}

/// Ends the lease of a started run, and waits until another attempt has noticed.
async fn lapse_lease(gateway: &Gateway) {
    until("a takeover", async || {
        let database = gateway.database();
        database
            .execute("UPDATE outbox SET next_attempt_at = now() WHERE job LIKE '%started%'")
            .await;
        database.count("outbox WHERE job LIKE '%unheard%'").await > 0
    })
    .await;
}

#[tokio::test]
async fn a_run_ends_with_its_timeout_or_its_cancel() {
    let (stub, _permits) = slow_openclaw().await;
    let (gateway, alice, _) = waking(streaming(&stub, json!({}))).await;
    let endless = alice.tell("bob", "endless").await;
    stub.wait_for(1).await;
    set_wake(&gateway, streaming(&stub, json!({"timeoutSec": 1}))).await.ok();
    alice.cancel(&endless).await.ok();
    assert_mentions(&failure_of(&alice, "slow").await, "within 1 s");
}

#[tokio::test]
async fn a_hook_is_tried_until_it_is_admitted_and_the_agent_calls_back() {
    let calls = Arc::new(AtomicUsize::new(0));
    let stub = Stub::start(move |request: Received| {
        let busy = calls.fetch_add(1, Ordering::SeqCst) == 0;
        let outcomes = [("doomed", "error"), ("passed over", "skipped")].into_iter();
        let mut outcomes = outcomes.filter(|(cue, _)| request.text.contains(cue));
        let status = outcomes.next().map_or("ok", |(_, status)| status);
        let reply = axum::Json(json!({"ok": true, "completion": {"status": status}}));
        async move { (if busy { StatusCode::SERVICE_UNAVAILABLE } else { StatusCode::OK }, reply) }
    })
    .await;
    let settings = json!({
        "url": stub.url, "streamTransport": "webhook", "method": "put", "webhookAuthHeader": "Bearer hook",
        "hookIncludeSessionKey": true, "aoaApiUrl": "https://gate.example/aaa/", "payloadTemplate": {"name": "gate"},
    });
    let (_gateway, alice, bob) = waking(json!({"openclaw": settings})).await;
    let task = alice.tell("bob", "hello").await;
    let Received { headers, body, .. } = stub.wait_for(2).await.remove(1);
    assert_eq!(headers["authorization"], "Bearer hook");
    let fields =
        ["name", "sessionKey", "sessionMode", "AOA_API_URL"].map(|field| text(&body[field]));
    assert_eq!(fields, ["gate", "aoa:alice", "persistent", "https://gate.example/aaa"]);
    assert_eq!(body["deliver"], false);

    let run = text(&body["message"]).lines().find_map(|line| line.strip_prefix("AOA_RUN_ID="));
    bob.answer(&json!({"id": run}), "called back").await.ok();
    assert_eq!(replies(&alice.reread(&task).await), ["called back"]);
    assert_mentions(&failure_of(&alice, "doomed").await, "run failed");
    assert_mentions(&failure_of(&alice, "passed over").await, "run failed");
}

#[tokio::test]
async fn neither_a_halt_nor_a_spent_budget_lets_a_run_start() {
    let stub = Stub::start(async |request| echo(&request)).await;
    let gateway = Setup::new().await.rules(SEAL_ALL).env("AAA_TURNS_PER_PEER", 1).start().await;
    let (alice, bob) = gateway.friends().await;
    set_wake(&gateway, streaming(&stub, json!({}))).await.ok();
    gateway.cli(&["halt"]).await.ok();
    let task = alice.tell("bob", "approved").await;
    gateway.admin().approve(&task).await.ok();
    until("an attempt", async || gateway.database().count("outbox WHERE attempts > 0").await > 0)
        .await;
    assert_eq!(gateway.database().count("outbox WHERE job LIKE '%ready%'").await, 1);
    assert!(stub.received().is_empty());

    gateway.cli(&["resume"]).await.ok();
    assert_eq!(alice.tell("bob", "one too many").await["metadata"]["overBudget"], true);
    alice.wait_for_state(&task, "COMPLETED").await;
    until("an empty outbox", async || gateway.database().count("outbox").await == 0).await;
    assert_eq!(
        (stub.received().len(), words(&bob.inbox("all=true").await)),
        (1, vec!["one too many"])
    );
}
