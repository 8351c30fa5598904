//! Deliveries that are owed. They are queued by the writer and leased from here.

use std::time::Duration;

use sqlx::postgres::PgRow;
use sqlx::{PgConnection, Row};

use super::error::in_time;
use super::timestamp::PgTimestamp;
use super::writer::column;
use super::{Result, Store, decode, encode};
use crate::domain::{Delivery, Job, Name};

/// One server as one agent uses it or, with no agent, one of the gateway's own channels.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Receiver {
    pub agent: String,
    pub origin: String,
}

/// A delivery that this replica may attempt until its lease ends.
#[derive(Debug)]
pub struct Claimed {
    pub id: i64,
    pub receiver: Receiver,
    pub job: Job,
    /// Counting this one.
    pub attempts: i32,
    pub age: Duration,
}

impl Store {
    /// Resolves when this replica has queued a delivery since it was last awaited.
    pub async fn deliveries_queued(&self) {
        self.deliveries_queued.notified().await;
    }

    /// Receivers with a delivery due. It steps from one to the next along the index, so a
    /// dead receiver's backlog costs nothing.
    pub async fn due_receivers(&self) -> Result<Vec<Receiver>> {
        let query = sqlx::query(
            "WITH RECURSIVE earliest AS (
                (SELECT agent, origin, next_attempt_at FROM outbox ORDER BY 1, 2, 3 LIMIT 1)
                UNION ALL
                SELECT next.* FROM earliest, LATERAL (
                    SELECT agent, origin, next_attempt_at FROM outbox
                    WHERE (agent, origin) > (earliest.agent, earliest.origin)
                    ORDER BY 1, 2, 3 LIMIT 1
                ) next
            )
            SELECT agent, origin FROM earliest WHERE next_attempt_at <= now()
            ORDER BY next_attempt_at",
        );
        in_time(query.try_map(|row| receiver(&row)).fetch_all(&self.pool)).await
    }

    /// Leases up to so many due deliveries for each receiver, each the first of its lane.
    pub async fn claim_deliveries(
        &self,
        wanted: &[(Receiver, u16)],
        lease: Duration,
    ) -> Result<Vec<Claimed>> {
        let query = sqlx::query(
            "UPDATE outbox SET attempts = attempts + 1,
                next_attempt_at = now() + make_interval(secs => $4)
            WHERE id = ANY(array(
                SELECT due.id
                FROM unnest($1::text[], $2::text[], $3::integer[]) AS wanted (agent, origin, slots),
                LATERAL (
                    SELECT id FROM outbox AS candidate
                    WHERE (agent, origin) = (wanted.agent, wanted.origin) AND next_attempt_at <= now()
                        AND id = (SELECT min(id) FROM outbox WHERE lane = candidate.lane)
                    ORDER BY next_attempt_at LIMIT wanted.slots FOR UPDATE SKIP LOCKED
                ) due
            ))
            RETURNING id, agent, origin, job, attempts,
                extract(epoch FROM now() - due_at)::bigint AS age",
        )
        .bind(wanted.iter().map(|(receiver, _)| receiver.agent.as_str()).collect::<Vec<_>>())
        .bind(wanted.iter().map(|(receiver, _)| receiver.origin.as_str()).collect::<Vec<_>>())
        .bind(wanted.iter().map(|(_, slots)| i32::from(*slots)).collect::<Vec<_>>())
        .bind(lease.as_secs_f64())
        .try_map(|row| {
            let id = row.try_get("id")?;
            // A newer replica may have queued it, and can take it when this lease ends.
            let Ok(job) = decode(row.try_get("job")?) else {
                tracing::warn!("row {id} of the outbox is of a kind that this version cannot send");
                return Ok(None);
            };
            Ok(Some(Claimed { id,
                receiver: receiver(&row)?,
                job,
                attempts: row.try_get("attempts")?,
                age: Duration::from_secs(row.try_get::<i64, _>("age")?.try_into().unwrap_or(0)), })) });
        Ok(in_time(query.fetch_all(&self.pool)).await?.into_iter().flatten().collect())
    }

    /// Extends a lease, and notes how far the job has got. Given `attempts`, it does so only if
    /// nobody has claimed the delivery since that attempt, and says whether it did.
    pub async fn keep_delivery(
        &self,
        id: i64,
        attempts: Option<i32>,
        job: &Job,
        lease: Duration,
    ) -> Result<bool> {
        let query = sqlx::query(
            "UPDATE outbox SET next_attempt_at = now() + make_interval(secs => $3), job = $4
            WHERE id = $1 AND attempts = coalesce($2, attempts)",
        );
        let query = query.bind(id).bind(attempts).bind(lease.as_secs_f64()).bind(encode(job)?);
        Ok(in_time(query.execute(&self.pool)).await?.rows_affected() > 0)
    }

    /// Removes the deliveries that are finished, and sets when to try each of the others again.
    /// With no delay, it was not attempted. What waits behind one in its lane waits as long.
    pub async fn settle_deliveries(
        &self,
        finished: &[i64],
        retries: &[(i64, Duration)],
    ) -> Result<()> {
        if finished.is_empty() && retries.is_empty() {
            return Ok(());
        }
        let query = sqlx::query(
            "WITH finished AS (DELETE FROM outbox WHERE id = ANY($1))
            UPDATE outbox SET next_attempt_at = now() + make_interval(secs => retry.delay),
                attempts = attempts - (outbox.id = retry.id AND retry.delay = 0)::integer
            FROM (SELECT id, delay, lane FROM unnest($2::bigint[], $3::float8[]) AS given (id, delay)
                JOIN outbox USING (id)) retry
            WHERE outbox.lane = retry.lane",
        )
        .bind(finished)
        .bind(retries.iter().map(|(id, _)| *id).collect::<Vec<_>>())
        .bind(retries.iter().map(|(_, delay)| delay.as_secs_f64()).collect::<Vec<_>>());
        in_time(query.execute(&self.pool)).await.map(drop)
    }
}

