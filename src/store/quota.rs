//! The limits that all replicas share. Each is counted under a lock, in the commit that uses it.

use std::collections::{HashMap, HashSet};

use sqlx::PgConnection;
use uuid::Uuid;

use super::writer::Batch;
use super::{Outcome, Write, standing};
use crate::domain::{Name, Phase};

/// Messages from one stranger that may wait behind a pairing request.
pub const MAX_UNPAIRED: i64 = 3;
/// Classes of advisory locks, taken in this order.
const SENDERS: i32 = 889;
const RECIPIENTS: i32 = 890;

impl Batch<'_> {
    /// Messages are counted apart, so that a silent peer cannot use up an agent's holds.
    pub(super) async fn refuse_past_open_limits(
        &mut self,
        connection: &mut PgConnection,
    ) -> sqlx::Result<()> {
        let mut agents: Vec<&str> = Vec::new();
        for write in self.standing().filter(|write| write.open_limit.is_some()) {
            // Either of two agents may be asking to pair with the other.
            agents.extend(write.petition.as_ref().map(|(_, other)| other.as_str()));
            agents.push(write.sender.as_str());
        }
        if agents.is_empty() {
            return Ok(());
        }
        lock(connection, SENDERS, &agents).await?;
        self.refuse_joinable(connection).await?;
        self.refuse_past_waiting_room(connection).await?;
        let mut open = Tally(count_open_tasks(connection, &agents).await?);
        self.refuse(Outcome::TooManyOpen, |write| {
            write.open_limit.is_some_and(|limit| {
                open.add((write.sender.to_string(), write.recipient.is_some())) > limit.into()
            })
        });
        Ok(())
    }

    /// Of two asks that race to be joined, only one is held.
    async fn refuse_joinable(&mut self, connection: &mut PgConnection) -> sqlx::Result<()> {
        let joining = self.standing().filter(|write| write.joining);
        let keys: Vec<i64> = joining.filter_map(|write| write.join_key).collect();
        if keys.is_empty() {
            return Ok(());
        }
        let open = sqlx::query_scalar(
            "SELECT join_key FROM tasks WHERE join_key = ANY($1) AND due_at IS NOT NULL",
        );
        let mut open: HashSet<Option<i64>> =
            open.bind(keys).fetch_all(connection).await?.into_iter().collect();
        self.refuse(Outcome::Joinable, |write| write.joining && !open.insert(write.join_key));
        Ok(())
    }

    async fn refuse_past_waiting_room(
        &mut self,
        connection: &mut PgConnection,
    ) -> sqlx::Result<()> {
        let enters =
            |write: &Write| write.open_limit.is_some() && write.phase == Phase::Unpaired.as_str();
        let entering = self.standing().filter(|write| enters(write));
        let senders: Vec<&str> = entering.map(|write| write.sender.as_str()).collect();
        if senders.is_empty() {
            return Ok(());
        }
        let counts: Vec<(String, Option<Uuid>, i64)> = sqlx::query_as(
            "SELECT sender, waits_on, count(*) FROM tasks
            WHERE sender = ANY($1) AND waits_on IS NOT NULL GROUP BY 1, 2",
        )
        .bind(senders)
        .fetch_all(connection)
        .await?;
        let mut waiting = Tally::of(counts.into_iter().map(|(a, b, count)| ((a, b), count)));
        self.refuse(Outcome::TooManyUnpaired, |write| {
            enters(write) && waiting.add((write.sender.to_string(), write.waits_on)) > MAX_UNPAIRED
        });
        Ok(())
    }

    pub(super) async fn refuse_past_use_limits(
        &mut self,
        connection: &mut PgConnection,
    ) -> sqlx::Result<()> {
        let wanted: Vec<Uuid> = self.standing().filter_map(|write| write.spends).collect();
        let mut uses_left = standing::lock(connection, &wanted).await?;
        self.refuse(Outcome::ApprovalGone, |write| {
            write.spends.is_some_and(|id| {
                let left = uses_left.entry(id).or_default();
                *left -= 1;
                *left < 0
            })
        });
        Ok(())
    }

    pub(super) async fn refuse_past_budgets(
        &mut self,
        connection: &mut PgConnection,
    ) -> sqlx::Result<()> {
        let postings = self.standing().filter_map(|write| write.posting.as_ref());
        let agents: Vec<&str> =
            postings.filter(|posting| posting.is_counted()).map(|p| p.agent.as_str()).collect();
        if agents.is_empty() {
            return Ok(());
        }
        lock(connection, RECIPIENTS, &agents).await?;
        // The rollup's row with no sender is the agent's total.
        let counts: Vec<(String, Option<String>, i64)> = sqlx::query_as(
            "WITH old AS (DELETE FROM wakings WHERE agent = ANY($1) AND at <= now() - interval '1h')
            SELECT agent, sender, count(*) FROM wakings
            WHERE agent = ANY($1) AND at > now() - interval '1h' GROUP BY agent, ROLLUP (sender)",
        )
        .bind(&agents)
        .fetch_all(connection)
        .await?;
        let mut turns = Tally::of(counts.into_iter().map(|(a, b, count)| ((a, b), count)));
        self.refuse(Outcome::OverBudget, |write| {
            write.posting.as_ref().filter(|posting| posting.is_counted()).is_some_and(|posting| {
                let mut exceeds = |sender: Option<&Name>, limit: u32| {
                    let key = (posting.agent.to_string(), sender.map(Name::to_string));
                    limit != 0 && turns.add(key) > limit.into()
                };
                exceeds(Some(&write.sender), posting.turns.per_peer)
                    || exceeds(None, posting.turns.per_agent)
            })
        });
        Ok(())
    }
}

/// The open tasks of `senders`, by sender and by whether they are messages.
pub(super) async fn count_open_tasks(
    connection: &mut PgConnection,
    senders: &[&str],
) -> sqlx::Result<HashMap<(String, bool), i64>> {
    if senders.is_empty() {
        return Ok(HashMap::new());
    }
    // One sender at a time and from the index alone, or it is planned as a scan of all holds.
    let query = sqlx::query_as(
        "SELECT name, open.* FROM (SELECT DISTINCT unnest($1::text[]) AS name) senders, LATERAL (
            SELECT recipient IS NOT NULL, count(*) FROM tasks
            WHERE sender = name AND due_at IS NOT NULL GROUP BY 1
        ) open",
    );
    let counts: Vec<(String, bool, i64)> = query.bind(senders).fetch_all(connection).await?;
    Ok(counts
        .into_iter()
        .map(|(sender, is_message, count)| ((sender, is_message), count))
        .collect())
}

/// Lock first and count after, so that the count includes what another replica just wrote.
async fn lock(connection: &mut PgConnection, class: i32, names: &[&str]) -> sqlx::Result<()> {
    let query = sqlx::query(
        "SELECT pg_advisory_xact_lock($1, key)
        FROM (SELECT DISTINCT hashtext(unnest($2::text[])) AS key ORDER BY key) keys",
    );
    query.bind(class).bind(names).execute(connection).await.map(drop)
}

/// What is stored, and what the batch has added so far.
struct Tally<K>(HashMap<K, i64>);

impl<K: std::hash::Hash + Eq> Tally<K> {
    fn of(counts: impl Iterator<Item = (K, i64)>) -> Self {
        Self(counts.collect())
    }

    fn add(&mut self, key: K) -> i64 {
        *self.0.entry(key).and_modify(|count| *count += 1).or_insert(1)
    }
}
