//! Asking the judge again about holds that its outage caused.

use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::time::Instant;

use super::auth::as_reviewer;
use super::{Cursor, Error, ErrorKind, Result, Service, TaskFilter};
use crate::domain::{Basis, Name, Phase, Principal, Task, TaskId};
use crate::store::Order;

/// Leaves part of a slow judge to the sends that agents are waiting on.
const AT_ONCE: usize = 4;
const PAGE_SIZE: u16 = 20;
/// One call works about this long, and then says where to go on.
const TURN: Duration = Duration::from_secs(10);

/// What became of the holds that were put to the judge again.
#[derive(Debug, Default)]
pub struct Rejudged {
    pub sealed: u64,
    pub voided: u64,
    pub held: u64,
    /// The judge failed again, and these are unchanged.
    pub unavailable: u64,
    pub next: Option<Cursor>,
}

impl Service {
    pub async fn rejudge(&self, caller: &Principal, id: TaskId) -> Result<Task> {
        let reviewer = as_reviewer(caller)?;
        let task = self.load(id).await?;
        if !held_for_outage(&task) {
            let message =
                format!("the task is not held for a judge outage: {}", task.progress.status);
            return Err(Error::new(ErrorKind::Conflict, message));
        }
        self.ask_again(task, Some(reviewer)).await
    }

    pub async fn rejudge_all(
        &self,
        caller: &Principal,
        mut after: Option<Cursor>,
    ) -> Result<Rejudged> {
        let reviewer = as_reviewer(caller)?;
        let held = TaskFilter { phase: Some(Phase::Held), ..TaskFilter::default() };
        let (started, mut tally) = (Instant::now(), Rejudged::default());
        loop {
            let page = self.store.page(&held, Order::OldestFirst, after, PAGE_SIZE).await?;
            let mut answers = stream::iter(page.tasks.into_iter().filter(held_for_outage))
                .map(|task| self.ask_again(task, Some(reviewer)))
                .buffer_unordered(AT_ONCE);
            while let Some(task) = answers.try_next().await? {
                match task.state().phase() {
                    Phase::Sealed | Phase::Sent | Phase::Completed => tally.sealed += 1,
                    Phase::Voided => tally.voided += 1,
                    Phase::Held if held_for_outage(&task) => tally.unavailable += 1,
                    Phase::Held => tally.held += 1,
                    _ => {}
                }
            }
            after = page.next;
            if after.is_none() || started.elapsed() > TURN {
                return Ok(Rejudged { next: after, ..tally });
            }
        }
    }

    /// The rules in force now have their say first, as on any send.
    pub(super) async fn ask_again(&self, task: Task, asked_by: Option<&Name>) -> Result<Task> {
        let ruling = self.govern(&task).await?;
        if matches!(ruling.grounds().basis, Basis::JudgeUnavailable { .. }) {
            return Ok(task);
        }
        self.record_ruling(task.id, &task.request, ruling, asked_by).await
    }
}

pub(super) fn held_for_outage(task: &Task) -> bool {
    task.state().phase() == Phase::Held && task.state().awaits_judge()
}
