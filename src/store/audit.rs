//! The audit log: events as commits wrote them, and the blocks that later seal them.

use std::slice;
use std::time::Duration;

use jiff::Timestamp;
use sqlx::postgres::{PgArguments, PgRow};
use sqlx::query::Query;
use sqlx::{PgExecutor, PgTransaction, Postgres, Row};

use super::console::Tallies;
use super::error::in_time;
use super::timestamp::PgTimestamp;
use super::{Result, Store, encode, outbox};
use crate::domain::{Delivery, Event};

/// About how much of the log one block or one page of blocks takes.
const BATCH_BYTES: i64 = 4 << 20;

/// The events of one commit, one to a line, and the tag of each.
#[derive(Debug, sqlx::FromRow)]
pub struct Commit {
    pub id: i64,
    pub events: String,
    pub tags: Vec<u8>,
}

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Block {
    pub number: i64,
    /// How many events the log holds, up to and including this block.
    pub size: i64,
    pub checkpoint: String,
    pub hashes: Vec<u8>,
}

/// A block to add, and the commits that it takes.
pub struct Sealing {
    pub block: Block,
    pub commits: Vec<i64>,
    pub first_at: Timestamp,
    pub last_at: Timestamp,
    pub tallies: Tallies,
}

impl Store {
    /// Records something that changed nothing else in the database.
    pub async fn record(&self, event: &Event) -> Result<()> {
        in_time(self.append(&self.pool, slice::from_ref(event))).await
    }

    /// Runs `change`, and commits it with its event if it changed anything. Says whether it did.
    pub(super) async fn commit_logged(
        &self,
        mut transaction: PgTransaction<'_>,
        change: Query<'_, Postgres, PgArguments>,
        event: &Event,
    ) -> sqlx::Result<bool> {
        let changed = change.execute(&mut *transaction).await?.rows_affected() > 0;
        if changed {
            self.append(&mut *transaction, slice::from_ref(event)).await?;
            transaction.commit().await?;
        }
        Ok(changed)
    }

    /// Writes `events`, of which there is at least one, as one row.
    pub(super) async fn append(
        &self,
        executor: impl PgExecutor<'_>,
        events: &[Event],
    ) -> sqlx::Result<()> {
        let lines = events.iter().map(encode).collect::<sqlx::Result<Vec<_>>>()?;
        let tags: Vec<u8> = lines.iter().flat_map(|line| self.event_key.tag(line)).collect();
        let query = sqlx::query("INSERT INTO audit_log (events, tags) VALUES ($1, $2)");
        query.bind(lines.join("\n")).bind(tags).execute(executor).await.map(drop)
    }

    /// Offers `seal` the last block and the commits that are in no block, but for those `skipped`,
    /// and stores the block that it makes. Says whether more commits may be waiting.
    ///
    /// One replica seals at a time, and only while `keyring` is the one in force. Commits are
    /// found by having no block and not by a cursor, so one that commits late is not passed over.
    pub async fn seal_log(
        &self,
        keyring: &str,
        skipped: &[i64],
        announcement: Option<(&Delivery, Duration)>,
        seal: impl FnOnce(Option<Block>, Vec<Commit>) -> Option<Sealing>,
    ) -> Result<bool> {
        in_time(async {
            let mut transaction = self.pool.begin().await?;
            let ours = sqlx::query_scalar(
                "SELECT pg_try_advisory_xact_lock(888, 1) FROM gateway WHERE keyring = $1",
            );
            if ours.bind(keyring).fetch_optional(&mut *transaction).await? != Some(true) {
                return Ok(false);
            }
            let commits = unsealed(&mut *transaction, skipped).await?;
            let bytes: usize = commits.iter().map(|commit| commit.events.len()).sum();
            let Some(Sealing { block, commits, first_at, last_at, tallies }) =
                seal(last_block(&mut *transaction).await?, commits)
            else {
                return Ok(false);
            };
            sqlx::query(
                "WITH taken AS (UPDATE audit_log SET block = $1, tags = '' WHERE id = ANY($7))
                INSERT INTO audit_blocks (number, size, checkpoint, hashes, first_at, last_at)
                VALUES ($1, $2, $3, $4, $5, $6)",
            )
            .bind(block.number)
            .bind(block.size)
            .bind(block.checkpoint)
            .bind(block.hashes)
            .bind(PgTimestamp(first_at))
            .bind(PgTimestamp(last_at))
            .bind(commits)
            .execute(&mut *transaction)
            .await?;
            tallies.add_to(&mut transaction).await?;
            if let Some((delivery, delay)) = announcement {
                outbox::queue_unless_waiting(&mut transaction, delivery, delay).await?;
            }
            transaction.commit().await?;
            Ok(bytes as i64 >= BATCH_BYTES)
        })
        .await
    }

