//! Times the real binary on its own private Postgres, with default settings but for the rate
//! limit. `cargo bench --bench gateway -- NAME` runs one group. `docs/performance.md` has the method.

#![expect(clippy::unwrap_used, clippy::panic, reason = "a wrong reply must end the benchmark")]

#[expect(dead_code, unused_imports, reason = "the tests use the rest of it")]
#[path = "../../tests/gateway/support/mod.rs"]
mod support;

mod audit;
mod console;
mod load;
mod long;
mod messages;
mod peers;
mod replay;
mod sends;
mod streams;
mod wide;

use std::process::Stdio;
use std::time::{Duration, Instant};

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use support::{ADMIN_TOKEN, AGENT_TOKEN, Gateway, Setup, Value};

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let chosen: Vec<String> =
        std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let wanted = |group: &str| chosen.is_empty() || chosen.iter().any(|word| word == group);
    let (_, most_files) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
    setrlimit(Resource::RLIMIT_NOFILE, most_files, most_files).unwrap();
    if wanted("compare") {
        sends::compare().await;
    }
    if wanted("messages") {
        messages::run().await;
    }
    if wanted("sends") {
        sends::run().await;
    }
    if wanted("streams") {
        streams::run().await;
    }
    if wanted("wide") {
        wide::run().await;
    }
    if wanted("audit") {
        audit::run().await;
    }
    if wanted("replay") {
        replay::run().await;
    }
    if wanted("long") {
        long::run().await;
    }
}

async fn setup() -> Setup {
    Setup::bare()
        .await
        .env("A2A_TOKEN", AGENT_TOKEN)
        .env("AAA_ADMIN_TOKEN", ADMIN_TOKEN)
        .env("AAA_RATE_LIMIT", 0)
}

async fn stop(mut gateway: Gateway) {
    gateway.terminate();
    gateway.exited_cleanly().await;
}

/// Runs a command that prints JSON, and gives that, its seconds and its peak megabytes.
async fn run_measured(gateway: &Gateway, arguments: &[&str]) -> (Value, f64, f64) {
    let started = Instant::now();
    let command = gateway.setup.command(arguments).stdout(Stdio::piped()).spawn().unwrap();
    let (pid, mut peak) = (command.id().unwrap(), f64::NAN);
    let sample = async {
        loop {
            peak = megabytes(pid, "VmHWM").unwrap_or(peak);
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    let output = tokio::select! { output = command.wait_with_output() => output.unwrap(), never = sample => never };
    (serde_json::from_slice(&output.stdout).unwrap(), started.elapsed().as_secs_f64(), peak)
}

/// A figure from Linux's account of a process: `VmRSS` is resident now, and `VmHWM` at most.
fn megabytes(pid: u32, figure: &str) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let line = status.lines().find(|line| line.starts_with(figure))?;
    Some(line.split_whitespace().nth(1)?.parse::<f64>().ok()? * 1024.0 / 1e6)
}

fn report_memory(what: &str, gateway: &Gateway, figure: &str) {
    println!("{what:<44}{:>9.1} MB", megabytes(gateway.pid(), figure).unwrap_or(f64::NAN));
}
