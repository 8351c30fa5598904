use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::response::Redirect;
use futures_util::future::join_all;

use crate::support::*;

async fn allowing_loopback() -> Setup {
    Setup::new().await.env("AAA_OUTBOUND_ALLOW", "127.0.0.1/32")
}

async fn try_ask_with_push(agent: &Caller, content: &str, config: Value) -> Reply {
    let configuration = json!({"returnImmediately": true, "taskPushNotificationConfig": config});
    agent
        .post(
            "/a2a/rest/message:send",
            json!({"message": message(content), "configuration": configuration}),
        )
        .await
}

async fn ask_with_push(agent: &Caller, content: &str, url: &str) -> Value {
    try_ask_with_push(agent, content, json!({"url": url})).await.ok()["task"].take()
}

fn states(pushes: &[Received]) -> Vec<&str> {
    pushes
        .iter()
        .map(|push| {
            text(&push.body["statusUpdate"]["status"]["state"]).trim_start_matches("TASK_STATE_")
        })
        .collect()
}

#[tokio::test]
async fn pushes_are_retried_in_order_and_survive_a_restart() {
    let up = Arc::new(AtomicBool::new(false));
    let is_up = up.clone();
    let receiver = Stub::start(move |_| {
        std::future::ready(if is_up.load(Ordering::SeqCst) {
            StatusCode::OK
        } else {
            StatusCode::BAD_GATEWAY
        })
    })
    .await;
    let judge = Judge::start().await;
    let mut gateway = allowing_loopback().await.judge(&judge).start().await;
    judge.stall();
    let task = ask_with_push(&gateway.agent(), "HOLD", &receiver.url).await;
    judge.recover();
    gateway.agent().wait_for_verdict(&task, "HOLD_888").await;
    gateway.admin().approve(&task).await.ok();
    assert_eq!(states(&receiver.wait_for(2).await[..2]), ["SUBMITTED"; 2]);

    gateway.crash_and_restart().await;
    up.store(true, Ordering::SeqCst);
    until("an empty outbox", async || gateway.database().count("outbox").await == 0).await;
    let received = receiver.received();
    let mut seen = states(&received);
    seen.dedup();
    assert_eq!(seen, ["SUBMITTED", "AUTH_REQUIRED", "COMPLETED"]);
}

#[tokio::test]
async fn a_receiver_that_hangs_delays_no_other() {
    let (hanging, healthy) =
        (Stub::start(|_| std::future::pending::<()>()).await, Stub::accepting().await);
    let gateway = allowing_loopback().await.start().await;
    let agent = gateway.agent();
    join_all((0..100).map(|_| ask_with_push(&agent, "stuck", &hanging.url))).await;
    hanging.wait_for(32).await;
    ask_with_push(&agent, "prompt", &healthy.url).await;
    assert_eq!(states(&healthy.wait_for(1).await), ["AUTH_REQUIRED"]);
    // Had it queued behind them, all of the hanging ones would have been tried first.
    assert!(hanging.received().len() < 100);
}

#[tokio::test]
async fn a_webhook_set_after_the_end_hears_of_the_end() {
    let (gateway, receiver) = (allowing_loopback().await.start().await, Stub::accepting().await);
    let task = gateway.agent().ask("deploy").await;
    gateway.admin().reject(&task).await.ok();
    let path = format!("/a2a/rest/tasks/{}/pushNotificationConfigs", text(&task["id"]));
    gateway.agent().post(&path, json!({"url": receiver.url})).await.ok();
    assert_eq!(states(&receiver.wait_for(1).await), ["REJECTED"]);
}

#[tokio::test]
async fn a_delivery_is_given_up_after_a_day() {
    let gateway = allowing_loopback().await.start().await;
    let receiver = Stub::start(async |_| StatusCode::NOT_FOUND).await;
    ask_with_push(&gateway.agent(), "deploy", &format!("{}/secret-path", receiver.url)).await;
    gateway.database().execute("UPDATE outbox SET due_at = now() - interval '25 hours'").await;
    gateway.logged("gave up on a delivery").await;
    until("an empty outbox", async || gateway.database().count("outbox").await == 0).await;
    assert!(!gateway.log().contains("secret-path"));
}

