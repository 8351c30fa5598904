//! Data written by a released version opens whole. `generate.py` wrote the fixture.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use crate::support::*;

fn get_fixture_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/gateway/operations/upgrade/format-1")
        .join(name)
}

fn read_fixture(name: &str) -> String {
    fs::read_to_string(get_fixture_path(name)).unwrap()
}

fn copy_fixture_directory(name: &str, target_directory: &Path) {
    fs::create_dir_all(target_directory).unwrap();
    for entry in get_fixture_path(name).read_dir().unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), target_directory.join(entry.file_name())).unwrap();
    }
}

/// The released version's own responses, and the tokens that it issued.
struct Fixture(Value);

impl Fixture {
    fn load() -> Self {
        let fixture = Self(read_fixture("expected.json").parse().unwrap());
        let expires_at: Timestamp = text(&fixture.get_task("held")["expiresAt"]).parse().unwrap();
        assert!(Timestamp::now() < expires_at, "the fixture has expired: run generate.py");
        fixture
    }

    fn get_task(&self, name: &str) -> &Value {
        list(&self.0["tasks"]).iter().find(|task| task["id"] == self.0["taskIds"][name]).unwrap()
    }

    fn get_caller(&self, gateway: &Gateway, name: &str) -> Caller {
        gateway.caller(text(&self.0["tokens"][name]))
    }

    async fn redeem_receipt(&self, gateway: &Gateway, name: &str) -> Reply {
        let parts = &self.get_task(name)["parts"];
        let body = json!({"receipt": self.0["receipts"][name], "parts": parts});
        self.get_caller(gateway, "default").post("/receipts/redeem", body).await
    }
}

/// A later version may add fields to a response, and may not change or drop one.
#[track_caller]
fn assert_superset(actual: &Value, expected: &Value, path: &str) {
    match expected {
        Value::Object(fields) => {
            for (key, value) in fields {
                assert_superset(&actual[key], value, &format!("{path}/{key}"));
            }
        }
        Value::Array(items) => {
            assert_eq!(list(actual).len(), items.len(), "{path}");
            for (index, item) in items.iter().enumerate() {
                assert_superset(&actual[index], item, &format!("{path}/{index}"));
            }
        }
        _ => assert_eq!(actual, expected, "{path}"),
    }
}

/// The judge is stalled, so that the fixture's submitted task keeps its state.
async fn create_setup() -> (Setup, Judge) {
    let judge = Judge::start().await;
    judge.stall();
    let setup = Setup::new().await.without("A2A_TOKEN").without("AAA_ADMIN_TOKEN");
    (setup.rules(&read_fixture("rules.toml")).judge(&judge), judge)
}

/// A standing approval lasts at most 30 days. Its row is not covered by the audit log.
async fn extend_standing_approvals(database: &Database) {
    database.execute("UPDATE standing_approvals SET expires_at = now() + interval '1 day'").await;
}

async fn assert_tasks_and_log_are_intact(fixture: &Fixture, gateway: &Gateway, admin: &Caller) {
    let states: BTreeSet<_> = list(&fixture.0["tasks"]).iter().map(|t| text(&t["state"])).collect();
    assert_eq!(states.len(), 9, "{states:?}");
    let tasks = admin.get("/operator/tasks").await.ok();
    assert_superset(&tasks["tasks"], &fixture.0["tasks"], "tasks");
    let checkpoint = get_fixture_path("checkpoint");
    gateway.cli(&["audit", "verify", "--checkpoint", checkpoint.to_str().unwrap()]).await.ok();
    let export = gateway.cli(&["audit", "export"]).await.ok();
    assert!(export.starts_with(&read_fixture("audit.jsonl")));
}

async fn assert_accounts_are_intact(fixture: &Fixture, gateway: &Gateway, admin: &Caller) {
    for (group, path) in [("agent", "/agents/me/inbox"), ("reviewer", "/operator/holds")] {
        let key = format!("{group}s");
        let accounts = admin.get(&format!("/operator/{key}")).await.ok();
        assert_superset(&accounts[&key], &fixture.0[&key], &key);
        for (state, status) in [("revoked", 401), ("suspended", 403)] {
            let caller = fixture.get_caller(gateway, &format!("{state}-{group}"));
            assert_eq!(caller.get(path).await.status, status, "{state} {group}");
        }
    }
}

async fn assert_messages_continue(fixture: &Fixture, gateway: &Gateway, admin: &Caller) {
    let [alice, bob, hired] = ["alice", "bob", "hired"].map(|n| fixture.get_caller(gateway, n));
    assert_eq!(words(&alice.inbox("").await), ["answer"]);
    let unread = bob.inbox("").await;
    assert_eq!(words(&unread), ["unread"]);
    bob.answer(&unread[0], "read").await.ok();
    assert_eq!(
        replies(&alice.wait_for_state(fixture.get_task("sent"), "COMPLETED").await),
        ["read"]
    );

    assert_eq!(hired.get("/agents/me/inbox").await.status, 403);
    for kind in ["pairing", "hire"] {
        let is_open = |task: &&Value| task["kind"] == kind && task["state"] == "held";
        admin.approve(list(&fixture.0["tasks"]).iter().find(is_open).unwrap()).await.ok();
    }
    hired.get("/agents/me/inbox").await.ok();

    let openclaw_directory = gateway.setup.data_dir().with_file_name("openclaw");
    copy_fixture_directory("a2a-sessions", &openclaw_directory.join("a2a-sessions"));
    let chat = gateway.setup.clone().env("OPENCLAW_STATE_DIR", openclaw_directory.display());
    let (chat, session_id) = (chat.env("A2A_TOKEN", &alice.token), text(&fixture.0["sessionId"]));
    chat.run(&["chat", "message", session_id, "again", "--no-wait"]).await.ok();
    let session = chat.run(&["chat", "get-session", session_id, "--json"]).await;
    assert_eq!(session.stderr, "");
    assert_eq!(each(&session.json()["messages"], "/toMessage"), ["question", "again"]);
    assert_eq!(session.json()["messages"][0]["incomingMessage"], "answer");
}

