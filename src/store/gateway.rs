//! The one row of facts that all replicas share.

use jiff::Timestamp;
use sqlx::PgConnection;

use super::error::in_time;
use super::timestamp::PgTimestamp;
use super::{Cursor, Result, Store, decode, encode};
use crate::domain::{Event, Halt};

pub(super) async fn task_id_key(connection: &mut PgConnection) -> sqlx::Result<Vec<u8>> {
    sqlx::query_scalar("SELECT task_id_key FROM gateway").fetch_one(connection).await
}

impl Store {
    pub async fn keyring(&self) -> Result<Option<String>> {
        in_time(sqlx::query_scalar("SELECT keyring FROM gateway").fetch_one(&self.pool)).await
    }

    /// Does nothing unless `old` is still what is stored.
    pub async fn replace_keyring(&self, old: Option<&str>, new: &str, event: &Event) -> Result<()> {
        let update =
            sqlx::query("UPDATE gateway SET keyring = $2 WHERE keyring IS NOT DISTINCT FROM $1");
        in_time(async {
            self.commit_logged(self.pool.begin().await?, update.bind(old).bind(new), event).await
        })
        .await
        .map(drop)
    }

    pub async fn erased_until(&self) -> Result<Option<Cursor>> {
        let token: Option<String> =
            in_time(sqlx::query_scalar("SELECT erased_until FROM gateway").fetch_one(&self.pool))
                .await?;
        Ok(Cursor::from_token(token.as_deref()).unwrap_or_default())
    }

    pub async fn set_erased_until(&self, mark: Option<Cursor>) -> Result<()> {
        in_time(
            sqlx::query("UPDATE gateway SET erased_until = $1")
                .bind(Cursor::token(mark))
                .execute(&self.pool),
        )
        .await
        .map(drop)
    }

    /// Asked each time, since a database can be replaced under a running gateway.
    pub async fn was_restored_since(&self, time: Timestamp) -> Result<bool> {
        let query = sqlx::query_scalar("SELECT (restored_at >= $1) IS TRUE FROM gateway");
        in_time(query.bind(PgTimestamp(time)).fetch_one(&self.pool)).await
    }

    pub async fn halt(&self) -> Result<Option<Halt>> {
        in_time(async {
            let halt: Option<String> =
                sqlx::query_scalar("SELECT halt FROM gateway").fetch_one(&self.pool).await?;
            halt.as_deref().map(decode).transpose()
        })
        .await
    }

    /// Halts, or with None resumes. If that is so already, nothing changes or is logged.
    pub async fn set_halt(&self, halt: Option<&Halt>, event: &Event) -> Result<()> {
        in_time(async {
            // A writer's older session may still seal while new sessions default to read-only.
            let mut transaction = self.pool.begin_with("BEGIN READ WRITE").await?;
            // Waits out every writer that has called hold_off_halt().
            sqlx::query("SELECT pg_advisory_xact_lock(888, 0)").execute(&mut *transaction).await?;
            let update =
                sqlx::query("UPDATE gateway SET halt = $1 WHERE (halt IS NULL) <> ($1 IS NULL)")
                    .bind(halt.map(encode).transpose()?);
            self.commit_logged(transaction, update, event).await.map(drop)
        })
        .await
    }
}