/// Queues these deliveries, each with the text of its job.
pub(super) async fn queue(
    connection: &mut PgConnection,
    owed: &[&(Delivery, String)],
) -> sqlx::Result<()> {
    if owed.is_empty() {
        return Ok(());
    }
    sqlx::query(
        "INSERT INTO outbox (lane, agent, origin, job, due_at, next_attempt_at)
        SELECT lane, agent, origin, job, coalesce(due_at, now()), coalesce(due_at, now())
        FROM unnest($1, $2, $3, $4, $5) AS owed (lane, agent, origin, job, due_at)",
    )
    .bind(column(owed, |(delivery, _)| delivery.lane.as_str()))
    .bind(column(owed, |(delivery, _)| delivery.agent.as_ref().map_or("", Name::as_str)))
    .bind(column(owed, |(delivery, _)| delivery.origin.as_str()))
    .bind(column(owed, |(_, job)| job.as_str()))
    .bind(column(owed, |(delivery, _)| delivery.due_at.map(PgTimestamp)))
    .execute(connection)
    .await
    .map(drop)
}

/// Queues a delivery for after `delay`, unless one in its lane has yet to be attempted.
pub(super) async fn queue_unless_waiting(
    connection: &mut PgConnection,
    delivery: &Delivery,
    delay: Duration,
) -> sqlx::Result<()> {
    sqlx::query(
        "INSERT INTO outbox (lane, agent, origin, job, due_at, next_attempt_at)
        SELECT $1, $2, $3, $4, due, due FROM (SELECT now() + make_interval(secs => $5) AS due) later
        WHERE NOT EXISTS (SELECT FROM outbox WHERE lane = $1 AND attempts = 0)",
    )
    .bind(&delivery.lane)
    .bind(delivery.agent.as_ref().map_or("", Name::as_str))
    .bind(&delivery.origin)
    .bind(encode(&delivery.job)?)
    .bind(delay.as_secs_f64())
    .execute(connection)
    .await
    .map(drop)
}

pub(super) async fn withdraw(connection: &mut PgConnection, lanes: &[&str]) -> sqlx::Result<()> {
    if lanes.is_empty() {
        return Ok(());
    }
    sqlx::query("DELETE FROM outbox WHERE lane = ANY($1)")
        .bind(lanes)
        .execute(connection)
        .await
        .map(drop)
}

fn receiver(row: &PgRow) -> sqlx::Result<Receiver> {
    Ok(Receiver { agent: row.try_get("agent")?, origin: row.try_get("origin")? })
}
