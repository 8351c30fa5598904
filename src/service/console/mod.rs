//! Use cases that only the console has.

mod origin_key;
mod passes;

use std::sync::Arc;
use std::time::Duration;

use futures_util::{Stream, StreamExt, stream};
use jiff::{SignedDuration, Timestamp};

pub use crate::store::console::{Overview, Ruled, Tally, Waits};
pub use origin_key::OriginKey;
pub use passes::IssuedPass;

use super::auth::as_reviewer;
use super::{Cursor, Page, Result, Service, TaskFilter};
use crate::domain::{Principal, Secret};
use crate::store::Order;

/// A burst of changes is told no more often than this.
const QUEUE_PACE: Duration = Duration::from_millis(500);

impl Service {
    /// A page of any agent's tasks, newest first.
    pub async fn history(
        &self,
        caller: &Principal,
        filter: &TaskFilter,
        after: Option<Cursor>,
        size: u16,
    ) -> Result<Page> {
        as_reviewer(caller)?;
        Ok(self.store.page(filter, Order::NewestFirst, after, size).await?)
    }

    pub async fn overview(
        &self,
        caller: &Principal,
        since: Timestamp,
        step: SignedDuration,
    ) -> Result<Overview> {
        as_reviewer(caller)?;
        Ok(self.store.overview(since, step).await?)
    }

    /// An item whenever the queue may have changed, until the session ends or this replica closes.
    pub fn queue_changes(
        self: &Arc<Self>,
        session: Secret,
    ) -> impl Stream<Item = ()> + Send + use<> {
        let state = (self.clone(), session, self.store.watch_queue());
        let changes = stream::unfold(state, |(service, session, mut queue)| async move {
            tokio::time::sleep(QUEUE_PACE).await;
            queue.changed().await.ok()?;
            service.session_holder(&session).await.ok()?;
            Some(((), (service, session, queue)))
        });
        changes.take_until(self.closing.clone().cancelled_owned())
    }
}
