//! The schema: bringing it up to date, and refusing one that this version does not know.

use anyhow::{Context, bail};
use serde::{Deserialize, Serialize};
use sqlx::migrate::{Migrate, Migrator};
use sqlx::{PgConnection, PgExecutor};

use super::error::in_time;
use super::{Result, Store};

static MIGRATOR: Migrator = sqlx::migrate!();

/// The migrations that a database has had, each with the hash of its text.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Schema(Vec<(i64, String)>);

impl Schema {
    pub(super) async fn of(connection: &mut PgConnection) -> sqlx::Result<Self> {
        let exists = sqlx::query_scalar("SELECT to_regclass('_sqlx_migrations') IS NOT NULL");
        if exists.fetch_one(&mut *connection).await? {
            Self::read(connection).await
        } else {
            Ok(Self::default())
        }
    }

    async fn read(executor: impl PgExecutor<'_>) -> sqlx::Result<Self> {
        let query = "SELECT version, encode(checksum, 'hex') FROM _sqlx_migrations ORDER BY 1";
        sqlx::query_as(query).fetch_all(executor).await.map(Self)
    }

    /// 0 for a database that no gateway has used.
    pub fn version(&self) -> i64 {
        self.0.last().map_or(0, |(version, _)| *version)
    }

    pub fn latest_version() -> i64 {
        MIGRATOR.iter().last().map_or(0, |migration| migration.version)
    }

    pub fn ensure_known(&self) -> anyhow::Result<()> {
        for (version, checksum) in &self.0 {
            match MIGRATOR.iter().find(|known| known.version == *version) {
                Some(known) if const_hex::encode(&known.checksum) == *checksum => {}
                None if *version > Self::latest_version() => bail!(
                    "its schema is version {}, and this aaa knows only up to {}: upgrade aaa",
                    self.version(),
                    Self::latest_version()
                ),
                _ => bail!(
                    "its migration {version} is not this aaa's: another program or build made it"
                ),
            }
        }
        Ok(())
    }

    /// Its tables, in the order that they were made. Others may share their database.
    pub(super) fn tables(&self) -> Vec<&'static str> {
        let applied = MIGRATOR.iter().filter(|migration| migration.version <= self.version());
        let mut tables = Vec::new();
        for line in applied.flat_map(|migration| migration.sql.as_str().lines()) {
            let after = |words| line.strip_prefix(words)?.split([' ', '(', ';']).next();
            tables.extend(after("CREATE TABLE "));
            tables.retain(|table| after("DROP TABLE ") != Some(table));
        }
        tables
    }
}

impl Store {
    /// A newer replica may have migrated since this one started.
    pub async fn schema(&self) -> Result<Schema> {
        in_time(Schema::read(&self.pool)).await
    }
}

/// Waits for any other gateway that is migrating, and keeps the rest out until the session ends.
pub(super) async fn lock(connection: &mut PgConnection) -> anyhow::Result<Schema> {
    super::session::ensure_fsync(connection).await?;
    super::session::prepare_for_long_work(connection).await?;
    connection.lock().await?;
    Ok(Schema::of(connection).await?)
}

pub(super) async fn migrate_to(version: i64, connection: &mut PgConnection) -> anyhow::Result<()> {
    MIGRATOR.run_to(version, connection).await.context("cannot migrate the schema")
}

pub(super) async fn bring_up_to_date(connection: &mut PgConnection) -> anyhow::Result<()> {
    lock(connection).await?.ensure_known()?;
    migrate_to(Schema::latest_version(), connection).await
}
