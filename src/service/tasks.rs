//! What an agent does with its own tasks, and the one way that any stored task is changed.

use super::auth::as_agent;
use super::{Cursor, Error, ErrorKind, Page, Result, Service, Submission, TaskFilter, now};
use crate::domain::{Arrival, Change, Event, Name, Principal, Task, TaskId};
use crate::load::exchange;
use crate::store::{Order, Outcome, ReviewSideEffects, Write};

impl Service {
    pub async fn task(&self, caller: &Principal, id: TaskId) -> Result<Task> {
        let agent = as_agent(caller)?;
        let found = self.store.task_unless(id, |sender, bytes| {
            if sender != agent.as_str() {
                return Err(Error::task_not_found());
            }
            // A small request can ask for a large answer.
            Ok(exchange::hold(bytes)?)
        });
        found.await?.ok_or_else(Error::task_not_found)
    }

    /// A page of the caller's tasks, latest status first, and how many match in all.
    pub async fn tasks(
        &self,
        caller: &Principal,
        filter: TaskFilter,
        after: Option<Cursor>,
        size: u16,
    ) -> Result<(Page, i64)> {
        let filter = TaskFilter { sender: Some(as_agent(caller)?.clone()), ..filter };
        let _turn = self.turn_to_list(&caller.name).await?;
        let page = self.store.page(&filter, Order::LatestStatusFirst, after, size);
        Ok(tokio::try_join!(page, self.store.count(&filter))?)
    }

    /// Canceling twice gives the canceled task again.
    pub async fn cancel(&self, caller: &Principal, id: TaskId) -> Result<Task> {
        let task = self.task(caller, id).await?;
        let canceled = self.change(task, Change::Cancel, Some(&caller.name)).await;
        canceled.map_err(conflict_as(ErrorKind::NotCancelable))
    }

    /// Adds a note for the reviewer to an open task.
    pub async fn add_note(
        &self,
        caller: &Principal,
        id: TaskId,
        Submission { message, recipient, push_target, .. }: Submission,
    ) -> Result<Task> {
        message.envelope.check()?;
        let push_target = push_target.map(|target| self.vet_push_target(target)).transpose()?;
        let mut task = self.task(caller, id).await?;
        if recipient.is_some_and(|recipient| task.addressee() != Some(&recipient)) {
            return Err(Error::task_not_found());
        }
        if message.envelope.context_id.as_ref().is_some_and(|context| *context != task.context_id())
        {
            return Err(Error::invalid("the message's contextId is not that of its task"));
        }
        for change in
            [Change::Note(message)].into_iter().chain(push_target.map(Change::SetPushTarget))
        {
            let changed = self.change(task, change, Some(&caller.name)).await;
            task = changed.map_err(conflict_as(ErrorKind::Unsupported))?;
        }
        Ok(task)
    }

    /// Stores `task`, which is given the version that it then has. Only the commit can tell
    /// whether a message's recipient has a turn left, so one that finds none goes again, quietly.
    pub(super) async fn commit(
        &self,
        before: Option<&Task>,
        task: &mut Task,
        event: Event,
        on_terms: impl Fn(Write) -> Write,
    ) -> Result<Outcome> {
        task.time_seal(self.limits.receipt_expiry);
        loop {
            let write = Box::new(on_terms(self.write_of(before, task, event.clone())?));
            let stamp = write.stamp();
            match self.store.write(write).await? {
                Outcome::OverBudget => task.progress.arrival = Some(Arrival::OverBudget),
                outcome => {
                    (task.version, task.fingerprint) = stamp;
                    return Ok(outcome);
                }
            }
        }
    }

    fn write_of(&self, before: Option<&Task>, task: &Task, event: Event) -> Result<Write> {
        let mut owed = task.deliveries_since(before, &self.channels);
        if let Some(recipient) = &task.request.action.recipient {
            owed.extend(task.call_since(before, self.gate.roster.latest().wake_of(recipient)));
        }
        let write = Write::new(before, task, event, owed, self.limits.turns)?;
        Ok(write.withdrawing(task.lanes_withdrawn_since(before, &self.channels)))
    }

    pub(super) async fn load(&self, id: TaskId) -> Result<Task> {
        self.store.task(id).await?.ok_or_else(Error::task_not_found)
    }

    /// Makes a change that seals nothing automatically.
    pub(super) async fn change(
        &self,
        task: Task,
        change: Change,
        actor: Option<&Name>,
    ) -> Result<Task> {
        self.change_with(task, change, actor, ReviewSideEffects::default()).await
    }

    pub(super) async fn change_with(
        &self,
        task: Task,
        change: Change,
        actor: Option<&Name>,
        side_effects: ReviewSideEffects,
    ) -> Result<Task> {
        let changed = Box::pin(self.try_change(task, change, actor, side_effects)).await?;
        changed
            .map_err(|_| Error::internal("a change that seals nothing automatically was refused"))
    }

    /// Applies a change and commits it with its audit event. Of racing changes one is stored
    /// first, and the others are then applied to its result, which may refuse them.
    ///
    /// The inner error says why the commit stopped an automatic SEAL, a redemption or a reply.
    pub(super) async fn try_change(
        &self,
        mut stored: Task,
        change: Change,
        actor: Option<&Name>,
        side_effects: ReviewSideEffects,
    ) -> Result<std::result::Result<Task, Outcome>> {
        loop {
            let (mut task, now) = (stored.clone(), now());
            let Some(kind) = task.apply(change.clone(), now)? else { return Ok(Ok(task)) };
            let mut event = Event::new(kind, actor.cloned(), now);
            event.standing_approval = side_effects.standing_approval.as_ref().map(|grant| grant.id);
            match self
                .commit(Some(&stored), &mut task, event, |w| w.with_side_effects(&side_effects))
                .await?
            {
                Outcome::Written => return Ok(Ok(task)),
                Outcome::Stale => {
                    stored = self.load(task.id).await?;
                    // It was stored after all, by an attempt whose acknowledgement was lost.
                    if stored.fingerprint == task.fingerprint {
                        return Ok(Ok(stored));
                    }
                }
                outcome => return Ok(Err(outcome)),
            }
        }
    }
}

/// A2A has its own errors for acting on a task that has ended.
fn conflict_as(kind: ErrorKind) -> impl Fn(Error) -> Error {
    move |error| if error.kind == ErrorKind::Conflict { Error { kind, ..error } } else { error }
}