async fn assert_unpaired_message_arrives(fixture: &Fixture, gateway: &Gateway) {
    let bob = fixture.get_caller(gateway, "bob");
    until("the message", async || words(&bob.inbox("").await).contains(&"from a stranger")).await;
}

async fn assert_everything_continues(gateway: &Gateway, judge: &Judge) {
    let fixture = Fixture::load();
    let [admin, agent, ann, ben] =
        ["admin", "default", "ann", "ben"].map(|name| fixture.get_caller(gateway, name));
    assert_tasks_and_log_are_intact(&fixture, gateway, &admin).await;
    assert_accounts_are_intact(&fixture, gateway, &admin).await;

    fixture.redeem_receipt(gateway, "spent").await.refused(409, "spent");
    fixture.redeem_receipt(gateway, "unspent").await.ok();
    fixture.redeem_receipt(gateway, "unspent").await.refused(409, "spent");

    let half_quorum = fixture.get_task("halfQuorum");
    ann.approve(half_quorum).await.refused(409, "already approved");
    assert_eq!(ben.approve(half_quorum).await.ok()["verdict"], "SEAL");

    assert_eq!(agent.verdict_on("deploy staging").await, "SEAL");
    assert_eq!(agent.verdict_on("deploy staging").await, "HOLD_888");
    assert_eq!(agent.verdict_on(tool_call("read", json!({"path": "other"}))).await, "SEAL");

    judge.recover();
    agent.wait_for_verdict(fixture.get_task("submitted"), "SEAL").await;
    assert_messages_continue(&fixture, gateway, &admin).await;
    assert_unpaired_message_arrives(&fixture, gateway).await;
    gateway.cli(&["audit", "verify"]).await.ok();
}

#[tokio::test]
async fn a_format_1_database_opens_in_place() {
    let (setup, judge) = create_setup().await;
    setup.database().execute(&read_fixture("database.sql")).await;
    extend_standing_approvals(setup.database()).await;
    copy_fixture_directory("data", &setup.data_dir());
    assert_everything_continues(&setup.start().await, &judge).await;
}

#[tokio::test]
async fn a_format_1_backup_is_moved_whole() {
    let (setup, judge) = create_setup().await;
    setup.run(&["restore", "--move", get_fixture_path("backup.tar").to_str().unwrap()]).await.ok();
    extend_standing_approvals(setup.database()).await;
    assert_everything_continues(&setup.start().await, &judge).await;
}

#[tokio::test]
async fn a_format_1_backup_is_restored_whole_without_its_approvals() {
    let ((setup, _judge), fixture) = (create_setup().await, Fixture::load());
    setup.run(&["restore", get_fixture_path("backup.tar").to_str().unwrap()]).await.ok();
    extend_standing_approvals(setup.database()).await;
    let gateway = setup.start().await;
    assert_eq!(fixture.get_caller(&gateway, "admin").get("/operator/halt").await.status, 401);
    let admin = super::backup::generated(&gateway, "admin-token");
    gateway.cli(&["resume", "--accounts"]).await.ok();
    gateway.cli(&["resume"]).await.ok();

    assert_eq!(admin.inspect(fixture.get_task("halfQuorum")).await["approvals"], json!([]));
    let mut without_votes = Fixture::load();
    for task in without_votes.0["tasks"].as_array_mut().unwrap() {
        if task["state"] == "held" {
            task["approvals"] = json!([]);
        }
    }
    assert_tasks_and_log_are_intact(&without_votes, &gateway, &admin).await;
    assert_accounts_are_intact(&fixture, &gateway, &admin).await;
    fixture.redeem_receipt(&gateway, "spent").await.refused(409, "spent");
    fixture.redeem_receipt(&gateway, "unspent").await.refused(409, "restored");
    let agent = fixture.get_caller(&gateway, "default");
    assert_eq!(agent.verdict_on("deploy staging").await, "HOLD_888");
    assert_messages_continue(&fixture, &gateway, &admin).await;
    // Its sender may have canceled it since the backup, so the pairing alone does not deliver it.
    let unpaired = fixture.get_task("unpaired");
    until("the hold", async || admin.inspect(unpaired).await["state"] == "held").await;
    admin.approve(unpaired).await.ok();
    assert_unpaired_message_arrives(&fixture, &gateway).await;
}

#[tokio::test]
async fn a_format_1_data_directory_without_its_database_is_refused() {
    let setup = Setup::bare().await;
    copy_fixture_directory("data", &setup.data_dir());
    super::data_directory::assert_every_command_fails(&setup, "used with DATABASE_URL").await;
    assert!(!setup.data_dir().join("postgres").exists());
}

#[tokio::test]
async fn a_format_1_audit_export_verifies_offline() {
    let [export, keys, checkpoint] = ["audit.jsonl", "jwks.json", "checkpoint"]
        .map(|name| get_fixture_path(name).display().to_string());
    let arguments =
        ["audit", "verify", &export, "--keys", &keys, "--checkpoint", &checkpoint, "--json"];
    let report: Value = Setup::bare().await.run(&arguments).await.ok().parse().unwrap();
    assert_eq!(report["events"], read_fixture("audit.jsonl").matches(r#"{"seq":"#).count());
}
