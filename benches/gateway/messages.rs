//! Messages: how soon a waiting long poll hears of one, and what idle polls cost the database.

use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};

use crate::load::Latencies;
use crate::sends::{SMALL, text_of};
use crate::support::{Connection, Database, text};
use crate::{report_memory, setup, stop};

const AGENTS: usize = 1000;
const WATCHED: Duration = Duration::from_secs(10);

pub async fn run() {
    let setup =
        setup().await.env("AAA_TURNS_PER_PEER", 1_000_000).env("AAA_TURNS_PER_AGENT", 1_000_000);
    let gateway = setup.start().await;
    let database = Database::private(&setup.data_dir());
    let replica = setup.clone().env("DATABASE_URL", database.url()).start().await;
    let (alice, bob) = gateway.friends().await;
    for (case, reader, bytes, count) in [
        ("message to long poll, same replica", &bob, SMALL, 1000),
        ("message to long poll, other replica", &bob.at(&replica), SMALL, 1000),
        ("message to long poll, 64 KB", &bob, 64_000, 200),
        ("message to long poll, 4 MB", &bob, 4_000_000, 10),
    ] {
        let (mut heard, mut answered) = (Vec::new(), Vec::new());
        for _ in 0..count {
            let sending = async {
                // The poll is to be waiting by then.
                tokio::time::sleep(Duration::from_millis(3)).await;
                let (words, started) = (text_of(bytes), Instant::now());
                alice.tell("bob", words).await;
                started
            };
            let polling = async { (reader.next_message().await, Instant::now()) };
            let (started, (message, at)) = tokio::join!(sending, polling);
            heard.push(at - started);
            let started = Instant::now();
            assert_eq!(reader.answer(&message, "ok").await.ok()["state"], "completed");
            answered.push(started.elapsed());
        }
        println!("{case:<44}{}", Latencies::from(heard));
        println!("{:<44}{}", "  its reply", Latencies::from(answered));
    }
    stop(replica).await;

    let mut tokens = Vec::new();
    for number in 0..AGENTS {
        tokens.push(gateway.new_agent(&format!("agent{number}")).await.token);
    }
    let mut polls = Vec::new();
    for open in [AGENTS / 100, 10 * AGENTS] {
        let poll = async |number: usize| {
            let mut connection = Connection::open(&gateway.url).await.unwrap();
            let headers = format!("authorization: Bearer {}\r\n", tokens[number % AGENTS]);
            connection.send("GET", "/agents/me/inbox?wait=60", &headers, "").await.unwrap();
            connection
        };
        polls.extend(
            stream::iter(polls.len()..open).map(poll).buffered(32).collect::<Vec<_>>().await,
        );
        // Postgres publishes an idle session's counts within ten seconds.
        tokio::time::sleep(WATCHED + Duration::from_secs(1)).await;
        let before = transactions(&database).await;
        tokio::time::sleep(WATCHED).await;
        let rate = (transactions(&database).await - before) / WATCHED.as_secs_f64();
        println!("{:<44}{rate:>9.1} /s", format!("transactions with {open} idle long polls"));
    }
    report_memory("memory with those polls", &gateway, "VmRSS");
    alice.tell("bob", "still quick").await;
    assert_eq!(text(&bob.next_message().await["from"]), "alice");
    drop(polls);
    stop(gateway).await;
}

async fn transactions(database: &Database) -> f64 {
    let sum = database.texts("SELECT sum(xact_commit)::text FROM pg_stat_database").await;
    sum[0].parse().unwrap()
}