    pub async fn last_block(&self) -> Result<Option<Block>> {
        in_time(last_block(&self.pool)).await
    }

    /// The first commits that are in no block.
    pub async fn unsealed_commits(&self) -> Result<Vec<Commit>> {
        in_time(unsealed(&self.pool, &[])).await
    }

    /// Tags a commit's events as this gateway's own, on the record.
    pub async fn adopt(&self, commit: &Commit, event: &Event) -> Result<()> {
        let tags: Vec<u8> =
            commit.events.split('\n').flat_map(|event| self.event_key.tag(event)).collect();
        let update = sqlx::query("UPDATE audit_log SET tags = $2 WHERE id = $1 AND block IS NULL")
            .bind(commit.id)
            .bind(tags);
        in_time(async { self.commit_logged(self.pool.begin().await?, update, event).await })
            .await
            .map(drop)
    }

    /// The first commit that claims a block outside the log.
    pub async fn stray_commit(&self) -> Result<Option<i64>> {
        let query = sqlx::query_scalar(
            "SELECT least(
                (SELECT id FROM audit_log WHERE block < 1 ORDER BY block LIMIT 1),
                (SELECT id FROM audit_log WHERE block > (SELECT coalesce(max(number), 0) FROM audit_blocks)
                ORDER BY block LIMIT 1))",
        );
        in_time(query.fetch_one(&self.pool)).await
    }

    /// The numbers of the first and last block that may hold an event of this period.
    pub async fn blocks_between(
        &self,
        since: Option<Timestamp>,
        until: Option<Timestamp>,
    ) -> Result<Option<(i64, i64)>> {
        let bound =
            |time: Option<Timestamp>| time.map(|time| PgTimestamp(time.max(Timestamp::UNIX_EPOCH)));
        let query = sqlx::query_as(
            "SELECT (SELECT min(number) FROM audit_blocks WHERE last_at >= coalesce($1, '-infinity')),
                (SELECT max(number) FROM audit_blocks WHERE first_at <= coalesce($2, 'infinity'))",
        );
        let (first, last): (Option<i64>, Option<i64>) =
            in_time(query.bind(bound(since)).bind(bound(until)).fetch_one(&self.pool)).await?;
        Ok(first.zip(last))
    }

    /// The next few blocks from `first` up to `last`, each with the events that now claim it.
    pub async fn blocks(&self, first: i64, last: i64) -> Result<Vec<(Block, String)>> {
        // An event is some twenty times the size of its hash.
        let query = sqlx::query(
            "SELECT *, (SELECT string_agg(events, E'\\n' ORDER BY id) FROM audit_log WHERE block = number) AS events
            FROM (
                SELECT *, sum(length(hashes)) OVER (ORDER BY number) - length(hashes) AS before
                FROM (SELECT * FROM audit_blocks WHERE number BETWEEN $1 AND $2 ORDER BY number LIMIT 1000) next
            ) measured WHERE before * 20 < $3 ORDER BY number",
        );
        let read = |row: PgRow| {
            let events: Option<String> = row.try_get("events")?;
            Ok((sqlx::FromRow::from_row(&row)?, events.unwrap_or_default()))
        };
        in_time(query.bind(first).bind(last).bind(BATCH_BYTES).try_map(read).fetch_all(&self.pool))
            .await
    }
}

async fn last_block(executor: impl PgExecutor<'_>) -> sqlx::Result<Option<Block>> {
    sqlx::query_as("SELECT number, size, checkpoint, ''::bytea AS hashes FROM audit_blocks ORDER BY number DESC LIMIT 1")
        .fetch_optional(executor)
        .await
}

async fn unsealed(executor: impl PgExecutor<'_>, skipped: &[i64]) -> sqlx::Result<Vec<Commit>> {
    let query = sqlx::query_as(
        "SELECT id, events, tags FROM (
            SELECT *, sum(octet_length(events)) OVER (ORDER BY id) - octet_length(events) AS before
            FROM (SELECT * FROM audit_log WHERE block IS NULL AND id <> ALL($1) ORDER BY block, id LIMIT 20000) next
        ) measured WHERE before < $2 ORDER BY id",
    );
    query.bind(skipped).bind(BATCH_BYTES).fetch_all(executor).await
}
