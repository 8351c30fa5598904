//! Links new events into the signed log. Every replica tries, and one at a time succeeds.

use std::sync::Arc;
use std::time::Duration;

use super::{Service, now};
use crate::audit;
use crate::domain::Delivery;
use crate::store::{self, Block, Commit};

const INTERVAL: Duration = Duration::from_millis(500);
/// After sealing this many events or more, it comes back sooner: a large block holds up requests.
const BUSY_EVENTS: u64 = 100;
const BUSY_INTERVAL: Duration = Duration::from_millis(50);

impl Service {
    pub(super) async fn keep_sealing(self: Arc<Self>) {
        let mut foreign = Vec::new();
        loop {
            let sealed = self.seal_log(&mut foreign).await;
            if let Err(error @ store::StoreError::Failed(_)) = &sealed {
                tracing::error!("cannot seal the audit log: {error}");
            }
            let is_busy = sealed.is_ok_and(|events| events >= BUSY_EVENTS);
            tokio::time::sleep(if is_busy { BUSY_INTERVAL } else { INTERVAL }).await;
        }
    }

    /// Seals all that is waiting, but for commits that no gateway wrote: those join `foreign`.
    /// Says how many events that was.
    pub(super) async fn seal_log(&self, foreign: &mut Vec<i64>) -> store::Result<u64> {
        let announcement = Delivery::checkpoint();
        let announcement = self.checkpoint_interval.map(|interval| (&announcement, interval));
        let mut sealed = 0;
        loop {
            let skipped = foreign.clone();
            let seal = |last: Option<_>, commits: Vec<Commit>| {
                let (own, others): (Vec<_>, Vec<_>) =
                    commits.into_iter().partition(|commit| self.keyring.wrote(commit));
                for Commit { id, .. } in others {
                    tracing::error!(
                        "row {id} of audit_log was not written with this gateway's key, and is not sealed"
                    );
                    foreign.push(id);
                }
                let sealing = audit::seal(&self.keyring.key, last.as_ref(), &own, now())?;
                sealed += sealing.block.size.abs_diff(last.map_or(0, |last: Block| last.size));
                Some(sealing)
            };
            if !self.store.seal_log(&self.keyring.signed, &skipped, announcement, seal).await? {
                return Ok(sealed);
            }
        }
    }
}
