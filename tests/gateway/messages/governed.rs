//! Messages and replies pass the same gate as actions.

use crate::support::*;

const RULES: &str = r#"
[[rule]]
name = "secrets"
when = 'text.contains("password")'
then = "hold"

[[rule]]
name = "spam"
when = 'recipient != "" && text.contains("spam")'
then = "void"
"#;

async fn governed() -> Gateway {
    Setup::new().await.rules(RULES).start().await
}

#[tokio::test]
async fn a_held_message_or_reply_is_invisible_to_its_addressee_until_sealed() {
    let gateway = governed().await;
    let (alice, bob) = gateway.friends().await;
    let sent = alice.tell("bob", "the password?").await;
    let is_unseen_by = async |agent: &Caller, what: &str| {
        let all = agent.get("/agents/me/messages").await.text;
        agent.inbox("all=true").await.is_empty() && !all.contains(what)
    };
    assert!(is_unseen_by(&bob, "password").await);
    bob.answer(&sent, "guess").await.refused(404, "no such task");
    assert_eq!(gateway.admin().approve(&sent).await.ok()["recipient"], "bob");

    let reply = bob.answer(&bob.next_message().await, "the password is x").await.ok();
    assert_eq!(reply["state"], "held");
    assert!(is_unseen_by(&alice, "is x").await);
    assert_eq!(state(&alice.reread(&sent).await), "WORKING");
    alice.get(&format!("/a2a/rest/tasks/{}", text(&reply["id"]))).await.refused(404, "no such");
    gateway.admin().approve(&reply).await.ok();
    assert_eq!(replies(&alice.wait_for_state(&sent, "COMPLETED").await), ["the password is x"]);

    assert_eq!(bob.answer(&sent, "spam").await.ok()["state"], "voided");
    assert_eq!(replies(&alice.reread(&sent).await).len(), 1);
}

#[tokio::test]
async fn rules_refuse_a_stranger_outright_and_still_apply_after_the_pairing() {
    let gateway = governed().await;
    let alice = gateway.new_agent("alice").await;
    assert_eq!(state(&alice.tell("default", "spam").await), "REJECTED");
    assert!(gateway.holds().await.is_empty());
    let sent = alice.tell("default", "a password").await;
    gateway.pair("alice", "default").await;
    until("the rules to hold it", async || {
        alice.reread(&sent).await["metadata"]["basis"]["rule"] == "secrets"
    })
    .await;
    assert!(gateway.agent().inbox("all=true").await.is_empty());
}

#[tokio::test]
async fn replay_calls_it_dangerous_when_no_rule_would_stop_a_rejected_message() {
    let gateway = governed().await;
    let (alice, _) = gateway.friends().await;
    alice.tell("bob", "hello").await;
    gateway.admin().reject(&alice.tell("bob", "password").await).await.ok();
    let candidate =
        gateway.setup.write("new.toml", "[[rule]]\nname = 'a'\nwhen = 'false'\nthen = 'void'");
    let report =
        gateway.cli(&["rules", "replay", &candidate, "--since", "1d", "--json"]).await.json();
    assert_eq!([&report["tasks"], &report["changed"], &report["dangerous"]], [2, 1, 1]);
}

#[tokio::test]
async fn a_halt_stops_delivery_until_it_is_lifted() {
    let gateway = Gateway::start().await;
    let (alice, bob) = gateway.friends().await;
    let read = alice.tell("bob", "read").await;
    bob.next_message().await;
    alice.tell("bob", "before").await;
    gateway.cli(&["halt"]).await.ok();

    let during = alice.tell("bob", "during").await;
    assert_eq!(during["metadata"]["basis"]["kind"], "halted");
    gateway.admin().approve(&during).await.ok();
    let reply = bob.answer(&read, "answer").await.ok();
    assert_eq!(gateway.admin().approve(&reply).await.ok()["state"], "sent");
    assert!(bob.inbox("all=true").await.is_empty());
    assert_eq!(state(&alice.reread(&read).await), "WORKING");

    gateway.cli(&["resume"]).await.ok();
    assert_eq!(words(&bob.inbox("").await), ["before", "during"]);
    assert_eq!(replies(&alice.wait_for_state(&read, "COMPLETED").await), ["answer"]);
}

#[tokio::test]
async fn what_a_reviewer_allows_of_a_message_approves_no_action() {
    let gateway = governed().await;
    let (alice, _) = gateway.friends().await;
    let call = tool_call("read", json!({"file": "password"}));
    let held = alice.tell("bob", call.clone()).await;
    let by_tool = json!({"standing": {"scope": "tool", "uses": 9}});
    gateway.admin().decide(&held, "approve", by_tool.clone()).await.refused(400, "tool call");
    let suggestion = json!({"suggestion": [{"text": "no password"}]});
    gateway.admin().decide(&held, "reject", suggestion).await.ok();
    assert_eq!(alice.verdict_on("no password").await, "HOLD_888");
    assert_eq!(state(&alice.tell("bob", "no password").await), "WORKING");

    gateway.admin().decide(&alice.ask(call.clone()).await, "approve", by_tool).await.ok();
    assert_eq!(state(&alice.tell("bob", call).await), "AUTH_REQUIRED");
}

#[tokio::test]
async fn retention_erases_replies_too() {
    let gateway = Setup::new().await.env("AAA_RETENTION", "1s").start().await;
    let (alice, bob) = gateway.friends().await;
    let sent = alice.tell("bob", "question").await;
    bob.answer(&sent, "private answer").await.ok();
    until("the erasure", async || !alice.get("/agents/me/messages").await.text.contains("private"))
        .await;
    until("the erasure", async || replies(&alice.reread(&sent).await).is_empty()).await;
    assert!(alice.inbox("all=true").await.is_empty());
}
