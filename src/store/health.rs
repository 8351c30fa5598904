//! What an operator wants to know of the database, for metrics and `aaa doctor`. It only reads.

use jiff::Timestamp;
use sqlx::postgres::PgConnectOptions;
use sqlx::{Connection, PgExecutor};

use super::error::in_time;
use super::timestamp::PgTimestamp;
use super::{Result, RuleFileReport, Schema, Store, rules, session};

/// The work that is waiting, across all replicas. Ages are in seconds, and 0 with nothing waiting.
#[derive(Debug, sqlx::FromRow)]
pub struct Backlog {
    pub open_holds: i64,
    pub oldest_hold: f64,
    /// Deliveries whose time has come, those that are being retried included.
    pub outbox: i64,
    pub oldest_delivery: f64,
    pub oldest_unsealed_event: f64,
    pub halted: bool,
}

/// The server's own state.
#[derive(Debug, sqlx::FromRow)]
pub struct Server {
    pub version: i32,
    pub encoding: String,
    pub fsync: bool,
    pub standby: bool,
    pub may_create_tables: bool,
    pub free_connections: i64,
    #[sqlx(try_from = "PgTimestamp")]
    pub clock: Timestamp,
}

pub struct Checkup {
    pub server: Server,
    /// This machine's time when the server gave its own.
    pub at: Timestamp,
    pub schema: Schema,
    /// The rest is read only from a schema that is up to date.
    pub keyring: Option<String>,
    pub backlog: Option<Backlog>,
    pub active_rules: Option<rules::StoredRules>,
    pub rule_files: Vec<RuleFileReport>,
}

impl Checkup {
    pub async fn of(options: &PgConnectOptions) -> anyhow::Result<Self> {
        let mut connection = session::connect(options).await?;
        let server = sqlx::query_as(
            "SELECT current_setting('server_version_num')::integer / 10000 AS version,
                current_setting('server_encoding') AS encoding,
                current_setting('fsync')::boolean AS fsync,
                current_setting('transaction_read_only')::boolean AS standby,
                coalesce(has_schema_privilege(current_schema(), 'CREATE'), false) AS may_create_tables,
                current_setting('max_connections')::integer
                    - current_setting('superuser_reserved_connections')::integer
                    - (SELECT sum(numbackends) - 1 FROM pg_stat_database) AS free_connections,
                clock_timestamp() AS clock",
        );
        let checkup = in_time(async {
            let (server, at) = (server.fetch_one(&mut connection).await?, Timestamp::now());
            let schema = Schema::of(&mut connection).await?;
            let mut checkup = Self {
                server,
                at,
                schema,
                keyring: None,
                backlog: None,
                active_rules: None,
                rule_files: Vec::new(),
            };
            if checkup.schema.version() == Schema::latest_version()
                && checkup.schema.ensure_known().is_ok()
            {
                let keyring = sqlx::query_scalar("SELECT keyring FROM gateway");
                checkup.keyring = keyring.fetch_one(&mut connection).await?;
                checkup.backlog = Some(backlog(&mut connection).await?);
                checkup.active_rules = rules::get_active_rules(&mut connection, None).await?;
                checkup.rule_files = rules::list_rule_files(&mut connection, None).await?;
            }
            connection.close().await?;
            Ok(checkup)
        });
        Ok(checkup.await?)
    }
}

impl Store {
    pub async fn backlog(&self) -> Result<Backlog> {
        in_time(backlog(&self.pool)).await
    }
}

async fn backlog(executor: impl PgExecutor<'_>) -> sqlx::Result<Backlog> {
    // An event starts with its time. One that does not is nobody's, and counts as very old.
    let query = sqlx::query_as(
        r#"SELECT open_holds, outbox, halt IS NOT NULL AS halted,
            greatest(extract(epoch FROM now() - held_at), 0)::float8 AS oldest_hold,
            greatest(extract(epoch FROM now() - owed_at), 0)::float8 AS oldest_delivery,
            greatest(extract(epoch FROM now() - (
                SELECT coalesce(substring(substr(events, 1, 50) FROM '^\{"at":"([-0-9T:.]+Z)"'), 'epoch')
                FROM audit_log WHERE block IS NULL ORDER BY block, id LIMIT 1
            )::timestamptz), 0)::float8 AS oldest_unsealed_event
        FROM gateway,
            (SELECT count(*) AS open_holds, min(created_at) AS held_at FROM tasks WHERE phase = 'held') holds,
            (SELECT count(*) AS outbox, min(due_at) AS owed_at FROM outbox WHERE due_at <= now()) owed"#,
    );
    query.fetch_one(executor).await
}
