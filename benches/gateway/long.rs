//! Ten minutes of sends from 1,000 agents, and then reading what they left.

use std::cell::Cell;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};

use crate::console::Console;
use crate::load::{Latencies, Load};
use crate::sends::{SMALL, assert_sealed, by_rule, sealing, send_of, text_of};
use crate::support::{Caller, Database, Gateway, json, message, tool_call};
use crate::{megabytes, report_memory, stop};

const AGENTS: usize = 1000;
const MINUTES: u32 = 10;
const TASKS: u64 = 5_000_000;
const HOLDS: usize = 100_000;
const DECIDED: usize = 10_000;

pub async fn run() {
    let gateway = by_rule().await;
    let mut agents = Vec::new();
    for number in 0..AGENTS {
        agents.push(gateway.new_agent(&format!("agent{number}")).await);
    }
    fill(&gateway, &agents).await;
    hold(&gateway, &agents).await;
    settle(&Database::private(&gateway.setup.data_dir())).await;

    let setup = gateway.setup.clone();
    stop(gateway).await;
    let started = Instant::now();
    let gateway = setup.start().await;
    println!("{:<44}{:>9.2} s", "start, Postgres included", started.elapsed().as_secs_f64());
    read(&gateway, &agents[7].at(&gateway)).await;
    stop(gateway).await;
}

async fn fill(gateway: &Gateway, agents: &[Caller]) {
    let tokens: Vec<&str> = agents.iter().map(|agent| agent.token.as_str()).collect();
    let body = send_of(text_of(SMALL));
    let load = Load { tokens: &tokens, ..sealing(&gateway.url, &body) };
    let (mut connections, sent) = (load.connect().await, Cell::new(0));
    for minute in (1..).take_while(|minute| *minute <= MINUTES || sent.get() < TASKS) {
        let measured = load.run(&mut connections, Duration::from_secs(60), &sent).await;
        let memory = megabytes(gateway.pid(), "VmRSS").unwrap_or(f64::NAN);
        let case = format!("minute {minute}, up to {} tasks", sent.get());
        println!("{case:<44}{measured}   {memory:.1} MB");
    }
    report_memory("memory, at most", gateway, "VmHWM");
    assert_sealed(gateway, sent.get()).await;
}

async fn hold(gateway: &Gateway, agents: &[Caller]) {
    let (admin, started) = (gateway.admin(), Instant::now());
    let hold = async |number: usize| {
        let args = json!({"service": "billing", "release": number, "environment": "production"});
        let task = agents[number % AGENTS].ask(tool_call("deploy", args)).await;
        assert_eq!(task["metadata"]["verdict"], "HOLD_888");
        if number < DECIDED {
            admin.approve(&task).await.ok();
        }
    };
    stream::iter(0..HOLDS + DECIDED).for_each_concurrent(64, hold).await;
    let rate = (HOLDS + DECIDED) as f64 / started.elapsed().as_secs_f64();
    println!("{:<44}{rate:>9.0} /s", "send, held");
}

/// Waits until the search index has caught up, and does what autovacuum soon would.
async fn settle(database: &Database) {
    let started = Instant::now();
    let behind = "(SELECT FROM tasks
        WHERE created_at >= (SELECT coalesce(max(until), '-infinity') FROM search_spans) LIMIT 501) rest";
    while database.count(behind).await > 500 {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    println!("{:<44}{:>9.0} s", "the search index catches up", started.elapsed().as_secs_f64());
    database.execute("VACUUM ANALYZE tasks, search_spans, tallies").await;
    let size = database.texts("SELECT pg_size_pretty(pg_database_size(current_database()))").await;
    println!("{:<44}{:>12}", "the database", size[0]);
}

async fn read(gateway: &Gateway, agent: &Caller) {
    let console = Console::sign_in(gateway).await;
    for (page, expected) in [
        ("", "100,000 waiting"),
        ("?agent=agent7", "100 found"),
        ("?q=production", "Newer holds"),
        ("?q=absent", "0 found"),
        ("/history", "Older tasks"),
        ("/history?agent=agent7", "Older tasks"),
        ("/history?state=voided", "No task matches"),
        ("/history?q=staging+cluster", "Older tasks"),
        ("/history?q=job1234567", "data-id"),
        ("/history?q=billing&agent=agent7", "Older tasks"),
        ("/history?q=job", "Older tasks"),
        ("/history?rule=absent", "No task matches"),
        ("/history?q=absent", "No task matches"),
        ("/overview", "Median decision"),
    ] {
        time(&format!("/console{page}"), async || console.read(page, expected).await).await;
    }
    let admin = gateway.admin();
    time("/operator/holds", async || admin.get("/operator/holds").await.ok()).await;
    time("ListTasks", async || agent.get("/a2a/rest/tasks").await.ok()).await;
    let join = || json!({"message": message(text_of(SMALL)), "metadata": {"join": true}});
    time("send, joining", async || agent.post("/a2a/rest/message:send", join()).await.ok()).await;
}

async fn time<T>(case: &str, request: impl AsyncFn() -> T) {
    println!("{case:<44}{}", Latencies::of(0..20, async |_| request().await).await.0);
}
