//! Ten thousand open streams: their memory, and how soon one hears of an approval.

use std::time::Instant;

use futures_util::{StreamExt, stream};

use crate::load::Latencies;
use crate::support::{AGENT_TOKEN, Connection, Database, json, text};
use crate::{report_memory, setup, stop};

const STREAMS: usize = 10_000;
const APPROVALS: usize = 2_000;

pub async fn run() {
    let setup = setup().await.env("AAA_MAX_OPEN_HOLDS", STREAMS);
    let gateway = setup.start().await;
    let database = Database::private(&setup.data_dir());
    let replica = setup.clone().env("DATABASE_URL", database.url()).start().await;

    let agent = gateway.agent();
    let open = async |_| {
        let task = agent.ask("deploy").await;
        let mut connection = Connection::open(&gateway.url).await.unwrap();
        let path = format!("/a2a/rest/tasks/{}:subscribe", text(&task["id"]));
        let headers = format!("authorization: Bearer {AGENT_TOKEN}\r\n");
        connection.send("POST", &path, &headers, "").await.unwrap();
        read_until(&mut connection, "HOLD_888").await;
        (json!({"id": task["id"]}), connection)
    };
    let mut streams: Vec<_> =
        stream::iter(0..STREAMS).map(open).buffer_unordered(32).collect().await;
    let sessions = database.count("pg_stat_activity WHERE application_name = 'aaa-gateway'").await;
    println!("{:<44}{sessions:>9}", "database sessions of two replicas");

    for (case, reviewer) in [("same replica", gateway.admin()), ("other replica", replica.admin())]
    {
        let mut latencies = Vec::new();
        for (task, connection) in &mut streams[..APPROVALS] {
            let started = Instant::now();
            let heard = async {
                read_until(connection, "[888_JUDGE] SEAL").await;
                started.elapsed()
            };
            let (approval, latency) = tokio::join!(reviewer.approve(task), heard);
            approval.ok();
            latencies.push(latency);
        }
        println!("{:<44}{}", format!("approval to event, {case}"), Latencies::from(latencies));
        // Keep the number of open streams up.
        streams.drain(..APPROVALS);
        streams.extend(
            stream::iter(0..APPROVALS).map(open).buffer_unordered(32).collect::<Vec<_>>().await,
        );
    }
    report_memory("memory, at most with 10,000 streams", &gateway, "VmHWM");
    drop(streams);
    stop(replica).await;
    stop(gateway).await;
}

async fn read_until(stream: &mut Connection, text: &str) {
    while !String::from_utf8_lossy(stream.read_more().await.unwrap()).contains(text) {}
}
