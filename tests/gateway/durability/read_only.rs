use std::time::Instant;

use futures_util::future::join_all;

use super::*;

const GATEWAY_SESSIONS: &str =
    "pg_stat_activity WHERE datname = current_database() AND application_name = 'aaa-gateway'";

/// Sets the default for new sessions. Each session keeps the value that it started with.
async fn set_read_only(database: &Database, is_read_only: bool) {
    let alter = format!(
        "BEGIN READ WRITE;
        DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET default_transaction_read_only = {is_read_only}', current_database()); END $$;
        COMMIT"
    );
    database.execute(&alter).await;
}

async fn restart_sessions_read_only(database: &Database) {
    set_read_only(database, true).await;
    database
        .execute(&format!("SELECT pg_terminate_backend(pid, 5000) FROM {GATEWAY_SESSIONS}"))
        .await;
}

#[tokio::test]
async fn pooled_connections_are_writable_once_the_database_is() {
    let gateway = Setup::new().await.rules(SEAL_ALL).start().await;
    let (agent, admin) = (gateway.agent(), gateway.admin());
    restart_sessions_read_only(gateway.database()).await;
    // Reads keep working, and fill the pool with read-only sessions.
    for reply in join_all((0..32).map(|_| admin.get("/operator/holds"))).await {
        reply.ok();
    }
    assert_eq!(agent.try_ask("deploy").await.status, 503);

    set_read_only(gateway.database(), false).await;
    assert_eq!(agent.verdict_on("deploy").await, "SEAL");
    gateway.cli(&["halt"]).await.ok();
    assert_eq!(agent.verdict_on("deploy").await, "HOLD_888");
    let create_agent =
        |index| admin.post("/operator/agents", json!({"name": format!("bot{index}")}));
    until("every pooled connection to accept writes", async || {
        let names = (0..16).map(|_| rand::random::<u64>());
        join_all(names.map(create_agent)).await.iter().all(|reply| reply.status == 200)
    })
    .await;
}

#[tokio::test]
async fn halt_succeeds_while_only_the_writer_has_a_writable_session() {
    let gateway = Setup::new().await.rules(SEAL_ALL).start().await;
    let agent = gateway.agent();
    assert_eq!(agent.verdict_on("deploy").await, "SEAL");
    set_read_only(gateway.database(), true).await;
    let terminate = format!(
        "SELECT pg_terminate_backend(pid, 5000) FROM {GATEWAY_SESSIONS}
        AND query NOT LIKE '%INSERT INTO tasks%'"
    );
    gateway.database().execute(&terminate).await;
    assert_eq!(agent.verdict_on("deploy").await, "SEAL");
    gateway.cli(&["halt"]).await.ok();
    assert_ne!(agent.try_ask("deploy").await.body["task"]["metadata"]["verdict"], "SEAL");
}

#[tokio::test]
async fn ready_fails_while_the_server_is_read_only() {
    let postgres = TestPostgres::start(&[]).await;
    let gateway = postgres.create_setup().await.start().await;
    gateway.agent().get("/ready").await.ok();
    postgres.reload_setting("default_transaction_read_only", "on").await;
    wait_until_not_ready(&gateway, "read-only").await;
    assert_mentions(&gateway.admin().get("/metrics").await.text, "aaa_database_writable 0");
    postgres.reload_setting("default_transaction_read_only", "off").await;
    wait_until_ready(&gateway).await;
    assert_mentions(&gateway.admin().get("/metrics").await.text, "aaa_database_writable 1");
}

/// Runs the PL/pgSQL `statement` before every insert into the audit log.
async fn create_insert_trigger(database: &Database, statement: &str) {
    let trigger = format!(
        "CREATE FUNCTION on_insert() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {statement}; RETURN NULL; END $$;
        CREATE TRIGGER on_insert BEFORE INSERT ON audit_log EXECUTE FUNCTION on_insert()"
    );
    database.execute(&trigger).await;
}

#[tokio::test]
async fn ready_fails_while_writes_report_a_full_disk() {
    let gateway = Gateway::start().await;
    create_insert_trigger(gateway.database(), "RAISE disk_full").await;
    wait_until_not_ready(&gateway, "disk is full").await;
    gateway.database().execute("DROP TRIGGER on_insert ON audit_log").await;
    wait_until_ready(&gateway).await;
}

#[tokio::test]
async fn ready_probes_at_most_once_a_second_and_stores_nothing() {
    let gateway = Gateway::start().await;
    let (database, anonymous) = (gateway.database(), gateway.caller(""));
    database.execute("CREATE TABLE probes ()").await;
    create_insert_trigger(database, "INSERT INTO probes DEFAULT VALUES").await;
    let (row_count, started) = (database.count("audit_log").await, Instant::now());
    for _ in 0..100 {
        anonymous.get("/ready").await.ok();
    }
    let max_probe_count = started.elapsed().as_secs().cast_signed() + 1;
    assert!((1..=max_probe_count).contains(&database.count("probes").await));
    assert_eq!(database.count("audit_log").await, row_count);
}
