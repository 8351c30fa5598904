use std::fs::{self, File};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::support::*;

async fn setup() -> Setup {
    Setup::bare().await.env("A2A_TOKEN", AGENT_TOKEN)
}

fn pid_file(setup: &Setup) -> std::path::PathBuf {
    setup.data_dir().join("postgres/data/postmaster.pid")
}

fn postmaster(setup: &Setup) -> Pid {
    Pid::from_raw(
        fs::read_to_string(pid_file(setup)).unwrap().lines().next().unwrap().parse().unwrap(),
    )
}

/// Every Postgres process holds the lock on its folder.
fn has_stopped(setup: &Setup) -> bool {
    File::open(setup.data_dir().join("postgres")).unwrap().try_lock().is_ok()
}

async fn stop(mut gateway: Gateway) {
    gateway.terminate();
    gateway.exited_cleanly().await;
    assert!(has_stopped(&gateway.setup));
}

#[tokio::test]
async fn it_is_durable_has_no_port_and_serves_one_gateway() {
    let setup = setup().await;
    let gateway = setup.start().await;
    let settings =
        "SELECT current_setting(unnest(array['fsync', 'synchronous_commit', 'listen_addresses']))";
    assert_eq!(Database::private(&setup.data_dir()).texts(settings).await, ["on", "on", ""]);

    assert_mentions(&setup.run(&["serve"]).await.stderr, "another gateway is using");
    gateway.agent().ask("the first is unharmed").await;
    stop(gateway).await;
}

#[tokio::test]
async fn it_is_started_again_after_kill_9_with_nothing_lost() {
    let gateway = setup().await.start().await;
    let task = gateway.agent().ask("deploy").await;
    kill(postmaster(&gateway.setup), Signal::SIGKILL).unwrap();
    gateway.logged("starting it again").await;
    until("recovery", async || gateway.agent().try_ask("after").await.status == 200).await;
    assert_eq!(gateway.agent().reread(&task).await, task);
    stop(gateway).await;
}

#[tokio::test]
async fn it_stops_when_the_gateway_is_killed() {
    let mut gateway = setup().await.start().await;
    assert!(!has_stopped(&gateway.setup));
    gateway.kill().await;
    until("Postgres to stop", async || has_stopped(&gateway.setup)).await;
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn it_starts_in_a_long_odd_path_and_over_a_stale_pid_file() {
    let setup = setup().await;
    let setup = setup.clone().env(
        "AAA_DATA_DIR",
        setup.data_dir().join("it's a \"long\", $odd näme ".repeat(5)).display(),
    );
    let first = setup.start().await;
    let (task, stale) =
        (first.agent().ask("deploy").await, fs::read_to_string(pid_file(&setup)).unwrap());
    stop(first).await;

    // As after a reboot: the file is left, and another process of that user has its number.
    let mut bystander = tokio::process::Command::new("sleep");
    let owner =
        std::os::unix::fs::MetadataExt::uid(&setup.data_dir().join("postgres").metadata().unwrap());
    let mut bystander = bystander.arg("600").uid(owner).kill_on_drop(true).spawn().unwrap();
    fs::write(
        pid_file(&setup),
        format!("{}\n{}", bystander.id().unwrap(), stale.split_once('\n').unwrap().1),
    )
    .unwrap();
    let second = setup.start().await;
    assert_eq!(second.agent().reread(&task).await, task);
    assert!(bystander.try_wait().unwrap().is_none());
    stop(second).await;
}
