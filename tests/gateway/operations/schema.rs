use futures_util::future::join_all;

use crate::support::*;

#[tokio::test]
async fn replicas_that_start_together_migrate_once() {
    let setup = Setup::new().await;
    let replicas = join_all((0..4).map(|_| setup.start())).await;
    let task = replicas[0].agent().ask("deploy").await;
    for replica in &replicas {
        assert_eq!(replica.agent().reread(&task).await, task);
    }
    assert_eq!(setup.database().count("gateway").await, 1);
}

#[tokio::test]
async fn a_newer_schema_stops_the_start_and_takes_a_running_replica_out_of_service() {
    let gateway = Gateway::start().await;
    gateway.agent().get("/ready").await.ok();
    let newer = "INSERT INTO _sqlx_migrations VALUES (9999, 'later', now(), true, '', 0)";
    gateway.database().execute(newer).await;

    gateway.agent().get("/ready").await.refused(503, "upgrade aaa");
    for command in [&["serve"][..], &["backup", "saved"], &["doctor"]] {
        let ran = gateway.cli(command).await;
        assert_eq!(ran.code, 1);
        assert_mentions(&(ran.stderr + &ran.stdout), "its schema is version 9999");
    }

    let foreign = "DELETE FROM _sqlx_migrations WHERE version = 9999;
        UPDATE _sqlx_migrations SET checksum = 'other'";
    gateway.database().execute(foreign).await;
    assert_mentions(&gateway.cli(&["serve"]).await.stderr, "another program or build");
}

#[tokio::test]
async fn a_draining_replica_is_not_ready_and_goes_on_serving() {
    let mut gateway = Setup::new().await.env("AAA_DRAIN_DELAY", "1h").start().await;
    gateway.terminate();
    until("draining", async || gateway.agent().get("/ready").await.status != 200).await;
    gateway.agent().get("/ready").await.refused(503, "shutting down");
    assert_eq!(gateway.agent().verdict_on("deploy").await, "HOLD_888");
    gateway.terminate();
    gateway.exited_cleanly().await;
}
