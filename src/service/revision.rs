//! Bounds how stale a replica's in-memory copy of the accounts or the rules can be.

use std::time::Duration;

use parking_lot::RwLock;
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::store::{Store, StoreError};

pub(super) const REFRESH_INTERVAL: Duration = Duration::from_millis(500);
/// A copy that was last confirmed longer ago is not trusted.
const MAX_AGE: Duration = Duration::from_millis(1500);

#[derive(Default)]
pub(super) struct RevisionTracker {
    /// The copy's revision, and when the database last had it. None until the first load.
    confirmed: RwLock<Option<(i64, Instant)>>,
    reloading: Mutex<()>,
}

impl RevisionTracker {
    pub(super) fn is_fresh(&self) -> bool {
        self.confirmed.read().is_some_and(|(_, at)| at.elapsed() < MAX_AGE)
    }

    /// Awaits `reload` unless the copy has every change that was committed before this call.
    pub(super) async fn refresh<E: From<StoreError>>(
        &self,
        store: &Store,
        reload: impl Future<Output = Result<(), E>>,
    ) -> Result<(), E> {
        let requested_at = Instant::now();
        let revision = store.accounts_revision().await?;
        let _reloading = self.reloading.lock().await;
        let confirmed = *self.confirmed.read();
        match confirmed {
            Some((_, at)) if at > requested_at => return Ok(()),
            // Any difference counts: a restored database has gone backwards.
            Some((known, _)) if known == revision => {}
            _ => reload.await?,
        }
        *self.confirmed.write() = Some((revision, requested_at));
        Ok(())
    }
}
