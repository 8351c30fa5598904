//! Who may write to whom, and the petitions that change it.

use jiff::Timestamp;
use sqlx::{PgConnection, Row};

use super::accounts::mark_accounts_changed;
use super::error::in_time;
use super::join_key;
use super::tasks::from_row;
use super::timestamp::PgTimestamp;
use super::{Result, Store, decode_name};
use crate::domain::{Digest, DmPolicy, Event, Name, Petition, Task, TaskId};

/// How a sender stands with a recipient.
#[derive(Debug)]
pub struct Relation {
    pub policy: DmPolicy,
    pub paired: bool,
    /// The sender's messages that wait behind a pairing request, oldest first.
    pub waiting: Vec<TaskId>,
}

#[derive(Debug)]
pub struct Pair {
    pub agents: [Name; 2],
    pub since: Timestamp,
}

impl Store {
    pub async fn relation(&self, sender: &Name, recipient: &Name) -> Result<Relation> {
        let query = sqlx::query(
            "SELECT dm_policy, EXISTS (SELECT FROM pairs WHERE agent = $1 AND peer = $2), array(
                SELECT id FROM tasks WHERE sender = $1 AND recipient = $2
                    AND waits_on IS NOT NULL AND phase = 'unpaired' ORDER BY created_at)
            FROM accounts WHERE kind = 'agent' AND name = $2",
        );
        let query = query.bind(sender.as_str()).bind(recipient.as_str()).try_map(
            |row: sqlx::postgres::PgRow| {
                Ok(Relation {
                    policy: row.try_get::<&str, _>(0)?.parse().map_err(sqlx::Error::decode)?,
                    paired: row.try_get(1)?,
                    waiting: row.try_get::<Vec<_>, _>(2)?.into_iter().map(TaskId).collect(),
                })
            },
        );
        in_time(query.fetch_one(&self.pool)).await
    }

    pub async fn may_deliver(&self, id: TaskId, sender: &Name, recipient: &Name) -> Result<bool> {
        let query = sqlx::query_scalar("SELECT may_deliver_task($1, $2, $3, false)").bind(id.0);
        in_time(query.bind(sender.as_str()).bind(recipient.as_str()).fetch_one(&self.pool)).await
    }

    /// One agent's pairs, with that agent first, or else every pair once.
    pub async fn pairs(&self, agent: Option<&Name>) -> Result<Vec<Pair>> {
        let query = match agent {
            Some(agent) => sqlx::query("SELECT agent, peer, since FROM pairs WHERE agent = $1")
                .bind(agent.as_str()),
            None => {
                sqlx::query("SELECT agent, peer, since FROM pairs WHERE agent < peer ORDER BY 1, 2")
            }
        };
        let query = query.try_map(|row: sqlx::postgres::PgRow| {
            Ok(Pair {
                agents: [decode_name(row.try_get(0)?)?, decode_name(row.try_get(1)?)?],
                since: row.try_get::<PgTimestamp, _>(2)?.0,
            })
        });
        in_time(query.fetch_all(&self.pool)).await
    }

    /// Says whether they were paired.
    pub async fn unpair(&self, [a, b]: &[Name; 2], event: &Event) -> Result<bool> {
        let delete = sqlx::query("DELETE FROM pairs WHERE (agent, peer) IN (($1, $2), ($2, $1))");
        let delete = delete.bind(a.as_str()).bind(b.as_str());
        in_time(async { self.commit_logged(self.pool.begin().await?, delete, event).await }).await
    }

    /// The open petition with this key, or else the last that was turned down.
    pub async fn latest_petition(&self, key: Digest) -> Result<Option<Task>> {
        let query = sqlx::query(
            "SELECT id, version, request, progress FROM tasks WHERE join_key = $1
            ORDER BY due_at IS NULL, status_at DESC LIMIT 1",
        );
        let query = query.bind(join_key::lasting(&key)).try_map(|row| from_row(&row));
        let found = in_time(query.fetch_optional(&self.pool)).await?;
        Ok(found.filter(|task| task.join_key() == Some(key)))
    }

    /// Tasks that can go on now, oldest first, by the task that they waited on.
    pub async fn done_waiting(&self, on: Option<TaskId>) -> Result<Vec<Vec<TaskId>>> {
        let query = sqlx::query_scalar(
            "SELECT array_agg(id ORDER BY created_at) FROM tasks AS waiting
            WHERE waits_on IS NOT NULL AND ($1::uuid IS NULL OR waits_on = $1) AND CASE phase
                WHEN 'sent' THEN (SELECT halt IS NULL FROM gateway)
                ELSE (SELECT due_at IS NULL FROM tasks WHERE id = waiting.waits_on) END
            GROUP BY waits_on LIMIT 64",
        );
        let groups: Vec<Vec<_>> =
            in_time(query.bind(on.map(|id| id.0)).fetch_all(&self.pool)).await?;
        Ok(groups.into_iter().map(|ids| ids.into_iter().map(TaskId).collect()).collect())
    }
}

/// Does what a petition asked for, in the commit of its approval.
pub(super) async fn grant(
    connection: &mut PgConnection,
    petition: Petition,
    sender: &Name,
    recipient: &Name,
) -> sqlx::Result<()> {
    let statement = |sql| sqlx::query(sql).bind(sender.as_str());
    let change = match petition {
        Petition::Pairing => statement(
            "INSERT INTO pairs (agent, peer) VALUES ($1, $2), ($2, $1) ON CONFLICT DO NOTHING",
        )
        .bind(recipient.as_str()),
        Petition::Policy(policy) => {
            statement("UPDATE accounts SET dm_policy = $2 WHERE kind = 'agent' AND name = $1")
                .bind(policy.as_str())
        }
        Petition::Hire => statement(
            "UPDATE accounts SET suspended = false, awaits_hire = false
            WHERE kind = 'agent' AND name = $1 AND awaits_hire",
        ),
    };
    if petition != Petition::Pairing {
        mark_accounts_changed(connection).await?;
    }
    change.execute(connection).await.map(drop)
}
