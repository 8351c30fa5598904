//! What sealing the log costs a send, and how fast the log verifies.

use std::time::Instant;

use crate::sends::{SMALL, sends};
use crate::support::{Database, Gateway, SEAL_ALL, Value};
use crate::{run_measured, setup, stop};

pub async fn run() {
    // In the order A B B A, so that a machine that drifts favours neither.
    let (first, (earlier, second)) = (unsealed().await, sealed().await);
    stop(earlier).await;
    let ((gateway, third), fourth) = (sealed().await, unsealed().await);
    let (with, without) = ((second + third) / 2.0, (first + fourth) / 2.0);
    println!(
        "{:<44}{with:>9.0} /s   {:.3} of unsealed",
        "send, with the log being sealed",
        with / without
    );

    let started = Instant::now();
    let export = gateway.cli(&["audit", "export"]).await.ok();
    let rate = export.lines().count() as f64 / started.elapsed().as_secs_f64();
    println!("{:<44}{rate:>9.0} /s", "export");
    let export = gateway.setup.write("log.jsonl", export);
    for (case, file) in
        [("verify, an export", Some(export.as_str())), ("verify, live, with every task", None)]
    {
        let arguments: Vec<&str> = ["audit", "verify", "--json"].into_iter().chain(file).collect();
        let (report, seconds, peak): (Value, _, _) = run_measured(&gateway, &arguments).await;
        let events = report["events"].as_f64().unwrap();
        println!("{case:<44}{:>9.0} /s   {peak:.1} MB for {events} events", events / seconds);
    }
    stop(gateway).await;
}

async fn sealed() -> (Gateway, f64) {
    let gateway = setup().await.rules(SEAL_ALL).start().await;
    let per_second = sends(&gateway, "/a2a", 64, SMALL).await.per_second;
    // Its rows' first vacuum must not fall into the next run.
    Database::private(&gateway.setup.data_dir()).execute("VACUUM ANALYZE").await;
    (gateway, per_second)
}

/// The product has no switch for it, so this takes the sealer's lock away.
async fn unsealed() -> f64 {
    let gateway = setup().await.rules(SEAL_ALL).start().await;
    let mut lock = Database::private(&gateway.setup.data_dir()).connect().await;
    sqlx::raw_sql("SELECT pg_advisory_lock(888, 1)").execute(&mut lock).await.unwrap();
    let per_second = sends(&gateway, "/a2a", 64, SMALL).await.per_second;
    stop(gateway).await;
    per_second
}
