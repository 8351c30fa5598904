//! A Postgres on a loopback port for one test, which can change its server-wide settings.

use std::fs::{self, Permissions};
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use aaa_gateway::store::private::PrivatePostgres;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tempfile::TempDir;

use super::{ADMIN_TOKEN, AGENT_TOKEN, Setup, eventually, until};

pub struct TestPostgres {
    process: Child,
    pub port: u16,
    _directory: TempDir,
}

impl TestPostgres {
    /// `files` are written to the data directory, by name.
    pub async fn start(files: &[(&str, &str)]) -> Self {
        let directory = TempDir::new().unwrap();
        fs::set_permissions(&directory, Permissions::from_mode(0o755)).unwrap();
        let path = directory.path().to_owned();
        // Locates the binaries and runs `initdb`.
        let initialize = move || drop(PrivatePostgres::start(&path).unwrap());
        tokio::task::spawn_blocking(initialize).await.unwrap();
        let data = directory.path().join("postgres/data");
        let owner = data.metadata().unwrap();
        for (name, contents) in
            [("pg_hba.conf", "host all all 127.0.0.1/32 trust")].iter().chain(files)
        {
            let path = data.join(name);
            fs::write(&path, contents).unwrap();
            fs::set_permissions(&path, Permissions::from_mode(0o600)).unwrap();
            chown(&path, Some(owner.uid()), Some(owner.gid())).unwrap();
        }
        // Another process may take the free port before Postgres binds it.
        let (process, port) =
            eventually("Postgres to start", async || spawn_postgres(&data).await).await;
        Self { process, port, _directory: directory }
    }

    pub fn url(&self) -> String {
        format!("postgres://aaa@127.0.0.1:{}/postgres", self.port)
    }

    pub async fn create_setup(&self) -> Setup {
        let setup = Setup::bare().await.env("DATABASE_URL", self.url());
        setup.env("A2A_TOKEN", AGENT_TOKEN).env("AAA_ADMIN_TOKEN", ADMIN_TOKEN)
    }

    pub async fn execute(&self, sql: &str) {
        let mut connection = PgConnection::connect(&self.url()).await.unwrap();
        sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut connection).await.unwrap();
    }

    /// Changes a server-wide setting, and waits until the postmaster has signaled every session.
    pub async fn reload_setting(&self, name: &str, value: &str) {
        self.execute(&format!("ALTER SYSTEM SET {name} = {value}")).await;
        self.execute("SELECT pg_reload_conf()").await;
        until("the reload", async || {
            let mut connection = PgConnection::connect(&self.url()).await.unwrap();
            let query = sqlx::query_scalar("SELECT current_setting($1) = $2");
            query.bind(name).bind(value).fetch_one(&mut connection).await.unwrap()
        })
        .await;
    }
}

async fn spawn_postgres(data: &Path) -> Option<(Child, u16)> {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let last_command = fs::read_to_string(data.join("postmaster.opts")).unwrap();
    let owner = data.metadata().unwrap();
    let mut process = Command::new(last_command.split(" \"").next().unwrap())
        .args(["-h", "127.0.0.1", "-k", "", "-p", &port.to_string(), "-D"])
        .arg(data)
        .env_clear()
        .env("LC_ALL", "C")
        .current_dir("/")
        .uid(owner.uid())
        .gid(owner.gid())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let is_ready = || {
        let status = fs::read_to_string(data.join("postmaster.pid")).unwrap_or_default();
        status.lines().any(|line| line.trim() == "ready")
    };
    until("Postgres to be ready or exit", async || {
        is_ready() || process.try_wait().unwrap().is_some()
    })
    .await;
    is_ready().then_some((process, port))
}

impl Drop for TestPostgres {
    fn drop(&mut self) {
        kill(Pid::from_raw(self.process.id().cast_signed()), Signal::SIGQUIT).ok();
        self.process.wait().ok();
    }
}
