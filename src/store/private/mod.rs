//! A real Postgres that the gateway runs for itself, reachable only by a Unix socket in a
//! folder that no other user can enter.

mod binaries;
mod cluster;

use std::fs::{File, TryLockError};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError, TryRecvError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use sqlx::postgres::PgConnectOptions;
use std::os::unix::process::CommandExt;

use cluster::Cluster;

const CHECK_INTERVAL: Duration = Duration::from_millis(200);
const PROCESS_POLL_INTERVAL: Duration = Duration::from_millis(10);
/// Each signal, and how long Postgres has to exit before the next. After SIGQUIT, the immediate
/// shutdown, the postmaster kills its unresponsive children within 5 s. Only SIGINT writes a
/// checkpoint; after the others, the next start recovers every commit from the write-ahead log.
const SHUTDOWN_STEPS: [(Signal, Duration); 3] = [
    (Signal::SIGINT, Duration::from_secs(10)),
    (Signal::SIGQUIT, Duration::from_secs(7)),
    (Signal::SIGKILL, Duration::from_secs(1)),
];

/// Runs Postgres, starts it again when it dies, and stops it when dropped.
pub struct PrivatePostgres {
    options: PgConnectOptions,
    supervisor: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
    _claim: File,
}

/// A command's access to a folder's Postgres, whether a gateway runs it or the command must.
pub struct Visit(Host);

enum Host {
    Gateway(Cluster),
    Command(Box<PrivatePostgres>),
}

impl Visit {
    pub fn options(&self) -> PgConnectOptions {
        match &self.0 {
            Host::Gateway(cluster) => cluster.connect_options(),
            Host::Command(postgres) => postgres.options(),
        }
    }
}

impl PrivatePostgres {
    pub fn exists(data_dir: &Path) -> anyhow::Result<bool> {
        let exists = data_dir.join("postgres/data").try_exists();
        exists.with_context(|| format!("cannot read {}", data_dir.display()))
    }

    /// Blocks until Postgres accepts connections. It must not be called from async code.
    pub fn start(data_dir: &Path) -> anyhow::Result<Self> {
        let claim = claim(data_dir)?.with_context(|| in_use(data_dir))?;
        Self::run(data_dir, claim)
    }

    /// Blocks as `start` does.
    pub fn visit(data_dir: &Path) -> anyhow::Result<Visit> {
        Ok(Visit(match claim(data_dir)? {
            Some(claim) => Host::Command(Self::run(data_dir, claim)?.into()),
            None if Self::exists(data_dir)? => Host::Gateway(Cluster::open(data_dir)?),
            None => bail!(in_use(data_dir)),
        }))
    }

    fn run(data_dir: &Path, claim: File) -> anyhow::Result<Self> {
        let cluster = Cluster::open(data_dir)?;
        let server = Server::start(&cluster, || false)?;
        let options = cluster.connect_options();
        let (stop, stopped) = mpsc::channel();
        let supervisor = thread::spawn(move || supervise(&cluster, server, &stopped));
        Ok(Self { options, supervisor: Some((stop, supervisor)), _claim: claim })
    }

    pub fn options(&self) -> PgConnectOptions {
        self.options.clone()
    }
}

impl Drop for PrivatePostgres {
    fn drop(&mut self) {
        if let Some((stop, supervisor)) = self.supervisor.take() {
            drop(stop);
            supervisor.join().ok();
        }
    }
}

/// None if another process runs the folder's Postgres.
fn claim(data_dir: &Path) -> anyhow::Result<Option<File>> {
    let claim = File::create(data_dir.join("postgres.lock"))?;
    match claim.try_lock() {
        Err(TryLockError::WouldBlock) => Ok(None),
        locked => Ok(locked.map(|()| Some(claim))?),
    }
}

fn in_use(data_dir: &Path) -> String {
    format!("another gateway is using {}: stop it, or set another AAA_DATA_DIR", data_dir.display())
}

fn supervise(cluster: &Cluster, first: Server, stopped: &mpsc::Receiver<()>) {
    let mut server = Some(first);
    let mut pause = CHECK_INTERVAL;
    while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
        if server.as_mut().is_some_and(Server::is_running) {
            continue;
        }
        tracing::warn!("the private Postgres is not running; starting it again");
        drop(server.take());
        let is_canceled = || stopped.try_recv() == Err(TryRecvError::Disconnected);
        server = Server::start(cluster, is_canceled)
            .inspect_err(|error| tracing::error!("{error:#}"))
            .ok();
        pause = if server.is_some() { CHECK_INTERVAL } else { 10 * CHECK_INTERVAL };
    }
}

/// One run of Postgres.
struct Server {
    postgres: Child,
    /// Stops Postgres when its input closes, which even `kill -9` of the gateway causes.
    watchdog: Child,
}

impl Server {
    fn start(cluster: &Cluster, is_canceled: impl Fn() -> bool) -> anyhow::Result<Self> {
        let postgres = cluster.spawn_postgres()?;
        let watchdog = Command::new("/bin/sh")
            .args(["-c", r#"read -r _; kill -INT "$1""#, "watchdog", &postgres.id().to_string()])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .context("cannot run /bin/sh")?;
        let mut server = Self { postgres, watchdog };
        // No deadline: recovery after a crash takes as long as it takes.
        while !cluster.is_ready() {
            if !server.is_running() {
                bail!("the private Postgres did not start:\n{}", cluster.log_tail());
            }
            ensure!(!is_canceled(), "the start of the embedded Postgres was canceled");
            thread::sleep(PROCESS_POLL_INTERVAL);
        }
        Ok(server)
    }

    fn is_running(&mut self) -> bool {
        matches!(self.postgres.try_wait(), Ok(None))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.watchdog.kill().ok();
        self.watchdog.wait().ok();
        for (signal, timeout) in SHUTDOWN_STEPS {
            if !self.is_running() {
                return;
            }
            if signal != Signal::SIGINT {
                tracing::warn!("the embedded Postgres has not stopped; sending {signal}");
            }
            send_signal(self.postgres.id().cast_signed(), signal);
            let deadline = Instant::now() + timeout;
            while self.is_running() && Instant::now() < deadline {
                thread::sleep(PROCESS_POLL_INTERVAL);
            }
        }
    }
}

/// SIGINT is Postgres's "fast" shutdown: it ends the sessions and writes a checkpoint.
fn request_shutdown(pid: i32) {
    send_signal(pid, Signal::SIGINT);
}

/// Also sends SIGCONT, since a stopped process handles no other signal.
fn send_signal(pid: i32, signal: Signal) {
    for signal in [signal, Signal::SIGCONT] {
        kill(Pid::from_raw(pid), signal).ok();
    }
}
