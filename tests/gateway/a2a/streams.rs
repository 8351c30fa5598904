use futures_util::StreamExt;
use futures_util::future::join_all;

use crate::support::*;

async fn subscribe(agent: &Caller, task: &Value) -> Events {
    let client = Client { binding: Binding::JsonRpc, caller: agent.clone() };
    let mut events = client.stream("SubscribeToTask", json!({"id": task["id"]})).await.unwrap();
    assert_eq!(events.next().await.unwrap()["task"]["id"], task["id"]);
    events
}

async fn verdicts(events: Events) -> Vec<Value> {
    each(&events.rest().await.into(), "/statusUpdate/metadata/verdict")
}

#[tokio::test]
async fn line_separators_are_escaped_and_a_quiet_stream_gets_comments() {
    let gateway = Gateway::start().await;
    let request = gateway.agent().calling(
        "/a2a",
        "SendStreamingMessage",
        json!({"message": message("a\u{2028}b\u{85}")}),
    );
    let response = request.send().await.unwrap();
    assert_eq!(response.headers()["cache-control"], "no-cache");
    assert_eq!(response.headers()["x-accel-buffering"], "no");
    let lines: Vec<String> = Events::lines(response).take(3).collect().await;
    assert_mentions(&lines[0], r#""a\u2028b\u0085""#);
    assert_eq!(lines[1..], ["", ":"]);
}

#[tokio::test]
async fn a_hold_from_before_a_restart_streams_its_decision_from_another_replica() {
    let mut gateway = Gateway::start().await;
    let task = gateway.agent().ask("deploy").await;
    gateway.crash_and_restart().await;
    let (events, other) = (subscribe(&gateway.agent(), &task).await, gateway.setup.start().await);
    other.admin().approve(&task).await.ok();
    assert_eq!(verdicts(events).await, ["SEAL"]);
}

#[tokio::test]
async fn a_stream_that_missed_every_notice_still_gets_each_status_in_order() {
    let (judge, setup) = (Judge::start().await, Setup::new().await);
    let link = Link::to(setup.database()).await;
    let cut_off =
        setup.clone().env("DATABASE_URL", setup.database().url_through(link.address)).start().await;
    let deciding = setup.judge(&judge).start().await;
    judge.stall();
    let task = deciding.agent().ask_without_waiting("HOLD").await;
    let events = subscribe(&cut_off.agent(), &task).await;

    link.set(LinkState::Cut);
    judge.recover();
    deciding.agent().wait_for_verdict(&task, "HOLD_888").await;
    deciding.admin().reject(&task).await.ok();
    cut_off.logged("the database is unavailable").await;
    link.set(LinkState::Up);
    assert_eq!(verdicts(events).await, ["HOLD_888", "VOID"]);
}

#[tokio::test]
async fn streams_take_no_database_connection_and_an_unread_one_delays_nobody() {
    let gateway = Gateway::start().await;
    let (agent, large) = (gateway.agent(), gateway.agent().ask("x".repeat(4_000_000)).await);
    let subscribing = agent.calling("/a2a", "SubscribeToTask", json!({"id": large["id"]}));
    let _never_read = subscribing.send().await.unwrap();
    let small = agent.ask("deploy").await;
    let streams = join_all((0..100).map(|_| subscribe(&agent, &small))).await;
    let reader = subscribe(&agent, &large).await;
    let sessions =
        "pg_stat_activity WHERE datname = current_database() AND application_name = 'aaa-gateway'";
    assert!(gateway.database().count(sessions).await <= 11);

    for task in [&large, &small] {
        gateway.admin().approve(task).await.ok();
    }
    for stream in streams.into_iter().chain([reader]) {
        assert_eq!(verdicts(stream).await, ["SEAL"]);
    }
}

#[tokio::test]
async fn a_suspended_agent_is_not_told_of_an_approval() {
    let gateway = Gateway::start().await;
    let task = gateway.agent().ask("deploy").await;
    let mut events = Events::from_sse(
        gateway
            .agent()
            .calling("/a2a", "SubscribeToTask", json!({"id": task["id"]}))
            .send()
            .await
            .unwrap(),
    );
    events.next().await.unwrap();
    gateway.admin().post("/operator/agents/default/suspend", "").await.ok();
    gateway.admin().approve(&task).await.ok();
    assert_eq!(each(&events.rest().await.into(), "/error/code"), [403]);
}

#[tokio::test]
async fn a_stream_ends_with_the_token_that_opened_it() {
    let gateway = Gateway::start().await;
    let agent = gateway.new_agent("bot").await;
    let task = agent.ask("deploy").await;
    let events = Events::from_sse(
        agent.calling("/a2a", "SubscribeToTask", json!({"id": task["id"]})).send().await.unwrap(),
    );
    gateway.admin().post("/operator/agents/bot/rotate", "").await.ok();
    gateway.admin().approve(&task).await.ok();
    assert_eq!(each(&events.rest().await.into(), "/error/code"), [json!(null), json!(401)]);
}

#[tokio::test]
async fn replicas_tell_each_other_of_a_decision_and_do_not_wait_for_the_poll() {
    let gateway = Gateway::start().await;
    let mut listener =
        sqlx::postgres::PgListener::connect(&gateway.database().url()).await.unwrap();
    listener.listen("aaa_tasks").await.unwrap();
    let task = gateway.agent().ask("deploy").await;
    gateway.admin().approve(&task).await.ok();
    let change = format!("{}:2", text(&task["id"])[4..].replace('-', ""));
    let heard = async { while !listener.recv().await.unwrap().payload().contains(&change) {} };
    tokio::time::timeout(PATIENCE, heard).await.unwrap();
}
