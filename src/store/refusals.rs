//! The refusals of the last 24 hours, and the check that precedes a call to the judge.

use std::collections::HashMap;

use sqlx::{PgConnection, PgExecutor};

use super::batch::Batched;
use super::error::in_time;
use super::{Result, Store, decode, encode, quota};
use crate::domain::{Digest, Name, PriorRefusal, PriorRefusals, Request};

/// What decides whether an action may go to the judge.
pub struct Admission {
    pub refusals: PriorRefusals,
    /// The sender's open tasks that count toward the same limit as this one.
    pub open_task_count: i64,
}

impl Store {
    pub async fn get_admission(&self, request: &Request) -> Result<Admission> {
        let limit_key = (request.action.sender.clone(), request.purpose.post().is_some());
        let job = ReadAdmission { action_digest: request.digest, limit_key: Some(limit_key) };
        self.admissions.submit(job).await
    }

    pub async fn get_refusals(&self, action_digest: Digest) -> Result<PriorRefusals> {
        let job = ReadAdmission { action_digest, limit_key: None };
        Ok(self.admissions.submit(job).await?.refusals)
    }

    pub async fn record_refusal(
        &self,
        action_digest: Digest,
        refusal: &PriorRefusal,
    ) -> Result<()> {
        in_time(insert(&self.pool, action_digest, refusal)).await
    }

    pub async fn delete_expired_refusals(&self) -> Result<()> {
        let delete = sqlx::query("DELETE FROM refusals WHERE expires_at <= now()");
        in_time(delete.execute(&self.pool)).await.map(drop)
    }
}

pub(super) async fn insert(
    executor: impl PgExecutor<'_>,
    action_digest: Digest,
    refusal: &PriorRefusal,
) -> sqlx::Result<()> {
    let query = sqlx::query(
        "INSERT INTO refusals (action_digest, kind, expires_at, refusal)
        VALUES ($1, $2, now() + make_interval(secs => $3), $4)
        ON CONFLICT (action_digest, kind) DO UPDATE
        SET expires_at = excluded.expires_at, refusal = excluded.refusal",
    );
    let query = query.bind(action_digest.0).bind(refusal.kind.as_str());
    let query = query.bind(PriorRefusal::TTL.as_secs_f64()).bind(encode(refusal)?);
    query.execute(executor).await.map(drop)
}

pub(super) struct ReadAdmission {
    action_digest: Digest,
    /// The sender, and whether the task is a message. None skips the count.
    limit_key: Option<(Name, bool)>,
}

impl Batched for ReadAdmission {
    type Output = Admission;

    async fn run(connection: &mut PgConnection, jobs: &[Self]) -> sqlx::Result<Vec<Admission>> {
        let digests: Vec<[u8; 32]> = jobs.iter().map(|job| job.action_digest.0).collect();
        let query = sqlx::query_as(
            "SELECT action_digest, refusal FROM refusals
            WHERE action_digest = ANY($1) AND expires_at > now()",
        );
        let rows: Vec<([u8; 32], String)> = query.bind(digests).fetch_all(&mut *connection).await?;
        let mut refusals: HashMap<Digest, PriorRefusals> = HashMap::new();
        for (digest, refusal) in rows {
            refusals.entry(Digest(digest)).or_default().0.push(decode(&refusal)?);
        }
        let senders: Vec<&str> =
            jobs.iter().filter_map(|job| Some(job.limit_key.as_ref()?.0.as_str())).collect();
        let counts = quota::count_open_tasks(connection, &senders).await?;
        let get_count = |(sender, is_message): &(Name, bool)| {
            counts.get(&(sender.to_string(), *is_message)).copied()
        };
        let admissions = jobs.iter().map(|job| Admission {
            refusals: refusals.get(&job.action_digest).cloned().unwrap_or_default(),
            open_task_count: job.limit_key.as_ref().and_then(get_count).unwrap_or(0),
        });
        Ok(admissions.collect())
    }
}
