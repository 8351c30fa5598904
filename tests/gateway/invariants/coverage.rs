//! An approval covers only what its approver was shown.

use super::*;

fn exec_call(command: &str) -> Value {
    tool_call("exec", json!({"command": command}))
}

#[tokio::test]
async fn a_rule_with_standing_false_is_lifted_only_for_the_exact_action() {
    let shell = format_rule("a shell", r#"tool == "exec""#, "hold", "");
    let sudo = |extra| format_rule("sudo", r#"text.contains("sudo")"#, "hold", extra);
    let gateway = Setup::new().await.rules(&(shell.clone() + &sudo(""))).start().await;
    let (agent, admin) = (gateway.agent(), gateway.admin());
    approve_standing(&admin, &agent.ask(exec_call("sudo a")).await, "tool").await.ok();
    assert_eq!(summarize(&agent.ask(exec_call("sudo b")).await), "SEAL standing_approval");

    replace_rules(&gateway, &(shell + &sudo("standing = false"))).await;
    assert_eq!(summarize(&agent.ask(exec_call("ls")).await), "SEAL standing_approval");
    let held = agent.ask(exec_call("sudo c")).await;
    assert_eq!(summarize(&held), "HOLD_888 rule");
    approve_standing(&admin, &held, "tool").await.refused(400, "standing = false");
    approve_standing(&admin, &held, "action").await.ok();
    assert_eq!(summarize(&agent.ask(exec_call("sudo c")).await), "SEAL standing_approval");
    assert_eq!(summarize(&agent.ask(exec_call("sudo d")).await), "HOLD_888 rule");
}

#[tokio::test]
async fn a_hold_of_the_judge_is_lifted_only_for_the_exact_action() {
    let judge = Judge::start().await;
    let rules = format_rule("deploys", r#"text.contains("deploy")"#, "hold", "");
    let gateway = Setup::new().await.judge(&judge).rules(&rules).start().await;
    let (agent, admin) = (gateway.agent(), gateway.admin());
    for command in ["deploy", "ls"] {
        approve_standing(&admin, &agent.ask(exec_call(command)).await, "tool").await.ok();
    }
    assert_eq!(summarize(&agent.ask(exec_call("deploy again")).await), "SEAL standing_approval");
    assert_eq!(summarize(&agent.ask(exec_call("ls")).await), "SEAL standing_approval");
    assert_eq!(summarize(&agent.ask(exec_call("other")).await), "HOLD_888 judge");
    let listed = admin.get("/operator/standing-approvals").await.ok();
    assert_eq!(each(&listed["standingApprovals"], "/scope/tool"), [json!("exec"), json!(null)]);
}

#[tokio::test]
async fn a_tool_approval_does_not_bypass_a_judge_rule_that_its_reviewer_did_not_see() {
    let rules = format_rule("secrets", r#"text.contains("secret")"#, "judge", "")
        + &format_rule("writes", r#"text.contains("write")"#, "hold", "");
    let gateway = Setup::new().await.rules(&rules).start().await;
    let agent = gateway.agent();
    approve_standing(&gateway.admin(), &agent.ask(exec_call("write a")).await, "tool").await.ok();
    for (command, expected) in [
        ("write b", "SEAL standing_approval"),
        ("read b", "SEAL standing_approval"),
        ("write secret", "HOLD_888 rule"),
        ("read secret", "HOLD_888 no_judge"),
    ] {
        assert_eq!(summarize(&agent.ask(exec_call(command)).await), expected);
    }
}

fn build_note(task: &Value, content: &str) -> Value {
    let mut note = message(content);
    note["taskId"] = task["id"].clone();
    json!({"message": note, "configuration": {"returnImmediately": true}})
}

#[tokio::test]
async fn a_task_that_is_with_the_judge_takes_no_other_message() {
    let (gateway, judge) = Gateway::with_judge().await;
    let agent = gateway.agent();
    judge.stall();
    let task = agent.ask_without_waiting("SEAL this").await;
    for route in ["send", "stream"] {
        let path = format!("/a2a/rest/message:{route}");
        agent.post(&path, build_note(&task, "VOID that")).await.refused(400, "omit taskId");
    }
    judge.recover();
    assert_eq!(list(&agent.wait_for_verdict(&task, "SEAL").await["history"]).len(), 1);
}

#[tokio::test]
async fn only_a_reviewer_seals_a_task_that_has_a_note() {
    let (gateway, judge) = Gateway::with_judge().await;
    let agent = gateway.agent();
    judge.fail();
    let task = agent.ask("SEAL this").await;
    send_request(&agent, &build_note(&task, "VOID that")).await;
    judge.recover();
    gateway.admin().decide(&task, "rejudge", json!({})).await.ok();
    assert_eq!(summarize(&agent.reread(&task).await), "HOLD_888 needs_reviewer");
    assert_eq!(gateway.admin().approve(&task).await.ok()["verdict"], "SEAL");
}
