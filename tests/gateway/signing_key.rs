use std::fs;

use crate::support::*;

async fn key_ids(gateway: &Gateway) -> Vec<Value> {
    each(&gateway.caller("").get("/.well-known/jwks.json").await.ok()["keys"], "/kid")
}

#[tokio::test]
async fn after_a_rotation_old_signatures_verify_and_the_old_key_cannot_start() {
    let setup = Setup::new().await.rules(SEAL_ALL);
    let old = setup.start().await;
    let task = old.agent().ask("before").await;
    let receipt = old.cli(&["receipt", "get", text(&task["id"])]).await.ok();
    old.cli(&["audit", "checkpoint"]).await.ok();
    let [current, previous] =
        ["signing-key.pem", "previous-signing-key.pem"].map(|file| setup.data_dir().join(file));
    fs::rename(current, &previous).unwrap();

    // A rolling restart: for a while the old replica still writes.
    let new = setup.start().await;
    old.agent().ask("meanwhile").await;
    old.agent().get("/ready").await.refused(503, "restart it");
    assert_eq!(key_ids(&new).await[1..], key_ids(&old).await);
    new.cli(&["receipt", "redeem", &receipt, "before"]).await.ok();
    until("the log", async || setup.database().count("audit_log WHERE block IS NULL").await == 0)
        .await;
    assert_eq!(new.cli(&["audit", "verify", "--json"]).await.json()["tasks"], 2);

    let old_key = fs::read_to_string(&previous).unwrap();
    fs::remove_file(previous).unwrap();
    assert_eq!(key_ids(&setup.start().await).await, key_ids(&new).await);
    let refused = setup.env("AAA_SIGNING_KEY", old_key).run(&["serve"]).await;
    assert_mentions(&refused.stderr, "AAA_SIGNING_KEY is not the key");
}

#[tokio::test]
async fn a_lost_key_is_replaced_only_when_asked_and_on_the_record() {
    let mut gateway = Gateway::start().await;
    gateway.cli(&["audit", "checkpoint"]).await.ok();
    // It dies with an event that it could not seal.
    let mut sealer = gateway.database().connect().await;
    sqlx::raw_sql("SELECT pg_advisory_lock(888, 1)").execute(&mut sealer).await.unwrap();
    gateway.agent().ask("deploy").await;
    gateway.kill().await;
    drop(sealer);
    fs::remove_file(gateway.setup.data_dir().join("signing-key.pem")).unwrap();
    assert_mentions(&gateway.cli(&["serve"]).await.stderr, "--replace-lost-signing-key");

    let replaced = gateway.setup.start_with(&["--replace-lost-signing-key"]).await;
    assert_eq!(
        each(&replaced.database().events().await.into(), "/kind"),
        ["signing_key_set", "ruled", "lost_signing_key_replaced", "unsealed_events_adopted"]
    );
    replaced.cli(&["audit", "verify"]).await.ok();
}
