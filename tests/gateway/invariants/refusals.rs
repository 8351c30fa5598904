//! Asking again does not give an automatic approver another try.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::sync::Semaphore;

use super::*;

#[tokio::test]
async fn for_a_day_the_judge_is_not_asked_again_about_what_it_refused() {
    let (first, judge) = Gateway::with_judge().await;
    let second = first.setup.start().await;
    for (content, expected) in [("VOID", "VOID judge"), ("HOLD", "HOLD_888 judge")] {
        let (refused, call_count) = (first.agent().ask(content).await, judge.calls());
        first.agent().cancel(&refused).await;
        let repeated = second.agent().ask(content).await;
        assert_eq!((summarize(&repeated).as_str(), judge.calls()), (expected, call_count));
        assert_mentions(text(&repeated["metadata"]["reason"]), text(&refused["id"]));
        assert_mentions(
            text(&repeated["metadata"]["reason"]),
            text(&refused["metadata"]["reason"]),
        );
    }
    first.new_agent("other").await.ask("VOID").await;
    assert_eq!(judge.calls(), 3);

    let database = first.database();
    assert_eq!(database.count("refusals WHERE expires_at > now() + '23h 50min'").await, 3);
    database.execute("UPDATE refusals SET expires_at = expires_at - interval '24h'").await;
    first.agent().ask("VOID").await;
    assert_eq!(judge.calls(), 4);
}

#[tokio::test]
async fn after_a_rejection_only_a_person_approves_the_action() {
    let (gateway, judge) = Gateway::with_judge().await;
    let (agent, admin) = (gateway.agent(), gateway.admin());
    judge.fail();
    let rejected = agent.ask("SEAL").await;
    admin.decide(&rejected, "reject", json!({"reason": "Not on Friday."})).await.ok();
    judge.recover();
    let repeated = agent.ask("SEAL").await;
    assert_eq!((summarize(&repeated).as_str(), judge.calls()), ("HOLD_888 rejected_earlier", 1));
    assert_mentions(
        &gateway.cli(&["holds", "show", text(&repeated["id"])]).await.ok(),
        "Not on Friday.",
    );

    approve_standing(&admin, &repeated, "action").await.ok();
    assert_eq!(summarize(&agent.ask("SEAL").await), "SEAL standing_approval");
}

#[tokio::test]
async fn a_rejection_stands_against_rules_and_standing_approvals_from_before_it() {
    let rules = format_rule("searches", r#"tool == "search""#, "seal", "");
    let gateway = Setup::new().await.rules(&rules).start().await;
    let (agent, admin) = (gateway.agent(), gateway.admin());
    let [search, mail, pay] = ["search", "mail", "pay"].map(|tool| tool_call(tool, json!({})));
    approve_standing(&admin, &agent.ask(mail.clone()).await, "tool").await.ok();
    approve_standing(&admin, &agent.ask(pay.clone()).await, "action").await.ok();
    let unspent = agent.ask(search.clone()).await;

    admin.post("/operator/halt", "").await.ok();
    for call in [&search, &mail, &pay] {
        admin.reject(&agent.ask(call.clone()).await).await.ok();
    }
    admin.post("/operator/resume", "").await.ok();
    assert_eq!(summarize(&send_joining(&agent, search.clone()).await), "HOLD_888 rejected_earlier");
    redeem_task(&agent, &unspent).await.refused(409, "rejected the same action");
    for call in [mail, pay] {
        let held = agent.ask(call).await;
        assert_eq!(summarize(&held), "HOLD_888 no_judge");
        assert_mentions(text(&held["metadata"]["reason"]), "review by admin");
    }
    assert_eq!(
        summarize(&agent.ask(tool_call("mail", json!({"to": "x"}))).await),
        "SEAL standing_approval"
    );

    replace_rules(&gateway, SEAL_ALL).await;
    assert_eq!(summarize(&agent.ask(search).await), "SEAL rule");
}

#[tokio::test]
async fn concurrent_copies_and_a_cancel_do_not_escape_the_first_verdict() {
    let (is_first, release) = (Arc::new(AtomicBool::new(true)), Arc::new(Semaphore::new(0)));
    let state = (is_first, release.clone());
    // It refuses the first call once released, and seals every other at once.
    let judge = Stub::start(move |_| {
        let (is_first, release) = (state.0.swap(false, Ordering::SeqCst), state.1.clone());
        async move {
            if is_first {
                release.acquire().await.unwrap().forget();
            }
            axum::Json(json!({"verdict": if is_first { "VOID" } else { "SEAL" }}))
        }
    })
    .await;
    let setup = Setup::new().await.judge(&Judge::start().await).env("ARIFOS_JUDGE_URL", &judge.url);
    let gateway = setup.start().await;
    let agent = gateway.agent();
    let first = agent.ask_without_waiting("deploy").await;
    judge.wait_for(1).await;
    agent.cancel(&first).await.ok();
    let copy = agent.ask_without_waiting("deploy").await;
    judge.wait_for(2).await;
    release.add_permits(1);
    until("a verdict", async || agent.reread(&copy).await["metadata"]["verdict"].is_string()).await;
    assert_eq!(summarize(&agent.reread(&copy).await), "VOID judge");
}

#[tokio::test]
async fn joining_the_hold_of_an_outage_asks_the_judge_again() {
    let (gateway, judge) = Gateway::with_judge().await;
    let agent = gateway.agent();
    judge.fail();
    let held = send_joining(&agent, "SEAL").await;
    assert_eq!(send_joining(&agent, "SEAL").await, held);
    judge.recover();
    let joined = send_joining(&agent, "SEAL").await;
    assert_eq!((summarize(&joined).as_str(), &joined["id"]), ("SEAL judge", &held["id"]));
}

#[tokio::test]
async fn an_agent_at_its_limit_of_open_holds_does_not_reach_the_judge() {
    let judge = Judge::start().await;
    let gateway = Setup::new().await.judge(&judge).env("AAA_MAX_OPEN_HOLDS", 1).start().await;
    let agent = gateway.agent();
    let held = agent.ask("HOLD").await;
    for content in ["HOLD other", "SEAL"] {
        agent.try_ask(content).await.refused(429, "open holds");
    }
    assert_eq!(judge.calls(), 1);
    agent.cancel(&held).await.ok();
    assert_eq!(agent.verdict_on("SEAL").await, "SEAL");
}

#[tokio::test]
async fn a_reviewer_whom_only_newer_rules_name_can_reject() {
    let format_rules = |name| format_rule(name, "true", "hold", &format!("reviewers = ['{name}']"));
    let gateway = Setup::new().await.rules(&format_rules("ann")).start().await;
    let (ann, bob) = (gateway.new_reviewer("ann").await, gateway.new_reviewer("bob").await);
    let held = [gateway.agent().ask("a").await, gateway.agent().ask("b").await];
    replace_rules(&gateway, &format_rules("bob")).await;
    gateway.admin().reject(&held[0]).await.refused(403, "other reviewers");
    assert_eq!(bob.reject(&held[0]).await.ok()["verdict"], "VOID");
    assert_eq!(each(&bob.inspect(&held[1]).await["quorums"], "/rule"), ["ann", "bob"]);
    assert_eq!(ann.reject(&held[1]).await.ok()["verdict"], "VOID");
}
