//! Acts on open tasks that are due: expires holds, and takes over from a replica that died.
//!
//! Every replica sweeps. They need no leader, because only one change to a task can be first.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;

use super::{ErrorKind, Result, Service, now};
use crate::domain::{Change, Phase, TaskId};

const INTERVAL: Duration = Duration::from_millis(500);
const REFUSAL_EXPIRY_INTERVAL: Duration = Duration::from_mins(1);
const AT_ONCE: u16 = 64;

impl Service {
    pub(super) async fn keep_sweeping(self: Arc<Self>) {
        loop {
            let due = self.store.due_tasks(now(), AT_ONCE).await.unwrap_or_default();
            let outcomes = join_all(due.iter().map(|id| self.sweep(*id))).await;
            let more_waiting =
                due.len() == usize::from(AT_ONCE) && outcomes.iter().any(Result::is_ok);
            if !more_waiting {
                tokio::time::sleep(INTERVAL).await;
            }
        }
    }

    pub(super) async fn run_refusal_expiry_loop(self: Arc<Self>) {
        loop {
            if let Err(error) = self.store.delete_expired_refusals().await {
                tracing::debug!("cannot delete expired refusals: {error}");
            }
            tokio::time::sleep(REFUSAL_EXPIRY_INTERVAL).await;
        }
    }

    async fn sweep(self: &Arc<Self>, id: TaskId) -> Result<()> {
        let task = self.load(id).await?;
        let change = match task.state().phase() {
            Phase::Submitted => Change::Lease { until: self.lease_from(now()) },
            _ => Change::Expire,
        };
        let task = match self.change(task, change, None).await {
            Err(error) if error.kind == ErrorKind::Conflict => return Ok(()),
            changed => changed?,
        };
        if task.state().phase() == Phase::Submitted {
            let service = self.clone();
            self.unfinished.spawn(async move {
                service.record_ruling(id, &task.request, service.govern(&task).await?, None).await
            });
        }
        Ok(())
    }
}
