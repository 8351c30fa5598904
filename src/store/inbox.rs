//! Which messages each agent has yet to acknowledge.

use std::time::Duration;

use jiff::Timestamp;
use sqlx::{PgConnection, Row};
use uuid::Uuid;

use super::error::in_time;
use super::page::PAGE_BYTES;
use super::tasks::from_row;
use super::timestamp::PgTimestamp;
use super::writer::column;
use super::{Result, Store};
use crate::domain::{Arrival, Name, Task, TaskId, Via};

/// How often in an hour an agent may be woken. Zero is no limit.
#[derive(Debug, Clone, Copy)]
pub struct TurnLimits {
    pub per_peer: u32,
    pub per_agent: u32,
}

#[derive(Debug, Clone, Copy)]
pub struct InboxQuery {
    /// How long to wait for a message if there is none.
    pub wait: Duration,
    /// How long those that are given stay hidden.
    pub lease: Duration,
    pub limit: u16,
    /// Also those that are leased or over budget.
    pub all: bool,
}

#[derive(Debug)]
pub struct Mail {
    pub task: Task,
    /// Whether a reviewer paired the two, as against an open policy letting it in.
    pub paired: bool,
}

/// A message that is put before its recipient in this commit.
pub(super) struct Posting {
    task_id: Uuid,
    pub agent: Name,
    sender: Name,
    pub wakes: bool,
    /// Otherwise the outbox takes it.
    pub to_inbox: bool,
    is_reply: bool,
    bytes: i64,
    expires_at: Timestamp,
    pub turns: TurnLimits,
}

impl Posting {
    pub(super) fn since(before: Option<&Task>, task: &Task, turns: TurnLimits) -> Option<Self> {
        let is_new = before.is_none_or(|before| before.progress.arrival.is_none());
        let wakes = task.progress.arrival.filter(|_| is_new)? == Arrival::Waking;
        Some(Self {
            task_id: task.id.0,
            agent: task.addressee()?.clone(),
            sender: task.sender().clone(),
            wakes,
            to_inbox: !wakes || task.request.purpose.post()?.via != Via::Wake,
            is_reply: task.is_reply(),
            bytes: task.request.action.size().try_into().unwrap_or(i64::MAX),
            expires_at: task.answer_by()?,
            turns,
        })
    }

    pub(super) fn is_counted(&self) -> bool {
        self.wakes && (self.turns.per_peer, self.turns.per_agent) != (0, 0)
    }
}

impl Store {
    /// Leases the oldest messages that may be delivered now, as many as fit a page.
    pub async fn take_mail(&self, agent: &Name, query: &InboxQuery) -> Result<Vec<Mail>> {
        // A lease that a crash loses only brings its message back early, so it waits for no disk.
        let statement = sqlx::query(
            "WITH due AS (
                SELECT task_id, position, bytes, set_config('synchronous_commit', 'off', true)
                FROM inbox
                WHERE agent = $1 AND ($2 OR wakes AND leased_until <= now()) AND expires_at > now()
                    AND may_deliver_task(task_id, sender, agent, is_reply)
                ORDER BY position LIMIT $3 FOR UPDATE
            ), leased AS (
                UPDATE inbox SET leased_until = greatest(leased_until, now() + make_interval(secs => $4))
                WHERE task_id = ANY(array(
                    SELECT task_id
                    FROM (SELECT task_id, sum(bytes) OVER (ORDER BY position) - bytes AS before FROM due) sized
                    WHERE before < $5))
                RETURNING task_id, position
            )
            SELECT id, version, request, progress,
                EXISTS (SELECT FROM pairs WHERE agent = $1 AND peer = sender) AS paired
            FROM leased JOIN tasks ON id = task_id ORDER BY position",
        )
        .bind(agent.as_str())
        .bind(query.all)
        .bind(i64::from(query.limit))
        .bind(query.lease.as_secs_f64())
        .bind(PAGE_BYTES)
        .try_map(|row| Ok(Mail { task: from_row(&row)?, paired: row.try_get("paired")? }));
        in_time(statement.fetch_all(&self.pool)).await
    }

    pub async fn acknowledge(&self, agent: &Name, id: TaskId) -> Result<()> {
        let query = sqlx::query("DELETE FROM inbox WHERE task_id = $1 AND agent = $2");
        in_time(query.bind(id.0).bind(agent.as_str()).execute(&self.pool)).await.map(drop)
    }

    pub async fn set_lease(&self, agent: &Name, id: TaskId, lease: Duration) -> Result<()> {
        let query = sqlx::query(
            "UPDATE inbox SET leased_until = now() + make_interval(secs => $3)
            WHERE task_id = $1 AND agent = $2",
        );
        let query = query.bind(id.0).bind(agent.as_str()).bind(lease.as_secs_f64());
        in_time(query.execute(&self.pool)).await?;
        if lease.is_zero() {
            self.watchers.announce_mail(agent);
        }
        Ok(())
    }

    /// A reply has ended by the time it is posted, so no expiry of its task takes it out.
    pub async fn drop_expired_mail(&self) -> Result<()> {
        let query = sqlx::query(
            "DELETE FROM inbox WHERE task_id = ANY(array(
                SELECT task_id FROM inbox WHERE expires_at < now() LIMIT 1000 FOR UPDATE SKIP LOCKED))",
        );
        in_time(query.execute(&self.pool)).await.map(drop)
    }
}

