//! Copying all the gateway's data out of one database and into another.
//!
//! Rows travel in `COPY`'s text form, which every version of Postgres reads, so no `pg_dump` of
//! the right version has to be found.

use anyhow::{Context, ensure};
use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};
use sqlx::postgres::PgConnectOptions;
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};

use super::schema::{self, Schema};
use super::{APPLICATION, DatabaseIdentity, restore, session};

/// Rows are passed on in pieces of about this size.
const PIECE_BYTES: usize = 4 << 20;

/// What must be known of a snapshot before its rows can be loaded.
#[derive(Debug, Serialize, Deserialize)]
pub struct Layout {
    pub schema: Schema,
    /// Whether a gateway was running, and so may have gone on to spend what the snapshot holds.
    pub live: bool,
    sequences: Vec<(String, i64)>,
}

/// A database as it was at one moment. Gateways go on writing meanwhile.
pub struct Snapshot {
    connection: PgConnection,
    tables: Vec<&'static str>,
}

impl Snapshot {
    pub async fn take(options: &PgConnectOptions) -> anyhow::Result<(Self, Layout)> {
        let mut connection = session::connect(options).await?;
        session::prepare_for_long_work(&mut connection).await?;
        connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await?;
        // A standby cannot see the gateways of its primary.
        let live = sqlx::query_scalar(
            "SELECT pg_is_in_recovery() OR EXISTS (
                SELECT FROM pg_stat_activity WHERE datname = current_database() AND application_name = $1)",
        );
        let live = live.bind(APPLICATION).fetch_one(&mut connection).await?;
        let schema = Schema::of(&mut connection).await?;
        ensure!(schema.version() > 0, "no gateway has used it, so there is nothing to back up");
        schema.ensure_known()?;
        // A migration that rewrote a table meanwhile would leave it looking empty.
        let lock = format!("LOCK {} IN ACCESS SHARE MODE", schema.tables().join(", "));
        connection.execute(AssertSqlSafe(lock)).await?;
        let sequences = sqlx::query_as(
            "SELECT relname::text, pg_sequence_last_value(oid) FROM pg_class JOIN pg_depend ON objid = oid
            WHERE relkind = 'S' AND classid = 'pg_class'::regclass
                AND refobjid = ANY($1::text[]::regclass[])",
        );
        let sequences: Vec<(String, Option<i64>)> =
            sequences.bind(schema.tables()).fetch_all(&mut connection).await?;
        let sequences = sequences.into_iter().filter_map(|(name, last)| Some((name, last?)));
        Ok((
            Self { connection, tables: schema.tables() },
            Layout { schema, live, sequences: sequences.collect() },
        ))
    }

    /// Gives `save` every table's rows, in pieces that end with a row.
    pub async fn read(
        mut self,
        mut save: impl FnMut(&str, &[u8]) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let mut piece = Vec::new();
        for table in self.tables {
            let mut rows = self.connection.copy_out_raw(&format!("COPY {table} TO STDOUT")).await?;
            while let Some(row) = rows.try_next().await? {
                piece.extend(&row);
                if piece.len() >= PIECE_BYTES && piece.ends_with(b"\n") {
                    save(table, &piece)?;
                    piece.clear();
                }
            }
            if !piece.is_empty() {
                save(table, &piece)?;
                piece.clear();
            }
        }
        Ok(self.connection.close().await?)
    }
}

/// One transaction that fills an unused database. Dropped, it leaves the database unused.
pub struct Loader {
    connection: PgConnection,
    tables: Vec<&'static str>,
}

impl Loader {
    pub async fn begin(options: &PgConnectOptions, layout: &Layout) -> anyhow::Result<Self> {
        let mut connection = session::connect(options).await?;
        ensure!(
            schema::lock(&mut connection).await?.version() == 0,
            "a gateway has used it already, and a restore overwrites nothing: give it a new \
             AAA_DATA_DIR, or an empty database in DATABASE_URL"
        );
        // Left open on purpose: `commit` ends it, or else the closing of the connection.
        std::mem::forget(connection.begin().await?);
        schema::migrate_to(layout.schema.version(), &mut connection).await?;
        let tables = layout.schema.tables();
        // Migrations add first rows, which the snapshot has too.
        connection.execute(AssertSqlSafe(format!("TRUNCATE {}", tables.join(", ")))).await?;
        for (name, last) in &layout.sequences {
            let set = sqlx::query("SELECT setval(quote_ident($1), $2)").bind(name).bind(last);
            set.execute(&mut connection).await?;
        }
        let mut loader = Self { connection, tables };
        loader.switch_triggers("DISABLE").await?;
        Ok(loader)
    }

    /// Says how many rows that was.
    pub async fn load(&mut self, table: &str, rows: &[u8]) -> anyhow::Result<u64> {
        let table = self.tables.iter().find(|own| **own == table).context("no such table")?;
        let mut copy = self.connection.copy_in_raw(&format!("COPY {table} FROM STDIN")).await?;
        copy.send(rows).await?;
        Ok(copy.finish().await?)
    }

    /// Migrates the loaded rows to the latest schema. With a `quarantine_cause`, it also withdraws
    /// all that may have been spent, revoked or halted since the snapshot.
    pub async fn finish_loading(
        &mut self,
        quarantine_cause: Option<&str>,
    ) -> anyhow::Result<DatabaseIdentity> {
        self.switch_triggers("ENABLE").await?;
        schema::migrate_to(Schema::latest_version(), &mut self.connection).await?;
        self.tables = Schema::of(&mut self.connection).await?.tables();
        if let Some(cause) = quarantine_cause {
            restore::quarantine(&mut self.connection, cause).await?;
        }
        Ok(DatabaseIdentity::read(&mut self.connection).await?)
    }

    pub async fn commit(mut self) -> anyhow::Result<()> {
        let finish = format!("ANALYZE {}; COMMIT", self.tables.join(", "));
        self.connection.execute(AssertSqlSafe(finish)).await?;
        Ok(self.connection.close().await?)
    }

    /// What the triggers did is in the rows already.
    async fn switch_triggers(&mut self, switch: &'static str) -> sqlx::Result<()> {
        for table in &self.tables {
            let alter = format!("ALTER TABLE {table} {switch} TRIGGER USER");
            self.connection.execute(AssertSqlSafe(alter)).await?;
        }
        Ok(())
    }
}
