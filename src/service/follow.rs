//! Waiting for a task's next status.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{Stream, StreamExt, stream};
use tokio::time::sleep;

use super::{ErrorKind, Result, Service};
use crate::domain::{Digest, Phase, Principal, Task, TaskId};
use crate::store::Watch;

const RETRY_PAUSE: Duration = Duration::from_millis(500);

impl Service {
    /// The task at each status after the one that it has, with none missed, until it ends or
    /// this replica closes. It is read only as fast as the stream is, so nothing queues up for
    /// a slow reader.
    pub fn follow(
        self: &Arc<Self>,
        caller: &Principal,
        task: &Task,
    ) -> impl Stream<Item = Result<Task>> + Send + use<> {
        let follower = (!task.state().has_ended()).then(|| Follower {
            service: self.clone(),
            caller: caller.clone(),
            token: self.token_of(caller),
            id: task.id,
            watch: self.store.watch(task.id),
            // It may have changed before the watch began, so start with a read.
            version: -1,
            step: task.step(),
        });
        let updates = stream::unfold(follower, |follower| async {
            let mut follower = follower?;
            follower.watch.newer_than(follower.version).await;
            // Boxed, so that a waiting stream does not reserve the room that a read needs.
            let update = Box::pin(follower.next()).await.transpose();
            let goes_on = match &update {
                Some(update) => update.as_ref().is_ok_and(|task| !task.state().has_ended()),
                None => true,
            };
            Some((update, goes_on.then_some(follower)))
        });
        let updates = updates.filter_map(std::future::ready);
        updates.take_until(self.closing.clone().cancelled_owned())
    }

    /// The task once it has left the judge, or as it is when even a takeover is overdue.
    pub(super) async fn until_judged(&self, id: TaskId) -> Result<Task> {
        self.until_out_of(Phase::Submitted, id, sleep(2 * self.lease())).await
    }

    /// The message once it is answered, or as it is when the wait is over. It is committed, so
    /// its sender is told of it even if the database fails meanwhile.
    pub(super) async fn until_answered(&self, task: Task) -> Result<Task> {
        let over = self.after(self.limits.reply_wait);
        Ok(self.until_out_of(Phase::Sent, task.id, over).await.unwrap_or(task))
    }

    /// Resolves after `patience`, or when this replica closes.
    pub(super) async fn after(&self, patience: Duration) {
        self.closing.run_until_cancelled(sleep(patience)).await;
    }

    pub(super) async fn until_out_of(
        &self,
        phase: Phase,
        id: TaskId,
        give_up: impl Future<Output = ()>,
    ) -> Result<Task> {
        let mut watch = self.store.watch(id);
        let mut give_up = pin!(give_up);
        loop {
            let task = self.load(id).await?;
            if task.state().phase() != phase {
                return Ok(task);
            }
            tokio::select! {
                () = watch.newer_than(task.version) => {}
                () = &mut give_up => return self.load(id).await,
            }
        }
    }
}

struct Follower {
    service: Arc<Service>,
    caller: Principal,
    /// The caller's token when the stream began.
    token: Option<Digest>,
    id: TaskId,
    watch: Watch,
    /// The version whose every status has been passed on.
    version: i32,
    /// The last status passed on.
    step: usize,
}

impl Follower {
    /// The next status, if the change brought one.
    async fn next(&mut self) -> Result<Option<Task>> {
        let task = match self.read().await {
            // The stream outlasts an outage: the change is still there to be read after it.
            Err(error) if error.kind == ErrorKind::Unavailable => {
                sleep(RETRY_PAUSE).await;
                return Ok(None);
            }
            read => read?,
        };
        if task.step() <= self.step + 1 {
            self.version = task.version;
        }
        if task.step() <= self.step {
            return Ok(None);
        }
        self.step += 1;
        Ok(Some(task.as_of(self.step)))
    }

    async fn read(&self) -> Result<Task> {
        self.service.ensure_still_admitted(&self.caller, self.token).await?;
        self.service.load(self.id).await
    }
}
