//! A data directory is bound to its database.

use std::fs;

use super::backup::{RULES, elsewhere, generated, stop_for_a_move};
use super::restore::{count_events, end_quarantine, redeem_ping};
use super::stop;
use crate::support::*;

/// Every command that opens the database as it is.
pub(super) async fn assert_every_command_fails(setup: &Setup, expected_cause: &str) {
    for command in [&["doctor"][..], &["backup", "rejected"], &["serve"]] {
        let output = setup.run(command).await;
        assert_eq!(output.code, 1, "{output:?}");
        assert_mentions(&(output.stderr + &output.stdout), expected_cause);
    }
}

#[tokio::test]
async fn without_database_url_no_embedded_database_is_created() {
    let setup = Setup::new().await;
    let mut gateway = setup.start().await;
    gateway.cli(&["halt"]).await.ok();
    gateway.kill().await;
    assert_every_command_fails(&setup.clone().without("DATABASE_URL"), "with DATABASE_URL").await;
    assert!(!setup.data_dir().join("postgres").exists());
    assert_mentions(&setup.start().await.cli(&["halt", "--status"]).await.ok(), "Halted");
}

#[tokio::test]
async fn an_embedded_database_is_left_only_by_a_move_and_is_not_used_afterwards() {
    let (embedded, database) = (Setup::bare().await, Database::new().await);
    let external = embedded.clone().env("DATABASE_URL", database.url());
    stop(embedded.start().await).await;
    assert_every_command_fails(&external, "it is empty").await;
    // As the released version leaves the directory.
    fs::remove_file(embedded.data_dir().join("database.json")).unwrap();
    assert_every_command_fails(&external, "it is empty").await;
    assert_eq!(database.count("pg_tables WHERE schemaname = 'public'").await, 0);

    embedded.run(&["backup", "saved"]).await.ok();
    external.run(&["restore", "--move", "saved"]).await.ok();
    assert_every_command_fails(&embedded, "with DATABASE_URL").await;
    let moved = external.start().await;
    moved.cli(&["halt"]).await.ok();
    stop(moved).await;
    assert_every_command_fails(&embedded, "with DATABASE_URL").await;

    external.run(&["backup", "back"]).await.ok();
    fs::remove_dir_all(embedded.data_dir().join("postgres")).unwrap();
    embedded.run(&["restore", "back"]).await.ok();
    stop(embedded.start().await).await;
    fs::remove_dir_all(embedded.data_dir().join("postgres")).unwrap();
    assert_every_command_fails(&embedded, "is missing").await;
}

#[tokio::test]
async fn an_empty_or_different_external_database_is_refused() {
    let setup = Setup::new().await;
    stop(setup.start().await).await;
    let switched = setup.clone().env("DATABASE_URL", Database::new().await.url());
    assert_every_command_fails(&switched, "it is empty").await;

    // With the same signing key, so that the key check does not refuse it.
    let key_file = setup.data_dir().join("signing-key.pem");
    let other = elsewhere(&switched, "other").env("AAA_SIGNING_KEY_FILE", key_file.display());
    stop(other.start().await).await;
    assert_every_command_fails(&switched, "another gateway's database").await;
}

#[tokio::test]
async fn a_failed_first_start_does_not_bind_the_directory() {
    let setup = Setup::bare().await;
    let unreachable = format!("postgres://aaa@localhost/db?host={}", setup.data_dir().display());
    assert_eq!(setup.clone().env("DATABASE_URL", unreachable).run(&["serve"]).await.code, 1);
    assert!(setup.data_dir().join("signing-key.pem").exists());
    let gateway = setup.start().await;
    assert_eq!(generated(&gateway, "a2a-token").verdict_on("deploy").await, "HOLD_888");
}

#[tokio::test]
async fn a_database_that_was_rolled_back_is_treated_as_restored() {
    let setup = Setup::new().await.rules(RULES);
    let original = setup.start().await;
    let sealed = original.agent().ask("ping").await;
    stop_for_a_move(original).await;
    // An exact copy, made without this data directory.
    setup.run(&["backup", "saved"]).await.ok();
    let copy = Database::new().await;
    let copier = elsewhere(&setup, "copy").env("DATABASE_URL", copy.url());
    copier.run(&["restore", "--move", "saved"]).await.ok();

    let mut gateway = setup.start().await;
    assert_eq!(count_events(&gateway, "gateway_restored").await, 0);
    redeem_ping(&gateway.agent(), &sealed).await.ok();
    gateway.cli(&["audit", "checkpoint"]).await.ok();
    let block_count = setup.database().count("audit_blocks").await;
    until("database.json to have the last block", async || {
        let record = fs::read_to_string(setup.data_dir().join("database.json")).unwrap();
        record.parse::<Value>().unwrap()["database"]["lastBlock"][0].as_i64() >= Some(block_count)
    })
    .await;
    gateway.kill().await;

    let mut gateway = setup.clone().env("DATABASE_URL", copy.url()).start().await;
    assert_mentions(&gateway.cli(&["halt", "--status"]).await.ok(), "rolled back");
    gateway.agent().try_ask("ping").await.refused(403, "suspended");
    end_quarantine(&gateway).await;
    redeem_ping(&gateway.agent(), &sealed).await.refused(409, "restored");
    gateway.crash_and_restart().await;
    assert_eq!(gateway.agent().verdict_on("ping").await, "SEAL");
    gateway.cli(&["audit", "verify"]).await.ok();
}