/// Steps along the index from one agent to the next, so its cost does not grow with the polls.
pub(super) const AGENTS_WITH_MAIL: &str = "
    WITH RECURSIVE agents AS (
        SELECT min(agent) AS name FROM inbox
        UNION ALL
        SELECT (SELECT min(agent) FROM inbox WHERE agent > name) FROM agents WHERE name IS NOT NULL
    )
    SELECT name FROM agents, LATERAL (
        SELECT FROM inbox WHERE agent = name AND wakes AND leased_until <= now()
            AND may_deliver_task(task_id, sender, agent, is_reply) LIMIT 1
    ) due";

pub(super) async fn post(connection: &mut PgConnection, all: &[&Posting]) -> sqlx::Result<()> {
    if all.is_empty() {
        return Ok(());
    }
    sqlx::query(
        "WITH given AS (
            SELECT * FROM unnest($1::uuid[], $2::text[], $3::text[], $4::boolean[], $5::boolean[],
                $6::bigint[], $7::timestamptz[], $8::boolean[], $9::boolean[])
                AS given (task_id, agent, sender, wakes, is_reply, bytes, expires_at, to_inbox, counted)
        ), turns AS (INSERT INTO wakings (agent, sender) SELECT agent, sender FROM given WHERE counted)
        INSERT INTO inbox (task_id, agent, sender, wakes, is_reply, bytes, expires_at)
        SELECT task_id, agent, sender, wakes, is_reply, bytes, expires_at FROM given WHERE to_inbox",
    )
    .bind(column(all, |posting| posting.task_id))
    .bind(column(all, |posting| posting.agent.as_str()))
    .bind(column(all, |posting| posting.sender.as_str()))
    .bind(column(all, |posting| posting.wakes))
    .bind(column(all, |posting| posting.is_reply))
    .bind(column(all, |posting| posting.bytes))
    .bind(column(all, |posting| PgTimestamp(posting.expires_at)))
    .bind(column(all, |posting| posting.to_inbox))
    .bind(column(all, |posting| posting.is_counted()))
    .execute(connection)
    .await
    .map(drop)
}

pub(super) async fn remove(connection: &mut PgConnection, ids: &[Uuid]) -> sqlx::Result<()> {
    if ids.is_empty() {
        return Ok(());
    }
    // Locked in the order that a reader locks them in, so that the two cannot deadlock.
    let query = sqlx::query(
        "DELETE FROM inbox WHERE task_id = ANY(array(
            SELECT task_id FROM inbox WHERE task_id = ANY($1) ORDER BY position FOR UPDATE))",
    );
    query.bind(ids).execute(connection).await.map(drop)
}
