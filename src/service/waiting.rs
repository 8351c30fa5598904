//! Moves on the tasks that wait on another: messages behind a pairing request, and sealed
//! replies that have yet to reach their message.
//!
//! Whoever ends the wait does this at once. Every replica also looks for what was left undone,
//! and since each step can be repeated, they need not agree on who does it.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::{sleep, timeout};

use super::{ErrorKind, Result, Service};
use crate::domain::{Change, Phase, Reply, Task, TaskId};

const INTERVAL: Duration = Duration::from_millis(500);
/// A reviewer waits this long for the messages that a pairing lets through, which may need the judge.
const PATIENCE: Duration = Duration::from_secs(2);

impl Service {
    pub(super) async fn keep_releasing(self: Arc<Self>) {
        loop {
            let groups = self.store.done_waiting(None).await.unwrap_or_default();
            join_all(groups.iter().map(|ids| self.release(ids))).await;
            self.store.drop_expired_mail().await.ok();
            sleep(INTERVAL).await;
        }
    }

    /// Does what follows from a task's new state. The state is committed, so a failure here is
    /// not the caller's: the next round makes up for it.
    pub(super) async fn with_consequences(self: &Arc<Self>, task: Task) -> Task {
        if task.request.purpose.petition().is_some() && task.state().has_ended() {
            let (service, id) = (self.clone(), task.id);
            let releasing = self.unfinished.spawn(async move {
                service.gate.roster.refresh().await?;
                service.release(&service.store.done_waiting(Some(id)).await?.concat()).await
            });
            timeout(PATIENCE, releasing).await.ok();
        }
        if task.waits_on().is_none() {
            return task;
        }
        self.move_on(task.clone()).await.unwrap_or(task)
    }

    /// One after another, which keeps their order.
    pub(super) async fn release(&self, ids: &[TaskId]) -> Result<()> {
        for id in ids {
            self.move_on(self.load(*id).await?).await?;
        }
        Ok(())
    }

    async fn move_on(&self, task: Task) -> Result<Task> {
        let Some(other) = task.waits_on() else { return Ok(task) };
        let (id, other) = (task.id, self.load(other).await?);
        let change = match (task.is_reply(), other.state().phase()) {
            (true, _) => match self.thread(&task, other).await? {
                Some(change) => change,
                None => return Ok(task),
            },
            (false, Phase::Held) => return Ok(task),
            (false, Phase::Completed) => {
                return self
                    .record_ruling(id, &task.request, self.govern(&task).await?, None)
                    .await;
            }
            (false, _) => Change::Fail("The pairing request was not approved.".to_owned()),
        };
        match self.change(task, change, None).await {
            Err(error) if error.kind == ErrorKind::Conflict => self.load(id).await,
            changed => changed,
        }
    }

    /// Puts a reply on its message, and says what becomes of the reply. None during a halt.
    async fn thread(&self, reply: &Task, message: Task) -> Result<Option<Change>> {
        let answer = Reply { id: reply.id, parts: reply.request.action.parts.clone() };
        match self
            .try_change(message, Change::Answer(answer), Some(reply.sender()), Default::default())
            .await
        {
            Ok(message) => Ok(message.ok().map(|message| {
                let is_first = message.progress.replies.first().is_some_and(|r| r.id == reply.id);
                let followed = message.request.purpose.post().is_some_and(|post| post.followed);
                Change::Threaded { posted: !(is_first && followed) }
            })),
            Err(error) if matches!(error.kind, ErrorKind::Conflict | ErrorKind::Invalid) => {
                Ok(Some(Change::Fail(format!("The reply came too late: {error}."))))
            }
            Err(error) => Err(error),
        }
    }
}
