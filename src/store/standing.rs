//! Standing approvals. They are made and spent by the writer, in a task's own commit.

use std::collections::HashMap;

use jiff::Timestamp;
use sqlx::postgres::PgRow;
use sqlx::{PgConnection, Row};
use uuid::Uuid;

use super::error::in_time;
use super::timestamp::PgTimestamp;
use super::{Result, Store, decode, decode_name, encode};
use crate::domain::{Event, Name, Scope, StandingApproval, TaskId};

impl Store {
    /// All that can still be used, oldest first.
    pub async fn standing_approvals(&self, now: Timestamp) -> Result<Vec<StandingApproval>> {
        let query = sqlx::query(
            "SELECT * FROM standing_approvals
            WHERE NOT revoked AND uses_left IS DISTINCT FROM 0 AND expires_at > $1
            ORDER BY created_at",
        );
        in_time(query.bind(PgTimestamp(now)).try_map(from_row).fetch_all(&self.pool)).await
    }

    /// Those that `agent` can still use for any of `scopes`, the first to expire first.
    pub async fn standing_approvals_for(
        &self,
        agent: &Name,
        scopes: &[Scope],
        now: Timestamp,
    ) -> Result<Vec<StandingApproval>> {
        let query = sqlx::query(
            "SELECT * FROM standing_approvals
            WHERE NOT revoked AND uses_left IS DISTINCT FROM 0 AND expires_at > $1
                AND agent = $2 AND scope = ANY($3)
            ORDER BY expires_at",
        )
        .bind(PgTimestamp(now))
        .bind(agent.as_str())
        .bind(scopes.iter().map(encode).collect::<sqlx::Result<Vec<_>>>()?);
        in_time(query.try_map(from_row).fetch_all(&self.pool)).await
    }

    pub async fn standing_approval_is_revoked(&self, id: Uuid) -> Result<bool> {
        in_time(
            sqlx::query_scalar("SELECT revoked FROM standing_approvals WHERE id = $1")
                .bind(id)
                .fetch_one(&self.pool),
        )
        .await
    }

    /// Says whether there was one to revoke.
    pub async fn revoke_standing_approval(&self, id: Uuid, event: &Event) -> Result<bool> {
        let update = sqlx::query(
            "UPDATE standing_approvals SET revoked = true WHERE id = $1 AND NOT revoked",
        );
        in_time(async {
            self.commit_logged(self.pool.begin().await?, update.bind(id), event).await
        })
        .await
    }
}

pub(super) async fn insert(
    connection: &mut PgConnection,
    approval: &StandingApproval,
) -> sqlx::Result<()> {
    sqlx::query(
        "INSERT INTO standing_approvals
            (id, agent, scope, reviewer, task_id, created_at, expires_at, uses_left, rules)
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
    )
    .bind(approval.id)
    .bind(approval.agent.as_str())
    .bind(encode(&approval.scope)?)
    .bind(approval.reviewer.as_str())
    .bind(approval.task_id.0)
    .bind(PgTimestamp(approval.created_at))
    .bind(PgTimestamp(approval.expires_at))
    .bind(approval.uses_left.map(i64::from))
    .bind(Vec::from_iter(approval.rules.iter().map(String::as_str)))
    .execute(connection)
    .await
    .map(drop)
}

/// Locks these approvals until the commit, and gives the uses left of those not revoked.
pub(super) async fn lock(
    connection: &mut PgConnection,
    ids: &[Uuid],
) -> sqlx::Result<HashMap<Uuid, i64>> {
    if ids.is_empty() {
        return Ok(HashMap::new());
    }
    let query = sqlx::query_as(
        "SELECT id, coalesce(uses_left, $2) FROM standing_approvals
        WHERE id = ANY($1) AND NOT revoked ORDER BY id FOR UPDATE",
    );
    Ok(query.bind(ids).bind(i64::MAX).fetch_all(connection).await?.into_iter().collect())
}

/// Takes one use for each time that an id occurs.
pub(super) async fn spend(connection: &mut PgConnection, ids: &[Uuid]) -> sqlx::Result<()> {
    if ids.is_empty() {
        return Ok(());
    }
    let query = sqlx::query(
        "UPDATE standing_approvals SET uses_left = uses_left - cardinality(array_positions($1, id))
        WHERE id = ANY($1) AND uses_left IS NOT NULL",
    );
    query.bind(ids).execute(connection).await.map(drop)
}

fn from_row(row: PgRow) -> sqlx::Result<StandingApproval> {
    let time = |column| row.try_get(column).map(|PgTimestamp(time)| time);
    let uses_left: Option<i64> = row.try_get("uses_left")?;
    Ok(StandingApproval {
        id: row.try_get("id")?,
        agent: decode_name(row.try_get("agent")?)?,
        scope: decode(row.try_get("scope")?)?,
        rules: row.try_get::<Vec<String>, _>("rules")?.into_iter().collect(),
        reviewer: decode_name(row.try_get("reviewer")?)?,
        task_id: TaskId(row.try_get("task_id")?),
        created_at: time("created_at")?,
        expires_at: time("expires_at")?,
        uses_left: uses_left.map(u32::try_from).transpose().map_err(sqlx::Error::decode)?,
    })
}
