//! What was spent, revoked or halted after a backup does not come back with it.

use std::fs;

use axum::http::Method;

use super::backup::{RULES, elsewhere, generated, stop_for_a_move};
use crate::console::Browser;
use crate::support::*;

const QUORUM_RULE: &str = "[[rule]]\nname = 'two'\nwhen = 'true'\nthen = 'hold'\napprovals = 2";

/// Restores into a new database, with the same data directory.
async fn restore_backup(setup: &Setup, arguments: &[&str]) -> Setup {
    let target = setup.clone().env("DATABASE_URL", Database::new().await.url());
    target.run(&[&["restore"], arguments].concat()).await.ok();
    target
}

pub(super) async fn end_quarantine(gateway: &Gateway) {
    gateway.cli(&["resume", "--accounts"]).await.ok();
    gateway.cli(&["resume"]).await.ok();
}

pub(super) async fn redeem_ping(agent: &Caller, task: &Value) -> Reply {
    let receipt = agent.get(&format!("/receipts/{}", text(&task["id"]))).await.ok();
    let body = json!({"receipt": receipt["receipt"], "parts": [{"text": "ping"}]});
    agent.post("/receipts/redeem", body).await
}

pub(super) async fn count_events(gateway: &Gateway, kind: &str) -> usize {
    gateway.cli(&["audit", "export"]).await.ok().matches(&format!(r#""kind":"{kind}""#)).count()
}

#[tokio::test]
async fn every_restore_withdraws_approvals_and_only_a_move_keeps_them() {
    let setup = Setup::new().await.rules(RULES);
    let original = setup.start().await;
    let (sealed, held) = (original.agent().ask("ping").await, original.agent().ask("deploy").await);
    let standing = json!({"standing": {"scope": "action", "uses": 1}});
    original.admin().decide(&held, "approve", standing).await.ok();
    let browser = Browser::signing_in(&original, &[("token", ADMIN_TOKEN)]).await;
    assert_eq!(setup.run(&["backup", "live", "--json"]).await.json()["live"], true);
    stop_for_a_move(original).await;
    assert_eq!(setup.run(&["backup", "stopped", "--json"]).await.json()["live"], false);

    for arguments in [&["stopped"][..], &["live"], &["stopped", "--move"]] {
        let is_move = arguments.contains(&"--move");
        let restored = restore_backup(&setup, arguments).await.start().await;
        assert_eq!(browser.at(&restored).is_signed_in().await, is_move);
        let halt = restored.admin().get("/operator/halt").await.ok();
        assert_eq!(halt["halt"].is_null(), is_move);
        assert_eq!(count_events(&restored, "gateway_restored").await, usize::from(!is_move));
        if !is_move {
            end_quarantine(&restored).await;
        }
        let agent = restored.agent();
        assert_eq!(agent.verdict_on("deploy").await, if is_move { "SEAL" } else { "HOLD_888" });

        let join = json!({"message": message("ping"), "metadata": {"join": true}});
        let joined = agent.post("/a2a/rest/message:send", join).await.ok()["task"].take();
        assert_eq!(joined["id"] == sealed["id"], is_move);
        redeem_ping(&agent, &joined).await.ok();
        if !is_move {
            let reply = redeem_ping(&agent, &sealed).await.refused(409, "restored from a backup");
            assert_eq!(reply.body["error"]["details"][0]["reason"], "RECEIPT_WITHDRAWN");
        }
        restored.cli(&["audit", "verify"]).await.ok();
    }

    let target = elsewhere(&setup, "new").env("DATABASE_URL", Database::new().await.url());
    assert_mentions(&target.run(&["restore", "--move", "live"]).await.stderr, "no gateway running");
    assert!(!target.data_dir().exists());
}

#[tokio::test]
async fn accounts_are_suspended_until_an_admin_resumes_those_that_the_restore_suspended() {
    let setup = Setup::new().await;
    let original = setup.start().await;
    let mut agents = Vec::new();
    for name in ["active", "suspended-before", "suspended-after", "revoked-after"] {
        agents.push(original.new_agent(name).await);
    }
    let admin_token = original.cli(&["reviewers", "add", "ann", "--admin"]).await.ok();
    let reviewer = original.new_reviewer("ben").await;
    original.cli(&["agents", "suspend", "suspended-before"]).await.ok();
    original.cli(&["reviewers", "link", "admin", "--telegram", "7"]).await.ok();
    setup.run(&["backup", "saved"]).await.ok();

    let target = restore_backup(&setup, &["saved"]).await;
    let (replica, restored) = (target.start().await, target.start().await);
    assert_eq!(count_events(&restored, "gateway_restored").await, 1);
    for agent in agents.iter().chain([&original.agent()]) {
        agent.at(&restored).try_ask("deploy").await.refused(403, "suspended");
    }
    for path in ["/operator/accounts/resume", "/operator/resume"] {
        restored.caller(admin_token.trim()).post(path, "").await.refused(403, "suspended");
    }
    let reviewers = restored.admin().get("/operator/reviewers").await.ok();
    assert_eq!(reviewers["reviewers"][0]["telegramUser"], Value::Null);

    restored.cli(&["reviewers", "resume", "ben"]).await.ok();
    reviewer.at(&restored).post("/operator/accounts/resume", "").await.refused(403, "admin");
    restored.cli(&["agents", "suspend", "suspended-after"]).await.ok();
    restored.cli(&["agents", "revoke", "revoked-after"]).await.ok();
    let resumed = restored.cli(&["resume", "--accounts", "--json"]).await.json();
    let expected = json!({"agents": ["active", "default", "revoked-after"], "reviewers": ["ann"]});
    assert_eq!(resumed, expected);
    for (agent, status) in agents.iter().zip([200, 403, 403, 401]) {
        assert_eq!(agent.at(&restored).try_ask("deploy").await.status, status);
    }
    until("the replica", async || replica.agent().try_ask("deploy").await.status == 200).await;
    assert_mentions(&restored.cli(&["halt", "--status"]).await.ok(), "Restored from a backup");

    assert_mentions(&restored.cli(&["resume", "--accounts"]).await.ok(), "No account");
    assert_eq!(count_events(&restored, "restore_confirmed").await, 1);
    assert_eq!(count_events(&restored, "account_resumed").await, 5);
    restored.cli(&["audit", "verify"]).await.ok();
}

#[tokio::test]
async fn a_generated_admin_token_is_replaced_unless_it_is_a_move() {
    let setup = Setup::new().await.without("AAA_ADMIN_TOKEN");
    let original = setup.start().await;
    let old_admin = generated(&original, "admin-token");
    stop_for_a_move(original).await;
    setup.run(&["backup", "saved"]).await.ok();
    for (target, arguments, status) in [
        (elsewhere(&setup, "new"), &["saved"][..], 401),
        (elsewhere(&setup, "moved"), &["saved", "--move"], 200),
        (setup.clone(), &["saved"], 401),
    ] {
        let restored = restore_backup(&target, arguments).await.start().await;
        assert_eq!(old_admin.at(&restored).get("/operator/halt").await.status, status);
        restored.cli(&["halt", "--status"]).await.ok();
    }
}

#[tokio::test]
async fn a_vote_from_before_the_restore_must_be_repeated() {
    let setup = Setup::new().await.rules(QUORUM_RULE);
    let original = setup.start().await;
    let (ann, held) = (original.new_reviewer("ann").await, original.agent().ask("pay").await);
    ann.approve(&held).await.ok();
    setup.run(&["backup", "saved"]).await.ok();
    ann.reject(&held).await.ok();

    let restored = restore_backup(&setup, &["saved"]).await.start().await;
    restored.cli(&["reviewers", "resume", "ann"]).await.ok();
    assert_eq!(restored.admin().approve(&held).await.ok()["verdict"], "HOLD_888");
    assert_eq!(ann.at(&restored).approve(&held).await.ok()["verdict"], "SEAL");
}

#[tokio::test]
async fn a_task_that_was_with_the_judge_is_held_even_after_the_halt_is_lifted() {
    let judge = Judge::start().await;
    let setup = Setup::new().await.judge(&judge);
    let mut original = setup.start().await;
    judge.stall();
    let task = original.agent().ask_without_waiting("SEAL it").await;
    setup.run(&["backup", "saved"]).await.ok();
    original.agent().cancel(&task).await.ok();
    original.kill().await;

    let database = Database::new().await;
    let target = setup.clone().env("DATABASE_URL", database.url());
    target.run(&["restore", "saved"]).await.ok();
    let expire_lease = r#"UPDATE tasks SET due_at = now(),
        progress = regexp_replace(progress, '"lease_until":"\d{4}', '"lease_until":"2000')"#;
    database.execute(expire_lease).await;
    let restored = target.start().await;
    restored.cli(&["agents", "resume", "default"]).await.ok();
    restored.cli(&["resume"]).await.ok();
    judge.recover();
    let agent = restored.agent();
    until("a verdict", async || state(&agent.reread(&task).await) != "SUBMITTED").await;
    assert_eq!(agent.reread(&task).await["metadata"]["verdict"], "HOLD_888");
    assert_eq!(agent.verdict_on("SEAL another").await, "SEAL");
}

#[tokio::test]
async fn an_agent_is_not_called_again_with_a_message_from_before_the_restore() {
    let peer = Stub::start(async |_| StatusCode::SERVICE_UNAVAILABLE).await;
    let setup = Setup::new().await.rules(SEAL_ALL);
    let mut original = setup.start().await;
    let (alice, _) = original.friends().await;
    let wake = original.admin().request(Method::PUT, "/operator/agents/bob/wake");
    Reply::to(wake.json(&json!({"a2a": {"url": peer.url}}))).await.ok();
    let sent = alice.tell("bob", "run it").await;
    peer.wait_for(1).await;
    original.cli(&["halt"]).await.ok();
    original.kill().await;
    // As between two attempts, whichever moment the kill came at.
    let reset_job = r#"UPDATE outbox SET next_attempt_at = now(),
        job = regexp_replace(job, '"stage":"\w+"', '"stage":"ready"')"#;
    setup.database().execute(reset_job).await;
    setup.run(&["backup", "saved"]).await.ok();

    let restored = restore_backup(&setup, &["saved"]).await.start().await;
    let call_count = peer.received().len();
    end_quarantine(&restored).await;
    let failed = alice.at(&restored).wait_for_state(&sent, "FAILED").await;
    assert_mentions(text(&failed["metadata"]["reason"]), "restored from a backup");
    assert_eq!(peer.received().len(), call_count);
}

#[tokio::test]
async fn a_restore_does_not_take_over_another_gateways_data_directory() {
    let source = Gateway::start().await;
    let other = elsewhere(&source.setup, "other").env("DATABASE_URL", Database::new().await.url());
    let other = other.without("AAA_ADMIN_TOKEN");
    super::stop(other.start().await).await;
    // A backup with no secrets, so that only the database tells the two gateways apart.
    elsewhere(&source.setup, "empty").run(&["backup", "saved"]).await.ok();
    let read_token = || fs::read(other.data_dir().join("admin-token")).unwrap();
    let token = read_token();
    let target = other.clone().env("DATABASE_URL", Database::new().await.url());
    assert_mentions(&target.run(&["restore", "saved"]).await.stderr, "another gateway's");
    assert_eq!(read_token(), token);
}
