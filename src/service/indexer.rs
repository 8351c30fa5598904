//! Keeps the search index up to date. Every replica tries, and none needs to succeed: what is not
//! indexed is still found, more slowly.

use std::sync::Arc;
use std::time::Duration;

use super::Service;
use crate::store::StoreError;

const INTERVAL: Duration = Duration::from_secs(10);

impl Service {
    pub(super) async fn keep_indexing(self: Arc<Self>) {
        loop {
            match self.store.index_for_search().await {
                Ok(true) => continue,
                Err(error @ StoreError::Failed(_)) => {
                    tracing::error!("cannot index tasks for search: {error}");
                }
                Ok(false) | Err(_) => {}
            }
            tokio::time::sleep(INTERVAL).await;
        }
    }
}
