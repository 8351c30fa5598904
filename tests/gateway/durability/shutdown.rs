use std::fs::File;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::*;

/// Processes stopped by SIGSTOP, which are resumed if the test fails.
struct StoppedProcesses(Vec<Pid>);

impl Drop for StoppedProcesses {
    fn drop(&mut self) {
        for pid in self.0.iter().filter(|_| std::thread::panicking()) {
            kill(*pid, Signal::SIGCONT).ok();
        }
    }
}

#[tokio::test]
async fn sigterm_finishes_with_a_frozen_embedded_postgres() {
    let setup = Setup::bare().await.env("A2A_TOKEN", AGENT_TOKEN);
    let mut gateway = setup.start().await;
    let task = gateway.agent().ask("deploy").await;
    let children = "SELECT pid::text FROM pg_stat_activity
        WHERE application_name = 'aaa-gateway' OR backend_type IN ('checkpointer', 'walwriter')";
    let mut pids = Database::private(&setup.data_dir()).texts(children).await;
    let pid_file = std::fs::read_to_string(setup.data_dir().join("postgres/data/postmaster.pid"));
    pids.extend(pid_file.unwrap().lines().next().map(str::to_owned));
    let stopped =
        StoppedProcesses(pids.iter().map(|pid| Pid::from_raw(pid.parse().unwrap())).collect());
    for pid in &stopped.0 {
        kill(*pid, Signal::SIGSTOP).ok();
    }

    gateway.terminate();
    gateway.exited_cleanly().await;
    // Every Postgres process holds the lock on its directory.
    let directory = File::open(setup.data_dir().join("postgres")).unwrap();
    until("every Postgres process to exit", async || directory.try_lock().is_ok()).await;
    drop((directory, stopped));
    assert_eq!(setup.start().await.agent().reread(&task).await, task);
}

#[tokio::test]
async fn sigterm_finishes_with_a_frozen_external_postgres() {
    let setup = Setup::new().await;
    let link = Link::to(setup.database()).await;
    let url = setup.database().url_through(link.address);
    let mut gateway = setup.env("DATABASE_URL", url).start().await;
    gateway.agent().ask("deploy").await;
    link.set(LinkState::Stalled);
    gateway.terminate();
    gateway.exited_cleanly().await;
}
