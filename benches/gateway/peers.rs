//! The official A2A servers, from their packages, under the gateway's own load.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

use crate::load::Measured;
use crate::sends::{SMALL, load};
use crate::support::Database;

fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

async fn prepare(command: &mut Command) {
    assert!(command.status().await.unwrap().success(), "{command:?}");
}

pub async fn rust() -> Measured {
    let (package, target) = (in_project("benches/peers/rust"), in_project("target/peer"));
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--quiet", "--release", "--locked", "--target-dir"]).arg(&target);
    prepare(cargo.current_dir(package)).await;
    let mut server = Command::new(target.join("release/rust-peer"));
    let mut server = server.stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let measured = load(&lines.next_line().await.unwrap().unwrap(), "/", 64, SMALL).await;
    server.kill().await.unwrap();
    measured
}

pub async fn python() -> Measured {
    prepare(Command::new(in_project("tests/interop/install")).arg("clients")).await;
    let database = Database::new().await;
    let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut server = Command::new(in_project("target/interop/tests/bin/uvicorn"));
    server.args(["python_peer:app", "--workers=2", "--no-access-log", "--timeout-keep-alive=60"]);
    server.arg(format!("--port={}", address.port())).env("DATABASE_URL", database.url());
    server.current_dir(in_project("benches/peers")).stderr(Stdio::piped());
    let mut server = server.spawn().unwrap();
    let (mut log, mut workers) = (BufReader::new(server.stderr.take().unwrap()).lines(), 0);
    while workers < 2 {
        workers += u8::from(log.next_line().await.unwrap().unwrap().contains("startup complete"));
    }
    tokio::spawn(async move { while let Ok(Some(_)) = log.next_line().await {} });
    crate::support::until("its port", async || std::net::TcpStream::connect(address).is_ok()).await;
    let measured = load(&format!("http://{address}"), "/", 64, SMALL).await;
    // Killing it outright would leave its workers behind.
    kill(Pid::from_raw(server.id().unwrap().cast_signed()), Signal::SIGTERM).unwrap();
    server.wait().await.unwrap();
    assert_eq!(database.count("tasks").await.unsigned_abs(), measured.answered);
    measured
}
