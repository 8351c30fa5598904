//! Drains the outbox: at least once, in order within a lane, with retries.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::capacity::Capacity;
use super::{Courier, chat, retry};
use crate::store::{self, Claimed, Receiver};
use crate::telemetry::metrics::METRICS;

pub(super) const ATTEMPT_DEADLINE: Duration = Duration::from_secs(10);
/// After this, another replica may take a delivery for abandoned.
pub(super) const LEASE: Duration = Duration::from_secs(15);
/// Finds retries that have come due, and what another replica queued before it died.
const POLL_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub(super) enum Fate {
    Done,
    Failed(String),
    /// Not attempted: it waits for its chat's next turn, or for leave to be delivered.
    Postponed,
    /// Another attempt may be under way, so its row is left as it is.
    Left,
}

/// What one slot of a receiver's capacity got done.
type Attempt = (Receiver, Vec<(Claimed, Fate)>);

struct Worker {
    courier: Arc<Courier>,
    attempts: JoinSet<Attempt>,
    capacity: Capacity,
    /// When each chat was last offered a turn, so that a chat at rest is not asked in a tight loop.
    offered: HashMap<Receiver, tokio::time::Instant>,
}

pub(super) async fn run(courier: Arc<Courier>, stop: &CancellationToken) {
    let mut worker = Worker {
        courier,
        attempts: JoinSet::new(),
        capacity: Capacity::default(),
        offered: HashMap::new(),
    };
    while !stop.is_cancelled() {
        // Every failure here leaves the rows as they were, for the next round.
        if let Err(error) = worker.start_attempts().await {
            tracing::debug!(%error, "cannot read the outbox");
        }
        tokio::select! {
            Some(first) = worker.attempts.join_next() => worker.settle(first.ok()).await,
            () = worker.courier.store.deliveries_queued() => {}
            () = sleep(POLL_INTERVAL) => {}
            () = stop.cancelled() => {}
        }
    }
    while let Some(attempt) = worker.attempts.join_next().await {
        worker.settle(attempt.ok()).await;
    }
}

impl Worker {
    async fn start_attempts(&mut self) -> store::Result<()> {
        let mut due = self.courier.store.due_receivers().await?;
        for receiver in due.extract_if(.., |receiver| chat::channel_of(receiver).is_some()) {
            self.offer_turn(receiver);
        }
        // A receiver may use less than its share, or none of it, so what is left is shared again.
        loop {
            let wanted = self.capacity.share_out(&mut due);
            if wanted.is_empty() {
                return Ok(());
            }
            for claimed in self.courier.store.claim_deliveries(&wanted, LEASE).await? {
                self.capacity.take(&claimed.receiver);
                let courier = self.courier.clone();
                self.attempts.spawn(async move {
                    let fate = courier.send(&claimed).await;
                    (claimed.receiver.clone(), vec![(claimed, fate)])
                });
            }
        }
    }

    fn offer_turn(&mut self, receiver: Receiver) {
        let lately = self.offered.get(&receiver).is_some_and(|at| at.elapsed() < POLL_INTERVAL / 2);
        if !lately && self.capacity.is_idle(&receiver) {
            self.offered.insert(receiver.clone(), tokio::time::Instant::now());
            self.capacity.take(&receiver);
            let courier = self.courier.clone();
            self.attempts.spawn(async move {
                let fates = chat::take_turn(&courier, &receiver).await;
                (
                    receiver,
                    fates
                        .inspect_err(|error| tracing::debug!(%error, "cannot read the outbox"))
                        .unwrap_or_default(),
                )
            });
        }
    }

    /// Records how this attempt went, with all others that have ended.
    async fn settle(&mut self, first: Option<Attempt>) {
        let (mut finished, mut retries) = (Vec::new(), Vec::new());
        let others = std::iter::from_fn(|| self.attempts.try_join_next()).flatten();
        for (receiver, fates) in first.into_iter().chain(others) {
            self.capacity.release(&receiver);
            let (agent, to, mut logged) = (&receiver.agent, &receiver.origin, false);
            for (Claimed { id, attempts, age, .. }, fate) in fates {
                match (fate, retry::delay(attempts, age, rand::random())) {
                    (Fate::Done, _) => {
                        METRICS.delivery("done");
                        finished.push(id);
                    }
                    (Fate::Left, _) => {}
                    (Fate::Postponed, _) => retries.push((id, Duration::ZERO)),
                    (Fate::Failed(cause), Some(delay)) => {
                        if attempts == 1 && !std::mem::replace(&mut logged, true) {
                            tracing::info!(
                                agent,
                                to,
                                "a delivery failed and will be retried: {cause}"
                            );
                        }
                        METRICS.delivery("retried");
                        retries.push((id, delay));
                    }
                    (Fate::Failed(cause), None) => {
                        METRICS.delivery("abandoned");
                        tracing::warn!(agent, to, attempts, "gave up on a delivery: {cause}");
                        finished.push(id);
                    }
                }
            }
        }
        if let Err(error) = self.courier.store.settle_deliveries(&finished, &retries).await {
            tracing::debug!(%error, "cannot record deliveries, so they will be made again");
        }
    }
}

impl Fate {
    pub(super) fn of(sent: anyhow::Result<()>) -> Self {
        sent.map_or_else(|error| Self::Failed(format!("{error:#}")), |()| Self::Done)
    }
}
