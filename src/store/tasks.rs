//! Reading tasks by id.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use sqlx::postgres::PgRow;
use sqlx::{PgConnection, Row};
use uuid::Uuid;

use super::batch::Batched;
use super::error::in_time;
use super::timestamp::PgTimestamp;
use super::{Result, Store, StoreError, decode, join_key};
use crate::domain::{Fingerprint, Request, Task, TaskId};

/// A larger task is asked for a second time, with its size, so that no batch grows without bound.
const READ_AT_ONCE_BYTES: i32 = 128 << 10;

impl Store {
    pub async fn task(&self, id: TaskId) -> Result<Option<Task>> {
        self.task_unless(id, |_, _| Ok(())).await
    }

    /// `refuse` is given the task's sender and size, before a large task costs anything.
    pub async fn task_unless<E: From<StoreError>>(
        &self,
        id: TaskId,
        refuse: impl FnOnce(&str, usize) -> std::result::Result<(), E>,
    ) -> std::result::Result<Option<Task>, E> {
        let mut found = self.reader.submit(Read { id, large: None }).await?;
        let Some(row) = &found else { return Ok(None) };
        let outline = || Ok((row.try_get("sender")?, row.try_get::<i32, _>("bytes")?));
        let (sender, bytes) = outline().map_err(|error: sqlx::Error| StoreError::from(error))?;
        let size = usize::try_from(bytes).unwrap_or_default();
        refuse(sender, size)?;
        if bytes > READ_AT_ONCE_BYTES {
            found = self.reader.submit(Read { id, large: Some(size) }).await?;
        }
        // Decoded here and not by the one reader, so that a large task delays only its own caller.
        Ok(found.as_deref().map(from_row).transpose().map_err(StoreError::from)?)
    }

    /// For this very action: the latest unspent SEAL given after `sealed_since`, and then the
    /// oldest open task, as far as there are any.
    pub async fn joinable_tasks(
        &self,
        request: &Request,
        sealed_since: Timestamp,
    ) -> Result<Vec<Task>> {
        // `sender || ''` keeps the planner from walking all the sender's tasks instead.
        let query = sqlx::query(
            "(SELECT seal.* FROM unnest($1) key, LATERAL (
                SELECT id, version, request, progress, status_at FROM tasks
                WHERE join_key = key AND status_at > $2 AND sender || '' = $4 AND due_at IS NULL
                ORDER BY status_at DESC LIMIT 1
            ) seal ORDER BY status_at DESC LIMIT 1)
            UNION ALL
            (SELECT id, version, request, progress, status_at FROM tasks
            WHERE join_key = $3 AND sender || '' = $4 AND due_at IS NOT NULL ORDER BY status_at LIMIT 1)",
        )
        .bind(join_key::of_seals(&request.digest, Timestamp::now()))
        .bind(PgTimestamp(sealed_since))
        .bind(join_key::lasting(&request.digest))
        .bind(request.action.sender.as_str());
        let mut found = in_time(query.try_map(|row| from_row(&row)).fetch_all(&self.pool)).await?;
        found.retain(|task| task.request.digest == request.digest);
        Ok(found)
    }

    /// Open tasks that need the gateway to act, longest overdue first.
    pub async fn due_tasks(&self, now: Timestamp, limit: u16) -> Result<Vec<TaskId>> {
        let query =
            sqlx::query_scalar("SELECT id FROM tasks WHERE due_at <= $1 ORDER BY due_at LIMIT $2")
                .bind(PgTimestamp(now))
                .bind(i64::from(limit));
        Ok(in_time(query.fetch_all(&self.pool)).await?.into_iter().map(TaskId).collect())
    }
}

pub(super) struct Read {
    id: TaskId,
    large: Option<usize>,
}

impl Batched for Read {
    type Output = Option<Arc<PgRow>>;

    fn bytes(&self) -> usize {
        self.large.unwrap_or_default()
    }

    async fn run(connection: &mut PgConnection, jobs: &[Self]) -> sqlx::Result<Vec<Self::Output>> {
        let ids: Vec<Uuid> = jobs.iter().map(|job| job.id.0).collect();
        let large: Vec<Uuid> = jobs.iter().filter_map(|job| job.large.map(|_| job.id.0)).collect();
        let found: HashMap<TaskId, Arc<PgRow>> =
            sqlx::query("SELECT id, version, sender, bytes,
                CASE WHEN bytes <= $2 OR id = ANY($3) THEN request END AS request,
                CASE WHEN bytes <= $2 OR id = ANY($3) THEN progress END AS progress
            FROM (SELECT *, octet_length(request) + octet_length(progress) AS bytes FROM tasks) sized
            WHERE id = ANY($1)")
                .bind(ids).bind(READ_AT_ONCE_BYTES).bind(large)
                .try_map(|row: PgRow| Ok((TaskId(row.try_get("id")?), Arc::new(row))))
                .fetch_all(connection)
                .await?
                .into_iter()
                .collect();
        Ok(jobs.iter().map(|job| found.get(&job.id).cloned()).collect())
    }
}

pub(super) fn from_row(row: &PgRow) -> sqlx::Result<Task> {
    let (id, request, progress) =
        (TaskId(row.try_get("id")?), row.try_get("request")?, row.try_get("progress")?);
    let damaged = |error| sqlx::Error::Decode(format!("task {id} is damaged: {error}").into());
    Ok(Task {
        id,
        version: row.try_get("version")?,
        fingerprint: Some(Fingerprint::of(request, progress)),
        request: Arc::new(decode(request).map_err(damaged)?),
        progress: decode(progress).map_err(damaged)?,
    })
}
