//! The `mcp` judge, against a stand-in of arifOS's shape. The real one, which never says SEAL,
//! is in `tests/interop`.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use axum::response::IntoResponse;
use futures_util::future::join_all;

use crate::support::*;

/// Knows one session, named for the number given back. Its candidates are the verdict to give.
async fn start() -> (Gateway, Stub, Arc<AtomicU32>) {
    let epoch = Arc::new(AtomicU32::new(1));
    let current = epoch.clone();
    let judge =
        Stub::start(move |call| std::future::ready(answer(&call, current.load(Ordering::SeqCst))))
            .await;
    (
        Setup::new()
            .await
            .env("ARIFOS_JUDGE_URL", &judge.url)
            .env("RUST_LOG", "trace")
            .start()
            .await,
        judge,
        epoch,
    )
}

fn answer(call: &Received, epoch: u32) -> axum::response::Response {
    if call.path != "/mcp" || call.headers["mcp-protocol-version"] != "2025-11-25" {
        return StatusCode::BAD_REQUEST.into_response();
    }
    let (token, arguments) = (format!("session-token-{epoch}"), &call.body["params"]["arguments"]);
    let candidate = &arguments["candidate"];
    let content = if call.body["params"]["name"] == "arif_init" {
        json!({"effective_verdict": "SEAL", "session_id": format!("SEAL-{epoch}"), "session_token": token})
    } else if arguments["session_token"] != token {
        json!({"effective_verdict": "HOLD", "reasons": ["L11 AUTH: SCT invalid"]})
    } else if candidate == "amnesia" {
        json!({"effective_verdict": "HOLD", "meta": {"failure_type": "ARIF_SESSION_NOT_FOUND"}})
    } else {
        json!({
            "effective_verdict": match text(candidate) { "error" => json!("SEAL"), "missing" => json!(null), word => json!(word) },
            "verdict": "SEAL", "status": "completed", "session_token": token,
            "meta": {"judge_postcondition": {"verdict": "SEAL"}, "kernel_intercept": {"decision": "ALLOW"}},
            "reasons": ["first reason", format!("seen {token}")],
            "constitutional_check": {"failed_floors": ["F1"]},
        })
    };
    let result = json!({"structuredContent": content, "isError": candidate == "error"});
    axum::Json(json!({"jsonrpc": "2.0", "id": call.body["id"], "result": result})).into_response()
}

fn sessions_made(judge: &Stub) -> usize {
    judge.received().iter().filter(|call| call.body["params"]["name"] == "arif_init").count()
}

#[tokio::test]
async fn only_the_effective_verdict_decides() {
    let (gateway, _judge, _) = start().await;
    for (word, verdict, basis) in [
        ("SEAL", "SEAL", "judge"),
        ("VOID", "VOID", "judge"),
        ("HOLD", "HOLD_888", "judge"),
        ("OBSERVE_ONLY", "HOLD_888", "judge"),
        ("PARTIAL", "HOLD_888", "judge"),
        ("missing", "HOLD_888", "judge_unavailable"),
        ("error", "HOLD_888", "judge_unavailable"),
        ("amnesia", "HOLD_888", "judge_unavailable"),
    ] {
        let metadata = gateway.agent().ask(word).await["metadata"].take();
        assert_eq!(
            (text(&metadata["verdict"]), text(&metadata["basis"]["kind"])),
            (verdict, basis),
            "{word}"
        );
    }
}

#[tokio::test]
async fn reasons_and_floors_are_kept_but_never_the_session_token() {
    let (gateway, _judge, _) = start().await;
    let seen = gateway.admin().inspect(&gateway.agent().ask("HOLD").await).await;
    assert_eq!(seen["reason"], "first reason\nseen [secret]");
    assert_eq!(seen["basis"], json!({"kind": "judge", "answer": "HOLD", "failedFloors": ["F1"]}));
    let kept = gateway.database().dump().await + &gateway.log();
    assert!(
        ["session-token", AGENT_TOKEN, ADMIN_TOKEN].iter().all(|secret| !kept.contains(secret))
    );
}

#[tokio::test]
async fn one_session_serves_all_calls_and_is_renewed_once_when_lost() {
    let (gateway, judge, epoch) = start().await;
    let agent = gateway.agent();
    for sessions in [1, 2] {
        assert_eq!(join_all((0..12).map(|_| agent.verdict_on("SEAL"))).await, ["SEAL"; 12]);
        assert_eq!(sessions_made(&judge), sessions);
        epoch.fetch_add(1, Ordering::SeqCst);
    }
}

#[tokio::test]
async fn a_candidate_is_redacted_and_says_so() {
    let (gateway, judge, _) = start().await;
    gateway.agent().ask("PGPASSWORD=dummy psql").await;
    assert_eq!(
        judge.received()[1].body["params"]["arguments"]["candidate"],
        "PGPASSWORD=[redacted] psql\n[The gateway redacted secrets from this text.]"
    );
}
