//! Erases the content of tasks that ended long enough ago.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use jiff::{SignedDuration, Timestamp};

use super::{Result, Service, TaskFilter, now};
use crate::domain::{Change, Task};
use crate::store::Order;

const TURN: &str = "retention";
const PAGE_SIZE: u16 = 200;
const LONGEST_PAUSE: Duration = Duration::from_secs(600);

impl Service {
    pub(super) async fn keep_erasing(self: Arc<Self>, retention: SignedDuration) {
        let pause = LONGEST_PAUSE.min(retention.unsigned_abs());
        loop {
            // Two at once would do no harm, only the same work.
            if self.store.take_turn(TURN, pause).await.unwrap_or(false)
                && let Err(error) = self.erase_old_tasks(retention).await
            {
                tracing::warn!("retention was interrupted and will try again: {error}");
            }
            tokio::time::sleep(pause).await;
        }
    }

    async fn erase_old_tasks(&self, retention: SignedDuration) -> Result<()> {
        let Ok(cutoff) = now().checked_sub(retention) else { return Ok(()) };
        let erased = self.erase_before(cutoff).await;
        // Even if that stopped halfway, or the words of what it did erase would stay.
        self.store.unindex_before(cutoff).await?;
        erased
    }

    /// Walks tasks by age, from the stored mark before which nothing is left to erase.
    async fn erase_before(&self, cutoff: Timestamp) -> Result<()> {
        let is_due = |task: &Task| task.state().has_ended() && task.progress.status.at < cutoff;
        let (mut after, mut left_none) = (self.store.erased_until().await?, true);
        loop {
            let page = self
                .store
                .page(&TaskFilter::default(), Order::OldestFirst, after, PAGE_SIZE)
                .await?;
            let reached_cutoff = page.tasks.last().is_none_or(|task| task.created_at() >= cutoff);
            left_none &= page.tasks.iter().all(is_due);
            try_join_all(
                page.tasks
                    .into_iter()
                    .filter(is_due)
                    .map(|task| self.change(task, Change::Erase, None)),
            )
            .await?;
            if page.next.is_none() || reached_cutoff {
                return Ok(());
            }
            after = page.next;
            if left_none {
                self.store.set_erased_until(after).await?;
            }
        }
    }
}
