//! Answered means committed, and what cannot be committed is not answered.

mod fsync;
mod read_only;
mod shutdown;

use futures_util::future::join_all;

use crate::support::*;

async fn wait_until_ready(gateway: &Gateway) {
    until("/ready to pass", async || gateway.agent().get("/ready").await.status == 200).await;
}

async fn wait_until_not_ready(gateway: &Gateway, cause: &str) {
    until(&format!("/ready to fail with {cause:?}"), async || {
        let reply = gateway.agent().get("/ready").await;
        reply.status == 503 && reply.text.contains(cause)
    })
    .await;
}

async fn refuse_inserts(database: &Database, table: &str, condition: &str) {
    let trigger = format!(
        "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'refused'; END $$;
        CREATE TRIGGER refuse BEFORE INSERT ON {table} FOR EACH ROW WHEN ({condition}) EXECUTE FUNCTION refuse()"
    );
    database.execute(&trigger).await;
}

#[tokio::test]
async fn without_the_database_the_answer_is_503_until_it_is_back() {
    let setup = Setup::new().await.rules(SEAL_ALL);
    let link = Link::to(setup.database()).await;
    let gateway =
        setup.clone().env("DATABASE_URL", setup.database().url_through(link.address)).start().await;
    let (agent, task) = (gateway.agent(), gateway.agent().ask("before").await);
    for outage in [LinkState::Cut, LinkState::Stalled] {
        link.set(outage);
        let params = json!({"message": message("during")});
        let replies = tokio::join!(
            agent.rpc("/a2a", "SendMessage", params.clone()),
            agent.rpc("/a2a/message/send", "SendMessage", params.clone()),
            agent.rpc("/a2a", "GetTask", json!({"id": task["id"]})),
            agent.get("/a2a/rest/tasks"),
            agent.get("/ready"),
        );
        for reply in <[Reply; 5]>::from(replies) {
            assert_eq!(reply.refused(503, "database is unavailable").headers["retry-after"], "1");
        }
        agent.get("/health").await.ok();

        link.set(LinkState::Up);
        until("sends", async || agent.try_ask("after").await.status == 200).await;
        until("lists", async || agent.get("/a2a/rest/tasks").await.status == 200).await;
    }
}

#[tokio::test]
async fn links_that_stall_for_good_do_not_use_up_the_pool() {
    let setup = Setup::new().await;
    let link = Link::to(setup.database()).await;
    let gateway =
        setup.clone().env("DATABASE_URL", setup.database().url_through(link.address)).start().await;
    let admin = gateway.admin();
    let list = || admin.get("/operator/holds");
    // Every pooled connection is made to wait in mid-query, and is then never answered.
    let mut locker = setup.database().connect().await;
    sqlx::raw_sql("BEGIN; LOCK TABLE tasks").execute(&mut locker).await.unwrap();
    tokio::join!(join_all((0..8).map(|_| list())), async {
        until("waiting queries", async || setup.database().count("pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'").await >= 7).await;
        link.set(LinkState::Stalled);
    });
    drop(locker);
    link.set(LinkState::Up);
    until("lists", async || list().await.status == 200).await;
}

#[tokio::test]
async fn connections_that_died_while_idle_cost_no_request() {
    let gateway = Setup::new().await.rules(SEAL_ALL).start().await;
    let task = gateway.agent().ask("before").await;
    gateway.agent().reread(&task).await;
    let others =
        "pg_stat_activity WHERE datname = current_database() AND application_name = 'aaa-gateway'";
    gateway
        .database()
        .execute(&format!("SELECT pg_terminate_backend(pid, 5000) FROM {others}"))
        .await;
    assert_eq!(gateway.agent().verdict_on("after").await, "SEAL");
    assert_eq!(gateway.agent().reread(&task).await, task);
}

