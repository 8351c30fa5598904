//! The write path: every change to a task, with its audit event and what it owes, in one commit.

use std::collections::HashSet;
use std::time::Instant;

use sqlx::{Connection, PgConnection};
use uuid::Uuid;

use super::batch::Batched;
use super::{Outcome, Result, Store, Write, accounts, inbox, outbox, pairs, refusals, standing};
use crate::domain::Name;
use crate::telemetry::metrics::METRICS;

/// A write, and the tag of its event.
pub(super) struct Tagged(Box<Write>, [u8; 16]);

impl std::ops::Deref for Tagged {
    type Target = Write;

    fn deref(&self) -> &Write {
        &self.0
    }
}

impl Store {
    pub async fn write(&self, write: Box<Write>) -> Result<Outcome> {
        let (id, version, owes) = (write.id, write.version, !write.deliveries.is_empty());
        let in_queue = write.was_held;
        let wakes = write.posting.as_ref().filter(|posting| posting.wakes && posting.to_inbox);
        let wakes = wakes.map(|posting| posting.agent.clone());
        let (verdict, tag) = (write.verdict, self.event_key.tag(&write.event));
        let outcome = self.writer.submit(Tagged(write, tag)).await?;
        if outcome == Outcome::Written {
            if let Some((verdict, basis)) = verdict {
                METRICS.verdict(verdict, basis);
            }
            // Nobody can be waiting on a task that did not exist.
            if version > 1 {
                self.watchers.announce(id, version);
            }
            if in_queue {
                self.watchers.announce_queue();
            }
            if let Some(agent) = wakes {
                self.watchers.announce_mail(&agent);
            }
            if owes {
                self.deliveries_queued.notify_one();
            }
        }
        Ok(outcome)
    }
}

impl Batched for Tagged {
    type Output = Outcome;

    fn bytes(&self) -> usize {
        self.request.len() + self.progress.len()
    }

    async fn run(connection: &mut PgConnection, writes: &[Self]) -> sqlx::Result<Vec<Outcome>> {
        let (started, mut batch) = (Instant::now(), Batch::new(writes));
        if writes.iter().any(|write| write.needs_transaction()) {
            let mut transaction = connection.begin().await?;
            batch.refuse_past_open_limits(&mut transaction).await?;
            batch.refuse_past_use_limits(&mut transaction).await?;
            batch.refuse_past_budgets(&mut transaction).await?;
            batch.create_hire_accounts(&mut transaction).await?;
            batch.store(&mut transaction).await?;
            if batch.standing().any(|write| write.hire_account.is_some()) {
                accounts::mark_accounts_changed(&mut transaction).await?;
            }
            for write in batch.standing().collect::<Vec<_>>() {
                if let Some(rejection) = &write.rejection {
                    refusals::insert(&mut *transaction, write.action_digest, rejection).await?;
                }
            }
            let owed = batch.standing().flat_map(|write| &write.0.deliveries);
            outbox::queue(&mut transaction, &owed.collect::<Vec<_>>()).await?;
            let postings = batch.standing().filter_map(|write| write.0.posting.as_ref());
            inbox::post(&mut transaction, &postings.collect::<Vec<_>>()).await?;
            let left: Vec<Uuid> = batch.standing().filter_map(|write| write.leaves_inbox).collect();
            inbox::remove(&mut transaction, &left).await?;
            for write in batch.standing().filter(|write| write.grants_petition).collect::<Vec<_>>()
            {
                if let Some((petition, other)) = &write.petition {
                    pairs::grant(&mut transaction, *petition, &write.sender, other).await?;
                }
            }
            let spent: Vec<Uuid> = batch.standing().filter_map(|write| write.spends).collect();
            standing::spend(&mut transaction, &spent).await?;
            for approval in batch.standing().filter_map(|write| write.grants.as_ref()) {
                standing::insert(&mut transaction, approval).await?;
            }
            let withdrawn: Vec<&str> = batch
                .standing()
                .flat_map(|write| &write.0.withdrawn_lanes)
                .map(String::as_str)
                .collect();
            outbox::withdraw(&mut transaction, &withdrawn).await?;
            transaction.commit().await?;
        } else {
            batch.store(connection).await?;
        }
        METRICS.committed(started.elapsed());
        Ok(batch.0.into_iter().map(|(_, outcome)| outcome).collect())
    }
}

/// Each write counts as written until a step refuses it.
pub(super) struct Batch<'a>(Vec<(&'a Tagged, Outcome)>);

impl<'a> Batch<'a> {
    fn new(writes: &'a [Tagged]) -> Self {
        let mut batch = Self(writes.iter().map(|write| (write, Outcome::Written)).collect());
        let mut seen = HashSet::with_capacity(writes.len());
        batch.refuse(Outcome::Stale, |write| !seen.insert(write.id));
        batch
    }

    pub(super) fn standing(&self) -> impl Iterator<Item = &'a Tagged> {
        self.0.iter().filter(|(_, outcome)| *outcome == Outcome::Written).map(|(write, _)| *write)
    }

    pub(super) fn refuse(&mut self, refusal: Outcome, mut applies: impl FnMut(&Write) -> bool) {
        for (write, outcome) in &mut self.0 {
            if *outcome == Outcome::Written && applies(write) {
                *outcome = refusal;
            }
        }
    }

    async fn store(&mut self, connection: &mut PgConnection) -> sqlx::Result<()> {
        let mut writes: Vec<&Tagged> = self.standing().collect();
        // Replicas lock rows in one order, so they cannot deadlock.
        writes.sort_unstable_by_key(|write| write.id);
        let (written, refused, running): (Vec<Uuid>, Vec<Uuid>, bool) =
            sqlx::query_as(include_str!("write.sql"))
                .bind(column(&writes, |w| w.id))
                .bind(column(&writes, |w| w.version))
                .bind(column(&writes, |w| w.created_at))
                .bind(column(&writes, |w| w.status_at))
                .bind(column(&writes, |w| w.due_at))
                .bind(column(&writes, |w| w.phase))
                .bind(column(&writes, |w| w.sender.as_str()))
                .bind(column(&writes, |w| w.context_id.as_deref()))
                .bind(column(&writes, |w| w.reviewed))
                .bind(column(&writes, |w| w.ruled_by))
                .bind(column(&writes, |w| w.rule.as_deref()))
                .bind(column(&writes, |w| w.join_key))
                .bind(column(&writes, |w| w.request.as_str()))
                .bind(column(&writes, |w| w.progress.as_str()))
                .bind(column(&writes, |w| w.stopped_by_halt))
                .bind(column(&writes, |w| w.event.as_str()))
                .bind(column(&writes, |Tagged(_, tag)| tag.as_slice()))
                .bind(column(&writes, |w| w.recipient.as_ref().map(Name::as_str)))
                .bind(column(&writes, |w| w.waits_on))
                .bind(column(&writes, |w| w.stopped_by_refusal.then_some(w.action_digest.0)))
                .fetch_one(connection)
                .await?;
        let written: HashSet<Uuid> = written.into_iter().collect();
        self.refuse(Outcome::Refused, |write| refused.contains(&write.id));
        self.refuse(Outcome::Halted, |write| write.stopped_by_halt && !running);
        self.refuse(Outcome::Stale, |write| !written.contains(&write.id));
        Ok(())
    }
}

pub(super) fn column<'a, R, T>(rows: &'a [R], field: impl Fn(&'a R) -> T) -> Vec<T> {
    rows.iter().map(field).collect()
}
