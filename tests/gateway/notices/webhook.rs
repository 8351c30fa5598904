use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::*;

const SECRET: &str = "whsec_dGhpcnR5LXR3byBieXRlcyBmb3IgYSB0ZXN0IG9ubHk=";

async fn posting_to(receiver: &Stub) -> Setup {
    Setup::new().await.env("AAA_WEBHOOK_URL", &receiver.url).env("AAA_WEBHOOK_SECRET", SECRET)
}

#[tokio::test]
async fn each_hold_is_posted_signed_in_order_and_retried_under_one_id() {
    let first_call = Arc::new(AtomicBool::new(true));
    let answer = move |_| {
        std::future::ready(if first_call.swap(false, Ordering::SeqCst) {
            StatusCode::BAD_GATEWAY
        } else {
            StatusCode::NO_CONTENT
        })
    };
    let receiver = Stub::start(answer).await;
    let gateway = posting_to(&receiver).await.start().await;
    let task = gateway.agent().ask("deploy").await;
    gateway.admin().approve(&task).await.ok();

    let posts = receiver.wait_for(3).await;
    assert_eq!(
        posts.iter().map(|post| text(&post.body["type"])).collect::<Vec<_>>(),
        ["hold.opened", "hold.opened", "hold.closed"]
    );
    let [failed, retried, closed] = [0, 1, 2].map(|index| &posts[index].headers["webhook-id"]);
    assert!(failed == retried && retried != closed);
    assert_eq!(
        (&posts[2].body["data"]["id"], &posts[2].body["data"]["verdict"]),
        (&task["id"], &json!("SEAL"))
    );
    let verifier = standardwebhooks::Webhook::new(SECRET).unwrap();
    for post in &posts {
        verifier.verify(post.text.as_bytes(), &post.headers).unwrap();
    }
}

#[tokio::test]
async fn checkpoints_go_to_the_webhook_and_can_be_verified_against() {
    let receiver = Stub::accepting().await;
    let gateway = posting_to(&receiver).await.env("AAA_WEBHOOK_CHECKPOINTS", "10ms").start().await;
    gateway.new_agent("bot").await;
    let covering =
        async || receiver.received().into_iter().find(|post| post.body["data"]["size"] == 2);
    let post = eventually("a checkpoint", covering).await;
    assert_eq!(post.body["type"], "audit.checkpoint");
    gateway
        .cli(&["audit", "verify", "--checkpoint", &gateway.setup.write("saved.json", post.text)])
        .await
        .ok();
}

#[tokio::test]
async fn a_notice_for_another_channel_is_never_posted_to_the_webhook() {
    let receiver = Stub::accepting().await;
    let gateway = posting_to(&receiver).await.start().await;
    let task = gateway.agent().ask("deploy").await;
    receiver.wait_for(1).await;
    let job = json!({"notice": {"channel": "slack", "task": task["id"], "news": "opened"}});
    let stray = format!(
        "INSERT INTO outbox (due_at, next_attempt_at, lane, agent, origin, job)
        VALUES (now(), now(), 'stray', '', 'unlisted', '{job}')"
    );
    gateway.database().execute(&stray).await;
    gateway.logged("only in that chat's turn").await;
    assert_eq!(receiver.received().len(), 1);
}

#[tokio::test]
async fn an_event_has_neither_a_secret_nor_a_digest_to_guess_it_from() {
    let receiver = Stub::accepting().await;
    let gateway = posting_to(&receiver).await.start().await;
    gateway.agent().ask(tool_call("login", json!({"password": "dummy"}))).await;
    let data = receiver.wait_for(1).await.remove(0).body["data"].take();
    assert_eq!(data["summary"], r#"{"args":{"password":"[redacted]"},"tool":"login"}"#);
    assert_eq!((&data["redacted"], &data["actionDigest"]), (&json!(true), &json!(null)));

    let task = gateway.agent().ask("login --password $PASSWORD").await;
    let data = receiver.wait_for(2).await.remove(1).body["data"].take();
    assert_eq!(data["redacted"], false);
    assert_eq!(data["actionDigest"], task["metadata"]["actionDigest"]);
}

#[tokio::test]
async fn the_webhook_and_slack_receive_every_rule_with_its_reason_redacted() {
    let (receiver, slack) = (Stub::accepting().await, Stub::accepting().await);
    let rules = TWO_HOLD_RULES.replace("Any command.", "Use password=dummy here.");
    let setup = posting_to(&receiver).await.env("AAA_SLACK_WEBHOOK_URL", &slack.url);
    let gateway = setup.rules(&rules).start().await;
    gateway.agent().ask(tool_call("exec", json!({}))).await;
    let expected = json!([
        {"name": "commands", "reason": "Use password=[redacted] here."},
        {"name": "production", "reason": "It touches production."},
    ]);
    assert_eq!(receiver.wait_for(1).await[0].body["data"]["holdRules"], expected);
    assert_mentions(
        text(&slack.wait_for(1).await[0].body["blocks"][1]["text"]["text"]),
        "Rule \"commands\": Use password=[redacted] here.\nRule \"production\": It touches production.",
    );
}
