//! A database for each test, in one private Postgres for the whole run.

use std::fs::{self, File};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use aaa_gateway::store::private::PrivatePostgres;
use serde_json::Value;
use sqlx::postgres::PgConnectOptions;
use sqlx::{AssertSqlSafe, Connection, PgConnection};

/// It stops when the test process ends. Its folder is wiped by the next run that takes it.
static CLUSTER: LazyLock<(PrivatePostgres, File)> = LazyLock::new(|| {
    let root = std::env::temp_dir().join(format!("aaa-tests-{}", nix::unistd::geteuid()));
    fs::create_dir_all(&root).unwrap();
    let unclaimed = |slot: u32| {
        let claim = File::create(root.join(format!("{slot}.lock"))).unwrap();
        claim.try_lock().is_ok().then(|| (root.join(slot.to_string()), claim))
    };
    let (folder, claim) = (0..).find_map(unclaimed).unwrap();
    // A server holds this lock until it has shut down.
    let _stopped = File::open(folder.join("postgres")).and_then(|home| home.lock());
    fs::remove_dir_all(&folder).ok();
    fs::create_dir(&folder).unwrap();
    (PrivatePostgres::start(&folder).unwrap(), claim)
});

#[derive(Clone)]
pub struct Database {
    name: String,
    options: PgConnectOptions,
}

impl Database {
    pub async fn new() -> Self {
        static MADE: AtomicUsize = AtomicUsize::new(0);
        let server = tokio::task::spawn_blocking(|| CLUSTER.0.options()).await.unwrap();
        let name = format!("test{}", MADE.fetch_add(1, Ordering::Relaxed));
        let create = format!("CREATE DATABASE {name} TEMPLATE template0");
        Self { name: String::new(), options: server.clone() }.execute(&create).await;
        Self { options: server.database(&name), name }
    }

    /// The private Postgres of a running gateway.
    pub fn private(data_dir: &std::path::Path) -> Self {
        let options =
            PgConnectOptions::new_without_pgpass().socket(data_dir.join("postgres")).port(5432);
        Self { name: "postgres".into(), options: options.username("aaa").database("postgres") }
    }

    pub fn socket(&self) -> std::path::PathBuf {
        self.options.get_socket().unwrap().join(".s.PGSQL.5432")
    }

    pub fn url(&self) -> String {
        format!(
            "postgres://aaa@localhost/{}?host={}",
            self.name,
            self.options.get_socket().unwrap().display()
        )
    }

    pub fn url_through(&self, address: std::net::SocketAddr) -> String {
        format!("postgres://aaa@{address}/{}", self.name)
    }

    pub async fn connect(&self) -> PgConnection {
        PgConnection::connect_with(&self.options).await.unwrap()
    }

    pub async fn execute(&self, sql: &str) {
        sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut self.connect().await).await.unwrap();
    }

    /// Adds so many copies of each task.
    pub async fn copy_tasks(&self, copies: u32) {
        let copy = format!(
            "INSERT INTO tasks SELECT gen_random_uuid(), created_at - copy * interval '1 ms', status_at,
                due_at, version, phase, sender, recipient, context_id, reviewed, ruled_by, rule, join_key,
                waits_on, request, progress
            FROM generate_series({copies}, 1, -1) copy, tasks"
        );
        self.execute(&copy).await;
    }

    pub async fn count(&self, from: &str) -> i64 {
        let query = sqlx::query_scalar(AssertSqlSafe(format!("SELECT count(*) FROM {from}")));
        query.fetch_one(&mut self.connect().await).await.unwrap()
    }

    pub async fn texts(&self, sql: &str) -> Vec<String> {
        sqlx::query_scalar(AssertSqlSafe(sql)).fetch_all(&mut self.connect().await).await.unwrap()
    }

    /// Everything that is stored, as text.
    pub async fn dump(&self) -> String {
        let mut dump = String::new();
        for table in
            self.texts("SELECT tablename::text FROM pg_tables WHERE schemaname = 'public'").await
        {
            dump.extend(self.texts(&format!("SELECT row::text FROM {table} row")).await);
        }
        dump
    }

    pub async fn events(&self) -> Vec<Value> {
        let commits = self.texts("SELECT events FROM audit_log ORDER BY id").await;
        commits
            .iter()
            .flat_map(|events| events.lines())
            .map(|event| event.parse().unwrap())
            .collect()
    }

    /// The events of tasks and accounts, without those of a gateway's start.
    pub async fn activity(&self) -> Vec<Value> {
        self.events()
            .await
            .into_iter()
            .filter(|event| event["task"].is_object() || event["account"].is_object())
            .collect()
    }

    /// The kind and verdict of each event about a task, such as `ruled HOLD_888`.
    pub async fn history(&self, task: &Value) -> Vec<String> {
        let summary = |event: &Value| {
            let verdict = event["task"]["verdict"].as_str().unwrap_or_default();
            format!("{} {verdict}", super::text(&event["kind"])).trim_end().to_owned()
        };
        self.events()
            .await
            .iter()
            .filter(|event| event["task"]["id"] == task["id"])
            .map(summary)
            .collect()
    }
}
