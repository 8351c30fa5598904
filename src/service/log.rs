//! Reading and checking the audit log.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures_util::{Stream, stream};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::auth::as_reviewer;
use super::{Error, Result, Service};
use crate::audit;
use crate::domain::Principal;
use crate::store::Pairing;

const REPORT_INTERVAL: Duration = Duration::from_millis(250);
const SEALING_PATIENCE: Duration = Duration::from_secs(10);

/// How far a check of the stored tasks has come. The last one is `done`.
#[derive(Debug, Clone, Default, Serialize, Deserialize, utoipa::ToSchema)]
pub struct CheckProgress {
    pub tasks: u64,
    pub done: bool,
    /// The first thing found wrong, which ends the check.
    pub fault: Option<String>,
}

impl Service {
    /// The latest signed checkpoint.
    pub async fn checkpoint(&self, caller: &Principal) -> Result<Option<String>> {
        as_reviewer(caller)?;
        // So that it covers all that the caller has seen answered, unless another replica is sealing.
        self.seal_log(&mut Vec::new()).await?;
        Ok(self.store.last_block().await?.map(|block| block.checkpoint))
    }

    /// JSON Lines of every block that may hold an event of the period. Blocks are given whole,
    /// so that the export can be verified.
    pub async fn export_log(
        self: &Arc<Self>,
        caller: &Principal,
        since: Option<Timestamp>,
        until: Option<Timestamp>,
    ) -> Result<impl Stream<Item = Result<String>> + Send + use<>> {
        as_reviewer(caller)?;
        self.seal_log(&mut Vec::new()).await?;
        let (first, last) = self.store.blocks_between(since, until).await?.unwrap_or((1, 0));
        Ok(stream::try_unfold((self.clone(), Some(first)), move |(service, first)| async move {
            let Some(first) = first else { return Ok(None) };
            let blocks = service.store.blocks(first, last).await?;
            let Some(next) = blocks.last().map(|(block, _)| block.number.checked_add(1)) else {
                return Ok(None);
            };
            let mut text = String::new();
            for (block, events) in blocks {
                audit::export_block(&mut text, block, &events);
            }
            Ok(Some((text, (service, next))))
        }))
    }

    /// Checks what an export cannot show: that no event lies outside the chain, and that every
    /// stored task is what the log says it is.
    pub async fn check_store(
        self: &Arc<Self>,
        caller: &Principal,
    ) -> Result<impl Stream<Item = Result<CheckProgress>> + Send + use<>> {
        as_reviewer(caller)?;
        let (service, tasks) = (self.clone(), Arc::new(AtomicU64::new(0)));
        let counted = tasks.clone();
        let checking =
            AbortOnDropHandle::new(tokio::spawn(
                async move { service.first_fault(&counted).await },
            ));
        // Reports come by the clock, so the link stays alive while Postgres has no row to give yet.
        Ok(stream::try_unfold(Some(checking), move |checking| {
            let tasks = tasks.clone();
            async move {
                let Some(mut checking) = checking else { return Ok(None) };
                let (done, fault) = match timeout(REPORT_INTERVAL, &mut checking).await {
                    Ok(ended) => (true, ended.map_err(Error::internal)??),
                    Err(_) => (false, None),
                };
                let progress = CheckProgress { tasks: tasks.load(Ordering::Relaxed), done, fault };
                Ok(Some((progress, (!done).then_some(checking))))
            }
        }))
    }

    async fn first_fault(&self, tasks: &AtomicU64) -> Result<Option<String>> {
        let mut fault = self.fault_outside_the_chain().await?;
        if fault.is_none() {
            let check = |pairing: Pairing| {
                tasks.fetch_add(1, Ordering::Relaxed);
                fault =
                    audit::mismatch(&pairing).map(|how| format!("task aaa-{}: {how}", pairing.id));
                if fault.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            };
            self.store.reconcile(check).await?;
        }
        Ok(fault)
    }

    /// A row that is in no block, and that sealing does not take care of.
    async fn fault_outside_the_chain(&self) -> Result<Option<String>> {
        let mut waiting = self.store.unsealed_commits().await?;
        let foreign =
            waiting.iter().find(|commit| !self.keyring.wrote(commit)).map(|commit| commit.id);
        if let Some(id) = foreign.or(self.store.stray_commit().await?) {
            return Ok(Some(format!(
                "row {id} of audit_log is in no signed block, and was not written with this gateway's key"
            )));
        }
        let deadline = Instant::now() + SEALING_PATIENCE;
        while let Some(oldest) = waiting.first().map(|commit| commit.id) {
            if Instant::now() > deadline {
                return Ok(Some(format!(
                    "the log is not being sealed: row {oldest} of audit_log is still in no block"
                )));
            }
            sleep(SEALING_PATIENCE / 100).await;
            self.seal_log(&mut Vec::new()).await?;
            waiting = self.store.unsealed_commits().await?;
            waiting.retain(|commit| commit.id == oldest);
        }
        Ok(None)
    }
}
