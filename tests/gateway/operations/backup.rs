use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::stop;
use crate::support::*;

const ODD: &str = "tab\t, line\n, \\N, \\., NUL\0 and 😀";
pub(super) const RULES: &str = "[[rule]]\nname = 'ping'\nwhen = 'text == \"ping\"'\nthen = 'seal'";

/// The same settings, with a new data folder.
pub(super) fn elsewhere(setup: &Setup, folder: &str) -> Setup {
    setup.clone().env("AAA_DATA_DIR", setup.data_dir().with_file_name(folder).display())
}

pub(super) fn generated(gateway: &Gateway, file: &str) -> Caller {
    gateway.caller(fs::read_to_string(gateway.setup.data_dir().join(file)).unwrap().trim())
}

/// Postgres ends a session a moment after its client has gone.
pub(super) async fn stop_for_a_move(gateway: Gateway) {
    let database = gateway.database().clone();
    stop(gateway).await;
    let sessions =
        "pg_stat_activity WHERE datname = current_database() AND application_name = 'aaa-gateway'";
    until("its sessions to end", async || database.count(sessions).await == 0).await;
}

/// Every row and sequence, whichever tables there are.
async fn everything(database: &Database) -> Vec<String> {
    let tables = "SELECT tablename::text FROM pg_tables
        WHERE schemaname = 'public' AND tablename <> '_sqlx_migrations'";
    let mut all = database.texts("SELECT (sequencename, last_value)::text FROM pg_sequences").await;
    for table in database.texts(tables).await {
        all.extend(
            database.texts(&format!("SELECT '{table}' || row::text FROM {table} row")).await,
        );
    }
    all.sort();
    all
}

#[tokio::test]
async fn a_running_private_gateway_is_restored_to_a_new_folder_and_to_an_outside_postgres() {
    let setup = Setup::bare().await.rules(RULES);
    let original = setup.start().await;
    let agent = generated(&original, "a2a-token");
    let (held, sealed) = (agent.ask(ODD).await, agent.ask("ping").await);
    let receipt = agent.get(&format!("/receipts/{}", text(&sealed["id"]))).await.ok();
    let redemption = json!({"receipt": receipt["receipt"], "parts": [{"text": "ping"}]});
    agent.post("/receipts/redeem", &redemption).await.ok();

    assert_eq!(setup.run(&["backup", "saved", "--json"]).await.json()["tasks"], 2);
    let file = setup.data_dir().with_file_name("saved");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_mentions(&setup.run(&["backup", "saved"]).await.stderr, "exists already");
    let (later, url) = (agent.ask("later").await, original.url.clone());
    stop(original).await;
    // With no gateway running, the command starts the private Postgres itself.
    assert_eq!(setup.run(&["backup", "stopped", "--json"]).await.json()["tasks"], 3);

    let outside = setup.clone().env("DATABASE_URL", Database::new().await.url());
    for target in [elsewhere(&setup, "new"), outside] {
        assert_mentions(&target.run(&["restore", "saved"]).await.ok(), "signing-key.pem");
        let restored = target.env("AAA_PUBLIC_URL", &url).start().await;
        let agent = restored.caller(&agent.token);
        generated(&restored, "admin-token").post("/operator/accounts/resume", "").await.ok();
        assert_eq!(agent.reread(&held).await, held);
        agent.cancel(&later).await.refused(404, "no such task");
        agent.post("/receipts/redeem", &redemption).await.refused(409, "redeemed");
        generated(&restored, "admin-token").approve(&held).await.ok();
        restored.cli(&["audit", "verify"]).await.ok();
        stop(restored).await;
    }
}

#[tokio::test]
async fn a_backup_goes_through_a_pipe_and_holds_all_of_the_gateways_tables_and_no_others() {
    let setup = Setup::new().await;
    let gateway = setup.start().await;
    gateway.new_reviewer("ann").await;
    for text in [ODD.to_owned(), "x".repeat(3 << 20), "y".repeat(3 << 20), "z".into()] {
        gateway.agent().ask(text).await;
    }
    stop_for_a_move(gateway).await;
    let expected = everything(setup.database()).await;
    setup
        .database()
        .execute("CREATE TABLE theirs (id serial); INSERT INTO theirs DEFAULT VALUES")
        .await;

    let copy = Database::new().await;
    let mut backup =
        setup.command(&["backup", "-"]).stdout(std::process::Stdio::piped()).spawn().unwrap();
    let pipe: std::process::Stdio = backup.stdout.take().unwrap().try_into().unwrap();
    let mut restore = elsewhere(&setup, "new")
        .env("DATABASE_URL", copy.url())
        .command(&["restore", "--move", "-"]);
    let restored = restore.stdin(pipe).output().await.unwrap();
    assert!(restored.status.success() && backup.wait().await.unwrap().success(), "{restored:?}");
    assert!(everything(&copy).await == expected);
    assert_eq!(copy.count("pg_trigger WHERE tgenabled = 'D'").await, 0);
}

