//! `aaa rules replay` over histories of two sizes: its time, and its memory.

use crate::support::{Database, json, tool_call};
use crate::{run_measured, setup, stop};

pub async fn run() {
    let gateway = setup().await.rules(include_str!("../../rules/openclaw.toml")).start().await;
    let database = Database::private(&gateway.setup.data_dir());
    for (tool, args) in [("session_status", json!({})), ("exec", json!({"command": "cargo test"}))]
    {
        let task = gateway.agent().ask(tool_call(tool, args)).await;
        gateway.admin().reject(&task).await;
    }
    gateway.setup.write(
        "next.toml",
        "[[rule]]\nname = 'reckless'\nwhen = 'tool == \"exec\"'\nthen = 'seal'",
    );

    for (copies, tasks) in [(49_999, 100_000), (9, 1_000_000)] {
        database.copy_tasks(copies).await;
        database.execute("VACUUM ANALYZE tasks").await;
        let (report, seconds, peak) =
            run_measured(&gateway, &["rules", "replay", "next.toml", "--json"]).await;
        assert_eq!((&report["tasks"], &report["dangerous"]), (&json!(tasks), &json!(tasks / 2)));
        println!("{:<44}{seconds:>9.1} s    {peak:.1} MB", format!("replay of {tasks} tasks"));
    }
    stop(gateway).await;
}