#[tokio::test]
async fn neither_a_redirect_nor_a_proxy_is_followed() {
    let elsewhere = Stub::accepting().await;
    let target = elsewhere.url.clone();
    let redirecting = Stub::start(move |_| std::future::ready(Redirect::temporary(&target))).await;
    let setup = ["http_proxy", "HTTP_PROXY", "ALL_PROXY"]
        .into_iter()
        .fold(allowing_loopback().await, |setup, name| setup.env(name, &elsewhere.url));
    let gateway = setup.start().await;
    ask_with_push(&gateway.agent(), "deploy", &redirecting.url).await;
    gateway.logged("307").await;
    assert!(elsewhere.received().is_empty());
}

#[tokio::test]
async fn loopback_is_refused_unless_allowed_when_it_is_set_and_when_it_is_dialled() {
    let receiver = Stub::accepting().await;
    let mut lenient = allowing_loopback().await.start().await;
    let by_name = receiver.url.replace("127.0.0.1", "localhost");
    let task = ask_with_push(&lenient.agent(), "deploy", &by_name).await;
    until("an empty outbox", async || lenient.database().count("outbox").await == 0).await;
    lenient.kill().await;

    let strict = lenient.setup.clone().without("AAA_OUTBOUND_ALLOW").start().await;
    for url in [&receiver.url, &by_name] {
        try_ask_with_push(&strict.agent(), "deploy", json!({"url": url}))
            .await
            .refused(400, "AAA_OUTBOUND_ALLOW");
    }
    strict.admin().approve(&task).await.ok();
    strict.logged("not a public address").await;
    assert_eq!(states(&receiver.received()), ["AUTH_REQUIRED"]);
}

#[tokio::test]
async fn a_webhook_that_could_never_be_sent_is_refused_and_makes_no_task() {
    let (gateway, receiver) = (allowing_loopback().await.start().await, Stub::accepting().await);
    for (config, cause) in [
        (json!({}), "url is required"),
        (json!({"url": "file:///hook"}), "http://"),
        (json!({"url": receiver.url, "token": "a\r\nX-Injected: 1"}), "printable ASCII"),
        (
            json!({"url": receiver.url, "authentication": {"scheme": "Bearer", "credentials": "a\nb"}}),
            "printable ASCII",
        ),
        (json!({"url": receiver.url, "authentication": {"credentials": "a"}}), "needs a scheme"),
        (json!({"url": receiver.url, "id": "a\0"}), "visible text"),
    ] {
        try_ask_with_push(&gateway.agent(), "deploy", config).await.refused(400, cause);
    }
    assert_eq!(gateway.database().count("tasks").await, 0);
}

#[tokio::test]
async fn a_task_takes_ten_webhooks_and_lists_them_by_page() {
    let (gateway, receiver) = (allowing_loopback().await.start().await, Stub::accepting().await);
    let agent = gateway.agent();
    let path = format!(
        "/a2a/rest/tasks/{}/pushNotificationConfigs",
        text(&agent.ask("deploy").await["id"])
    );
    for id in 0..10 {
        agent.post(&path, json!({"id": id.to_string(), "url": receiver.url})).await.ok();
    }
    agent.post(&path, json!({"url": receiver.url})).await.refused(400, "at most 10");
    let first = agent.get(&format!("{path}?pageSize=7")).await.ok();
    let second = agent
        .get(&format!("{path}?pageSize=7&pageToken={}", text(&first["nextPageToken"])))
        .await
        .ok();
    assert_eq!(
        (each(&second["configs"], "/id"), text(&second["nextPageToken"])),
        (vec![json!("7"), json!("8"), json!("9")], "")
    );
}

#[tokio::test]
async fn many_failing_receivers_with_pushes_queued_behind_them_delay_no_other() {
    let gateway = allowing_loopback().await.start().await;
    let agent = gateway.agent();
    let failing = join_all((0..12).map(|_| Stub::start(async |_| StatusCode::BAD_GATEWAY))).await;
    for receiver in &failing {
        gateway.admin().approve(&ask_with_push(&agent, "stuck", &receiver.url).await).await.ok();
    }
    // As after hours of failure: the first of each lane waits long, and the second is due.
    let waiting = "UPDATE outbox SET attempts = 20, next_attempt_at = now() + (job LIKE '%\"step\":0%')::integer * interval '1 hour'";
    gateway.database().execute(waiting).await;
    let healthy = Stub::accepting().await;
    ask_with_push(&agent, "prompt", &healthy.url).await;
    assert_eq!(states(&healthy.wait_for(1).await), ["AUTH_REQUIRED"]);
}
