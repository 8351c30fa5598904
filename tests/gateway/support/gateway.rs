//! The gateway as a process.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};
use tempfile::{NamedTempFile, TempDir};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::{Caller, Database, Judge, PATIENCE, text, until};

pub const AGENT_TOKEN: &str = "token-of-the-default-agent";
pub const ADMIN_TOKEN: &str = "token-of-the-first-admin";

/// On a machine with many cores, tests would otherwise use up the shared Postgres's connections.
static TESTS_AT_ONCE: std::sync::LazyLock<Arc<Semaphore>> =
    std::sync::LazyLock::new(|| Semaphore::new(4).into());

/// How to start a gateway. Its clones are replicas: they share database and folder.
#[derive(Clone)]
pub struct Setup {
    program: PathBuf,
    env: BTreeMap<String, String>,
    database: Option<Database>,
    folder: Arc<TempDir>,
    _turn: Arc<OwnedSemaphorePermit>,
}

impl Setup {
    pub async fn new() -> Self {
        let setup =
            Self::bare().await.env("A2A_TOKEN", AGENT_TOKEN).env("AAA_ADMIN_TOKEN", ADMIN_TOKEN);
        let database = Database::new().await;
        Self { database: Some(database.clone()), ..setup.env("DATABASE_URL", database.url()) }
    }

    /// As a newcomer starts it: with its own Postgres and generated tokens.
    pub async fn bare() -> Self {
        let turn = TESTS_AT_ONCE.clone().acquire_owned().await.unwrap();
        let folder = TempDir::new().unwrap();
        let data_dir = folder.path().join("data");
        let setup = Self {
            // Another build shows that a new test fails without its fix.
            program: std::env::var_os("AAA_BIN").unwrap_or(env!("CARGO_BIN_EXE_aaa").into()).into(),
            env: BTreeMap::new(),
            database: None,
            folder: folder.into(),
            _turn: turn.into(),
        };
        setup.env("PORT", 0).env("AAA_DATA_DIR", data_dir.display())
    }

    pub fn env(mut self, name: &str, value: impl ToString) -> Self {
        self.env.insert(name.to_owned(), value.to_string());
        self
    }

    /// Another build of `aaa` than the one that Cargo made for the tests.
    pub fn program(self, program: PathBuf) -> Self {
        Self { program, ..self }
    }

    pub fn without(mut self, name: &str) -> Self {
        self.env.remove(name);
        self
    }

    pub fn judge(self, judge: &Judge) -> Self {
        self.env("ARIFOS_JUDGE_URL", &judge.stub.url)
            .env("ARIFOS_JUDGE_PROTOCOL", "http")
            .env("ARIFOS_JUDGE_TIMEOUT", "50s")
    }

    pub fn rules(self, rules: &str) -> Self {
        let path = self.write("rules.toml", rules);
        self.env("AAA_RULES", path)
    }

    /// Writes a file beside the data folder, and gives its path.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        let path = self.folder.path().join(name);
        fs::write(&path, contents).unwrap();
        path.display().to_string()
    }

    pub fn database(&self) -> &Database {
        self.database.as_ref().unwrap()
    }

    pub fn data_dir(&self) -> PathBuf {
        Path::new(&self.env["AAA_DATA_DIR"]).to_owned()
    }

    /// `aaa` with these settings and none of the developer's own.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        command.args(arguments).env_clear().envs(&self.env).current_dir(self.folder.path());
        command.envs(
            ["PATH", "HOME", "XDG_CACHE_HOME"]
                .iter()
                .filter_map(|name| Some((name, std::env::var_os(name)?))),
        );
        command.stdin(Stdio::null()).kill_on_drop(true);
        command
    }

    pub async fn run(&self, arguments: &[&str]) -> Ran {
        Ran::of(self.command(arguments)).await
    }

    pub async fn start(&self) -> Gateway {
        self.start_with(&[]).await
    }

    pub async fn start_with(&self, flags: &[&str]) -> Gateway {
        let log = NamedTempFile::new_in(self.folder.path()).unwrap();
        let mut command = self.command(&["serve"]);
        command.args(flags).stdout(Stdio::piped()).stderr(File::create(&log).unwrap());
        let mut process = command.spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let mut banner = String::new();
        // It may first have to fetch Postgres.
        while !banner.contains("approve ID") {
            let line = timeout(10 * PATIENCE, lines.next_line()).await.unwrap().unwrap();
            banner +=
                &line.unwrap_or_else(|| panic!("no start: {}", fs::read_to_string(&log).unwrap()));
            banner.push('\n');
        }
        let url = banner.lines().next().unwrap().rsplit(' ').next().unwrap().to_owned();
        Gateway { process, setup: self.clone().env("AAA_URL", &url), url, banner, log }
    }
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub async fn of(mut command: Command) -> Self {
        let output = timeout(PATIENCE, command.output()).await.unwrap().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code().unwrap(), stdout, stderr }
    }

    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, 0, "{self:?}");
        self.stdout
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        self.stdout.parse().unwrap_or_else(|_| panic!("{self:?}"))
    }
}

pub struct Gateway {
    process: Child,
    pub setup: Setup,
    pub url: String,
    pub banner: String,
    log: NamedTempFile,
}

impl Gateway {
    /// With no judge and no rules, so that everything is held.
    pub async fn start() -> Self {
        Setup::new().await.start().await
    }

    pub async fn with_judge() -> (Self, Judge) {
        let judge = Judge::start().await;
        (Setup::new().await.judge(&judge).start().await, judge)
    }

    pub fn database(&self) -> &Database {
        self.setup.database()
    }

    pub fn caller(&self, token: &str) -> Caller {
        Caller::new(&self.url, token)
    }

    pub fn agent(&self) -> Caller {
        self.caller(AGENT_TOKEN)
    }

    pub fn admin(&self) -> Caller {
        self.caller(ADMIN_TOKEN)
    }

    pub async fn new_agent(&self, name: &str) -> Caller {
        self.new_account("agents", name).await
    }

    pub async fn new_reviewer(&self, name: &str) -> Caller {
        self.new_account("reviewers", name).await
    }

    async fn new_account(&self, group: &str, name: &str) -> Caller {
        let created =
            self.admin().post(&format!("/operator/{group}"), json!({"name": name})).await.ok();
        self.caller(text(&created["token"]))
    }

    pub async fn cli(&self, arguments: &[&str]) -> Ran {
        self.setup.run(arguments).await
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    pub async fn logged(&self, part: &str) {
        until(part, async || self.log().contains(part)).await;
    }

    pub fn pid(&self) -> u32 {
        self.process.id().unwrap()
    }

    pub fn terminate(&self) {
        kill(Pid::from_raw(self.pid().cast_signed()), Signal::SIGTERM).unwrap();
    }

    pub async fn exited_cleanly(&mut self) {
        assert!(timeout(PATIENCE, self.process.wait()).await.unwrap().unwrap().success());
    }

    /// `kill -9`.
    pub async fn kill(&mut self) {
        self.process.kill().await.unwrap();
    }

    /// `kill -9`, and a new start.
    pub async fn crash_and_restart(&mut self) {
        self.kill().await;
        *self = self.setup.start().await;
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the log of {}:\n{}", self.url, self.log());
        }
    }
}