#[tokio::test]
async fn one_bad_row_fails_alone() {
    let gateway = Setup::new().await.rules(SEAL_ALL).start().await;
    refuse_inserts(gateway.database(), "tasks", "NEW.request LIKE '%poison%'").await;
    let agent = gateway.agent();
    // A slow commit makes the sends behind it share a batch.
    let slow = "CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(0.01); RETURN NULL; END $$;
        CREATE TRIGGER dawdle BEFORE INSERT ON tasks EXECUTE FUNCTION dawdle()";
    gateway.database().execute(slow).await;
    let replies = join_all(
        (0..60).map(|index| agent.try_ask(if index % 10 == 5 { "poison" } else { "fine" })),
    )
    .await;
    let statuses: Vec<u16> = replies.iter().map(|reply| reply.status.as_u16()).collect();
    assert_eq!(
        statuses,
        (0..60).map(|index| if index % 10 == 5 { 500 } else { 200 }).collect::<Vec<_>>()
    );
    assert_eq!(gateway.database().count("tasks").await, 54);
}

#[tokio::test]
async fn no_change_is_stored_without_its_audit_event() {
    let gateway = Gateway::start().await;
    let task = gateway.agent().ask("deploy").await;
    refuse_inserts(gateway.database(), "audit_log", "true").await;
    gateway.agent().try_ask("another").await.refused(500, "internal");
    gateway.admin().approve(&task).await.refused(500, "internal");
    gateway.admin().post("/operator/agents", json!({"name": "bot"})).await.refused(500, "internal");
    assert_eq!(gateway.agent().reread(&task).await, task);
    assert_eq!(
        (gateway.database().count("tasks").await, gateway.database().count("accounts").await),
        (1, 2)
    );
}

#[tokio::test]
async fn commits_are_synchronous_even_where_the_database_says_otherwise() {
    let setup = Setup::new().await;
    let lax = "DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET synchronous_commit = off', current_database()); END $$";
    setup.database().execute(lax).await;
    let gateway = setup.start().await;
    refuse_inserts(setup.database(), "audit_log", "current_setting('synchronous_commit') <> 'on'")
        .await;
    assert_eq!(gateway.new_agent("bot").await.verdict_on("deploy").await, "HOLD_888");
}

#[tokio::test]
async fn every_answer_given_before_a_crash_is_there_after_it() {
    let mut gateway = Setup::new().await.rules(SEAL_ALL).env("AAA_RATE_LIMIT", 0).start().await;
    let (agent, answered) = (gateway.agent(), parking_lot::Mutex::new(Vec::new()));
    let keep_asking = async || {
        let request = || agent.posting("/a2a/rest/message:send", json!({"message": message("go")}));
        while let Ok(mut reply) = async { request().send().await?.json::<Value>().await }.await {
            answered.lock().push(reply["task"].take());
        }
    };
    tokio::join!(join_all((0..16).map(|_| keep_asking())), async {
        until("load", async || answered.lock().len() > 200).await;
        gateway.kill().await;
    });
    let gateway = gateway.setup.start().await;
    let (agent, events) = (gateway.agent(), gateway.database().events().await);
    for task in answered.into_inner() {
        assert_eq!(agent.reread(&task).await, task);
        assert_eq!(events.iter().filter(|event| event["task"]["id"] == task["id"]).count(), 1);
    }
}

#[tokio::test]
async fn a_database_that_is_down_is_not_flooded_with_connections() {
    let setup = Setup::new().await;
    let link = Link::to(setup.database()).await;
    let gateway =
        setup.clone().env("DATABASE_URL", setup.database().url_through(link.address)).start().await;
    let listening = "pg_stat_activity WHERE datname = current_database() AND query LIKE 'LISTEN%'";
    until("the listener", async || setup.database().count(listening).await == 1).await;
    let (before, since) = (link.connections_so_far(), std::time::Instant::now());
    link.set(LinkState::Cut);
    until("many attempts", async || link.connections_so_far() > before + 40).await;
    // Each of its few periodic tasks tries twice a second. A slow machine only lowers the rate.
    assert!(since.elapsed().as_secs() >= 1, "{}", gateway.log());
}
