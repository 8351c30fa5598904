//! A SEAL does not outlive its grounds.

use futures_util::future::join_all;

use super::*;

#[tokio::test]
async fn a_retry_during_a_halt_or_under_a_new_void_rule_is_governed_again() {
    let gateway = Setup::new().await.rules(SEAL_ALL).start().await;
    let (agent, admin) = (gateway.agent(), gateway.admin());
    let [halted, voided] = ["halted", "voided"].map(|it| json!({"message": message(it)}));
    let sealed = send_request(&agent, &halted).await;
    assert_eq!(send_request(&agent, &halted).await, sealed);

    admin.post("/operator/halt", "").await.ok();
    let retries = join_all((0..8).map(|_| send_request(&agent, &halted))).await;
    assert_eq!(summarize(&retries[0]), "HOLD_888 halted");
    assert!(retries.iter().all(|retry| retry["id"] == retries[0]["id"]));
    admin.reject(&retries[0]).await.ok();
    admin.post("/operator/resume", "").await.ok();
    assert_eq!(summarize(&send_request(&agent, &halted).await), "VOID reviewers");

    assert_eq!(summarize(&send_request(&agent, &voided).await), "SEAL rule");
    replace_rules(&gateway, &format_rule("none", "true", "void", "")).await;
    assert_eq!(summarize(&send_request(&agent, &voided).await), "VOID rule");
    assert_eq!(gateway.database().count("tasks").await, 4);
}

#[tokio::test]
async fn a_retry_during_a_halt_repeats_only_an_approval_given_during_it() {
    let gateway = Gateway::start().await;
    let (agent, admin) = (gateway.agent(), gateway.admin());
    let request = json!({"message": message("deploy")});
    // Each round adds a generation, which the next retry has to find.
    for round in 1..=9 {
        let held = send_request(&agent, &request).await;
        assert_eq!(summarize(&held), "HOLD_888 no_judge");
        admin.approve(&held).await.ok();
        let retry = send_request(&agent, &request).await;
        assert_eq!((summarize(&retry).as_str(), &retry["id"]), ("SEAL reviewers", &held["id"]));
        assert_eq!(gateway.database().count("tasks").await, round);
        admin.post("/operator/resume", "").await.ok();
        admin.post("/operator/halt", "").await.ok();
    }
}

#[tokio::test]
async fn a_retry_after_the_receipt_expired_needs_a_new_approval() {
    let gateway = Setup::new().await.env("AAA_RECEIPT_EXPIRY", "1s").start().await;
    let (agent, request) = (gateway.agent(), json!({"message": message("deploy")}));
    let first = send_request(&agent, &request).await;
    gateway.admin().approve(&first).await.ok();
    until("a new task", async || send_request(&agent, &request).await["id"] != first["id"]).await;
    assert_eq!(summarize(&send_request(&agent, &request).await), "HOLD_888 no_judge");
}

#[tokio::test]
async fn a_redemption_is_repeated_only_while_its_seal_is_valid() {
    let gateway = Setup::new().await.rules(SEAL_ALL).start().await;
    let (agent, request) = (gateway.agent(), json!({"message": message("deploy")}));
    let task = send_request(&agent, &request).await;
    let redeemed = redeem_task(&agent, &task).await.ok();
    assert_eq!(send_request(&agent, &request).await["id"], task["id"]);

    gateway.admin().post("/operator/halt", "").await.ok();
    assert_eq!(redeem_task(&agent, &task).await.ok(), redeemed);
    let backdate = format!(
        "UPDATE tasks SET progress = replace(progress, '{}', '2020-01-01T00:00:00Z')",
        text(&redeemed["redeemedAt"])
    );
    gateway.database().execute(&backdate).await;
    redeem_task(&agent, &task).await.refused(409, "halted");
    gateway.admin().post("/operator/resume", "").await.ok();
    redeem_task(&agent, &task).await.ok();
    replace_rules(&gateway, &format_rule("none", "true", "void", "")).await;
    redeem_task(&agent, &task).await.refused(409, "withdrawn");
}

#[tokio::test]
async fn one_message_is_never_redeemed_twice() {
    let gateway = Setup::new().await.rules(SEAL_ALL).start().await;
    let (agent, admin) = (gateway.agent(), gateway.admin());
    let [spent, unspent] = ["spent", "unspent"].map(|it| json!({"message": message(it)}));
    redeem_task(&agent, &send_request(&agent, &spent).await).await.ok();
    let replaced = send_request(&agent, &unspent).await;

    admin.post("/operator/halt", "").await.ok();
    agent.post("/a2a/rest/message:send", &spent).await.refused(409, "send a new messageId");
    let replacement = send_request(&agent, &unspent).await;
    admin.approve(&replacement).await.ok();
    admin.post("/operator/resume", "").await.ok();
    redeem_task(&agent, &replaced).await.refused(409, "replaced it");
    redeem_task(&agent, &replacement).await.ok();
}

#[tokio::test]
async fn rules_that_are_loaded_while_a_task_is_with_the_judge_bind_it() {
    let judge = Judge::start().await;
    let gateway = Setup::new().await.judge(&judge).rules("rule = []").start().await;
    let agent = gateway.agent();
    let cases = [
        ("SEAL void", "VOID rule"),
        ("HOLD void", "VOID rule"),
        ("SEAL hold", "HOLD_888 rule"),
        ("VOID hold", "VOID judge"),
        ("HOLD seal", "HOLD_888 judge"),
        ("SEAL other", "SEAL judge"),
    ];
    judge.stall();
    let tasks = join_all(cases.map(|(content, _)| agent.ask_without_waiting(content))).await;
    let rules = ["void", "hold", "seal"]
        .map(|then| format_rule(then, &format!(r#"text.endsWith("{then}")"#), then, ""));
    replace_rules(&gateway, &rules.concat()).await;
    judge.recover();
    for (task, (content, expected)) in tasks.iter().zip(cases) {
        until("a verdict", async || state(&agent.reread(task).await) != "SUBMITTED").await;
        assert_eq!(summarize(&agent.reread(task).await), expected, "{content}");
    }
}