#[tokio::test]
async fn a_key_that_does_not_sign_the_log_is_not_passed_off_as_the_backups() {
    let setup = Setup::new().await;
    stop(setup.start().await).await;
    // A replica that was not given the key generates one, and is refused.
    let replica = elsewhere(&setup, "replica");
    assert_eq!(replica.run(&["serve"]).await.code, 1);
    assert!(replica.data_dir().join("signing-key.pem").exists());
    let report = replica.run(&["backup", "saved"]).await.ok();
    assert_mentions(&report, "keep AAA_SIGNING_KEY");
    assert!(!report.contains("signing-key.pem"), "{report}");
}

#[tokio::test]
async fn a_backup_taken_under_load_is_of_one_moment() {
    let setup = Setup::new().await.rules(SEAL_ALL).env("AAA_RATE_LIMIT", 0);
    let gateway = setup.start().await;
    let (agent, before) = (gateway.agent(), gateway.agent().ask("before").await);
    let load = async {
        loop {
            tokio::join!(agent.ask("one"), agent.ask("two"));
        }
    };
    tokio::select! { ran = setup.run(&["backup", "saved"]) => ran.ok(), never = load => never };

    let target = elsewhere(&setup, "new").env("DATABASE_URL", Database::new().await.url());
    target.run(&["restore", "saved"]).await.ok();
    let restored = target.start().await;
    restored.cli(&["resume", "--accounts"]).await.ok();
    assert_eq!(restored.agent().reread(&before).await, before);
    restored.cli(&["audit", "verify"]).await.ok();
}

#[tokio::test]
async fn a_restore_that_is_refused_changes_nothing() {
    let setup = Setup::new().await;
    assert_mentions(&setup.run(&["backup", "saved"]).await.stderr, "nothing to back up");
    let nowhere = setup.clone().without("DATABASE_URL").run(&["backup", "saved"]).await;
    assert_mentions(&nowhere.stderr, "holds no database");
    setup.start().await.agent().ask("deploy").await;
    setup.run(&["backup", "saved"]).await.ok();
    let whole = fs::read(setup.data_dir().with_file_name("saved")).unwrap();
    let with = |old: &str, new: &str| {
        let at = memchr::memmem::find(&whole, old.as_bytes()).unwrap();
        [&whole[..at], new.as_bytes(), &whole[at + old.len()..]].concat()
    };

    let empty = Database::new().await;
    let target = elsewhere(&setup, "new").env("DATABASE_URL", empty.url());
    for (contents, cause) in [
        (with("deploy", "delete"), "damaged"),
        (whole[..whole.len() / 2].to_vec(), "cut short"),
        (whole[..whole.len() - 2048].to_vec(), "cut short"),
        (with("a2a-api-key", "../api-keys"), "has a file"),
        (with("   1,\n", "9999,\n"), "upgrade aaa"),
        (b"PGDMP".repeat(200), "not a file that `aaa backup` wrote"),
        (Vec::new(), "not a file that `aaa backup` wrote"),
    ] {
        let ran = target.run(&["restore", &setup.write("bad", contents)]).await;
        assert_eq!(ran.code, 1);
        assert_mentions(&ran.stderr, cause);
        assert_eq!(empty.count("pg_tables WHERE schemaname = 'public'").await, 0);
        assert!(!target.data_dir().exists());
    }

    assert_mentions(&setup.run(&["restore", "saved"]).await.stderr, "has used it already");
    fs::create_dir(target.data_dir()).unwrap();
    fs::write(target.data_dir().join("signing-key.pem"), "another").unwrap();
    assert_mentions(&target.run(&["restore", "saved"]).await.stderr, "is not the backup's");
    fs::remove_dir_all(target.data_dir()).unwrap();
    target.run(&["restore", "saved"]).await.ok();
    assert_eq!(empty.count("tasks").await, 1);
}
