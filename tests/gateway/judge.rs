//! The `http` judge, and what both protocols share: the queue, the deadline and the breaker.

use axum::response::{IntoResponse, Redirect};
use futures_util::future::join_all;

use crate::support::*;

fn cause(task: &Value) -> &Value {
    assert_eq!(
        (&task["metadata"]["verdict"], &task["metadata"]["basis"]["kind"]),
        (&json!("HOLD_888"), &json!("judge_unavailable"))
    );
    &task["metadata"]["basis"]["cause"]
}

#[tokio::test]
async fn the_judge_is_sent_the_action_with_escapes_undone_and_its_key() {
    let judge = Judge::start().await;
    let setup = Setup::new()
        .await
        .judge(&judge)
        .env("ARIFOS_JUDGE_URL", format!("{}/base/", judge.stub.url));
    let gateway = setup.env("ARIFOS_API_KEY", "judge-key").start().await;
    let body = r#"{"message":{"messageId":"m","role":1,"parts":[{"data":{"run":"\u0072m","n":18446744073709551617}}]}}"#;
    let task = gateway.agent().post("/a2a/rest/message:send", body).await.ok()["task"].take();
    let call = &judge.stub.received()[0];
    assert_eq!(
        (call.path.as_str(), call.headers["authorization"].to_str().unwrap()),
        ("/base/judge", "Bearer judge-key")
    );
    assert_eq!(call.body["candidate"], r#"{"run":"rm","n":18446744073709551617}"#);
    assert_mentions(&call.text, r#""parts":[{"data":{"run":"rm","n":18446744073709551617}}]"#);
    assert_eq!((&call.body["task_id"], &call.body["sender"]), (&task["id"], &json!("default")));
}

#[tokio::test]
async fn every_failure_is_a_hold_that_names_its_cause() {
    let judge = Stub::start(async |call: Received| {
        match call.body["candidate"].as_str().unwrap_or_default() {
            _ if call.path == "/elsewhere" => r#"{"verdict":"SEAL"}"#.into_response(),
            "status" => {
                (StatusCode::INTERNAL_SERVER_ERROR, r#"{"verdict":"SEAL"}"#).into_response()
            }
            "redirect" => Redirect::temporary("/elsewhere").into_response(),
            "huge" => format!(r#"{{"verdict":"SEAL","reason":"{}"}}"#, "x".repeat(5 << 20))
                .into_response(),
            reply => reply.to_owned().into_response(),
        }
    })
    .await;
    let gateway = Setup::new()
        .await
        .env("ARIFOS_JUDGE_URL", &judge.url)
        .env("ARIFOS_JUDGE_PROTOCOL", "HTTP")
        .start()
        .await;
    for (script, expected) in [
        ("status", "error_reply"),
        ("redirect", "error_reply"),
        ("huge", "oversized_reply"),
        ("SEAL", "unreadable_reply"),
        (r#""SEAL""#, "unreadable_reply"),
        (r#"["SEAL"]"#, "unreadable_reply"),
        (r#"{"verdict":["SEAL"]}"#, "unreadable_reply"),
        (r#"{"result":{"verdict":"SEAL"}}"#, "unreadable_reply"),
        (r#"{"verdict":"VOID","verdict":"SEAL"}"#, "unreadable_reply"),
        (r#"{"verdict":"SEAL""#, "unreadable_reply"),
    ] {
        assert_eq!(cause(&gateway.agent().ask(script).await), expected, "{script}");
    }
    assert_eq!(
        gateway.agent().verdict_on(r#"{"verdict":"VOID","reason":{"odd":1}}"#).await,
        "VOID"
    );
    assert_eq!(gateway.agent().verdict_on(r#"{"verdict":"SEAL"}"#).await, "SEAL");
}

#[tokio::test]
async fn a_judge_that_refuses_connections_is_a_hold() {
    // Bound but not listening: the port stays ours, and refuses.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://user:hunter2@{}", socket.local_addr().unwrap());
    let gateway = Setup::new().await.env("ARIFOS_JUDGE_URL", url).start().await;
    assert_eq!(cause(&gateway.agent().ask("SEAL").await), "unreachable");
    gateway.logged("the judge is unavailable").await;
    assert!(!(gateway.log() + &gateway.banner).contains("hunter2"));
}

#[tokio::test]
async fn calls_are_bounded_and_a_silent_judge_is_not_waited_for_until_it_answers() {
    let judge = Judge::start().await;
    let setup = Setup::new().await.judge(&judge).env("ARIFOS_JUDGE_TIMEOUT", "4s");
    let gateway = setup.env("ARIFOS_JUDGE_CONCURRENCY", 3).start().await;
    let agent = gateway.agent();
    judge.stall();
    let tasks = join_all((0..5).map(|_| agent.ask("SEAL"))).await;
    let mut causes: Vec<&str> = tasks.iter().map(|task| text(cause(task))).collect();
    causes.sort_unstable();
    assert_eq!(
        (causes, judge.calls()),
        (vec!["overloaded", "overloaded", "timeout", "timeout", "timeout"], 3)
    );

    until("the breaker", async || cause(&agent.ask("SEAL").await) == "down").await;
    judge.recover();
    until("the judge", async || agent.verdict_on("SEAL").await == "SEAL").await;
    // The late answers sealed nothing.
    assert_eq!(agent.reread(&tasks[0]).await["metadata"]["verdict"], "HOLD_888");
}

#[tokio::test]
async fn a_caller_who_hangs_up_still_gets_a_verdict_stored() {
    let (gateway, judge) = Gateway::with_judge().await;
    let agent = gateway.agent();
    judge.stall();
    tokio::select! {
        reply = agent.try_ask("SEAL") => panic!("answered early: {reply:?}"),
        _ = judge.stub.wait_for(1) => {}
    }
    until("the task", async || gateway.database().count("tasks").await == 1).await;
    judge.recover();
    until("the verdict", async || {
        agent.get("/a2a/rest/tasks?status=TASK_STATE_COMPLETED").await.ok()["totalSize"] == 1
    })
    .await;
    assert_eq!(each(&gateway.database().activity().await.into(), "/kind"), ["submitted", "ruled"]);
}

#[tokio::test]
async fn a_task_whose_replica_died_is_judged_by_another() {
    let judge = Judge::start().await;
    let setup = Setup::new().await.judge(&judge);
    let (mut doomed, survivor) =
        (setup.clone().without("ARIFOS_JUDGE_TIMEOUT").start().await, setup.start().await);
    judge.stall();
    let task = doomed.agent().ask_without_waiting("SEAL").await;
    doomed.kill().await;
    judge.recover();
    survivor.agent().wait_for_verdict(&task, "SEAL").await;
    assert_eq!(setup.database().history(&task).await, ["submitted", "resumed", "ruled SEAL"]);
}

#[tokio::test]
async fn the_judge_receives_no_secret_and_cannot_seal_a_redacted_action() {
    let (gateway, judge) = Gateway::with_judge().await;
    let token = format!("ghp_{}", "dummy".repeat(8));
    let build_parts = |verdict: &str| {
        json!([
            {"text": format!("{verdict} push with {token}"), "filename": token},
            {"data": {"headers": {"Authorization": "Basic dummy"}}, "metadata": {"password": "dummy"}},
        ])
    };
    let task = gateway.agent().ask(build_parts("SEAL")).await;
    assert_eq!(task["metadata"]["verdict"], "HOLD_888");
    assert_eq!(task["metadata"]["basis"], json!({"kind": "redacted"}));
    assert_eq!(gateway.agent().verdict_on(build_parts("VOID")).await, "VOID");
    for call in judge.stub.received() {
        assert!(!call.text.contains("dummy"), "{}", call.text);
        assert_eq!(call.body["redacted"], true);
        assert_ne!(call.body["action_digest"], task["metadata"]["actionDigest"]);
    }
    assert_eq!(gateway.agent().verdict_on("SEAL push with $GITHUB_TOKEN").await, "SEAL");
}

#[tokio::test]
async fn a_redacted_action_is_sealed_only_by_a_standing_approval_of_that_action() {
    let judge = Stub::start(async |_| r#"{"verdict":"SEAL"}"#).await;
    let setup = Setup::new().await.env("ARIFOS_JUDGE_URL", &judge.url);
    let gateway = setup.env("ARIFOS_JUDGE_PROTOCOL", "http").start().await;
    let (agent, admin) = (gateway.agent(), gateway.admin());
    let login = |password: &str| tool_call("login", json!({"password": password}));
    let grant = |scope: &str| json!({"standing": {"scope": scope, "uses": 5}});
    // Whether or not this is granted, it must not lift a later hold.
    admin.decide(&agent.ask(login("dummy-1")).await, "approve", grant("tool")).await;
    let task = agent.ask(login("dummy-2")).await;
    assert_eq!(task["metadata"]["verdict"], "HOLD_888");
    admin.decide(&task, "approve", grant("action")).await.ok();
    assert_eq!(agent.verdict_on(login("dummy-2")).await, "SEAL");
    assert_eq!(agent.verdict_on(login("dummy-3")).await, "HOLD_888");
}
