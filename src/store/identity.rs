//! Which gateway's data a database holds, and how far its history goes.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sqlx::postgres::PgConnectOptions;
use sqlx::{Connection, PgExecutor};

use super::error::in_time;
use super::timestamp::PgTimestamp;
use super::{Result, Schema, Store, session};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DatabaseIdentity {
    /// The same in every copy and backup of one gateway's database.
    pub id: String,
    restored_at: Option<Timestamp>,
    /// The number of the audit log's last block, and the hash of its checkpoint.
    last_block: Option<(i64, String)>,
}

impl DatabaseIdentity {
    /// None for a database that no gateway has used. It reads every schema version.
    pub async fn fetch(options: &PgConnectOptions) -> anyhow::Result<Option<Self>> {
        let mut connection = session::connect(options).await?;
        let identity = in_time(async {
            let schema = Schema::of(&mut connection).await?;
            if schema.version() == 0 {
                return Ok(Ok(None));
            }
            Ok(match schema.ensure_known() {
                Ok(()) => Ok(Some(Self::read(&mut connection).await?)),
                Err(error) => Err(error),
            })
        });
        let identity = identity.await?;
        connection.close().await.ok();
        identity
    }

    pub(super) async fn read(executor: impl PgExecutor<'_>) -> sqlx::Result<Self> {
        let query = sqlx::query_as(
            "SELECT encode(sha256('database id' || task_id_key), 'hex'), restored_at, number,
                encode(sha256(convert_to(checkpoint, 'UTF8')), 'hex')
            FROM gateway LEFT JOIN (
                SELECT number, checkpoint FROM audit_blocks ORDER BY number DESC LIMIT 1
            ) last ON true",
        );
        let (id, restored_at, number, hash): (_, Option<PgTimestamp>, Option<i64>, Option<String>) =
            query.fetch_one(executor).await?;
        Ok(Self { id, restored_at: restored_at.map(Timestamp::from), last_block: number.zip(hash) })
    }
}

impl Store {
    pub async fn get_identity(&self) -> Result<DatabaseIdentity> {
        in_time(DatabaseIdentity::read(&self.pool)).await
    }

    /// Whether the database lacks `earlier`'s last block, and has not been quarantined since.
    pub async fn is_rolled_back_from(&self, earlier: &DatabaseIdentity) -> Result<bool> {
        let Some((number, hash)) = &earlier.last_block else { return Ok(false) };
        let query = sqlx::query_scalar(
            "SELECT (restored_at > coalesce($3, '-infinity')) IS NOT TRUE AND NOT EXISTS (
                SELECT FROM audit_blocks
                WHERE number = $1 AND encode(sha256(convert_to(checkpoint, 'UTF8')), 'hex') = $2)
            FROM gateway",
        );
        let query = query.bind(number).bind(hash).bind(earlier.restored_at.map(PgTimestamp));
        in_time(query.fetch_one(&self.pool)).await
    }
}
