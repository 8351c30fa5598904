//! What reviewers see and decide.

use std::slice;
use std::sync::Arc;

use super::auth::as_reviewer;
use super::{Cursor, Error, Grant, Page, Result, Service, TaskFilter, now};
use crate::domain::{
    Basis, Change, Part, Principal, PriorRefusal, RefusalKind, Ruling, State, Task, TaskId,
};
use crate::governance::rules::Outcome;
use crate::store::{Order, ReviewSideEffects};

const MAX_REASON_CHARS: usize = 4000;

impl Service {
    /// A page of any agent's tasks, oldest first. The first page also says how many match.
    pub async fn tasks_for_review(
        &self,
        caller: &Principal,
        filter: &TaskFilter,
        after: Option<Cursor>,
        size: u16,
    ) -> Result<(Page, Option<i64>)> {
        as_reviewer(caller)?;
        let mut page = self.store.page(filter, Order::OldestFirst, after, size).await?;
        self.show_active_rules(&mut page.tasks).await?;
        let total = match (after, page.next) {
            (Some(_), _) => None,
            (None, None) => page.tasks.len().try_into().ok(),
            // Counting what a search finds would mean reading it all.
            (None, Some(_)) if filter.search.is_some() => None,
            (None, Some(_)) => Some(self.store.count(filter).await?),
        };
        Ok((page, total))
    }

    pub async fn task_for_review(&self, caller: &Principal, id: TaskId) -> Result<Task> {
        as_reviewer(caller)?;
        self.task_to_tell_of(id).await
    }

    /// For notices, which go to reviewers by way of the operator's own channels.
    pub async fn task_to_tell_of(&self, id: TaskId) -> Result<Task> {
        let mut task = self.load(id).await?;
        self.show_active_rules(slice::from_mut(&mut task)).await?;
        Ok(task)
    }

    /// Makes holds show what a decision would be checked against: the active rules as well as
    /// the stored ones, and only the approvals that still count. The tasks must not be stored.
    pub(super) async fn show_active_rules(&self, tasks: &mut [Task]) -> Result<()> {
        for task in tasks {
            let State::Held(hold) = task.state() else { continue };
            if let Ok(hold) = hold.clone().tightened_by(self.ruling_since(task).await?) {
                task.progress.status.state = State::Held(hold);
            }
            let roster = self.gate.roster.current().await?;
            task.progress.approvals.retain(|it| roster.counts_approval(&it.reviewer, it.at));
        }
        Ok(())
    }

    /// Adds the caller's approval, which seals the task once every quorum is met.
    pub async fn approve(
        self: &Arc<Self>,
        caller: &Principal,
        id: TaskId,
        reason: Option<String>,
        grant: Option<Grant>,
    ) -> Result<Task> {
        let reviewer = as_reviewer(caller)?;
        let reason = vet_reason(reason)?;
        let (task, roster) = (self.load(id).await?, self.gate.roster.current().await?);
        let lapsed = (task.progress.approvals.iter())
            .filter(|approval| !roster.counts_approval(&approval.reviewer, approval.at))
            .map(|approval| approval.reviewer.clone())
            .collect();
        let since = self.ruling_since(&task).await?;
        let standing_approval =
            grant.map(|grant| grant.given_by(reviewer, &task, since.clone())).transpose()?;
        let change = Change::Approve { reviewer: reviewer.clone(), reason, lapsed, since };
        let side_effects = ReviewSideEffects { standing_approval, rejection: None };
        let task = self.change_with(task, change, Some(reviewer), side_effects).await?;
        Ok(self.with_consequences(task).await)
    }

    /// A hold can last for days, and the rules may have become stricter meanwhile.
    async fn ruling_since(&self, task: &Task) -> Result<Option<Ruling>> {
        // Rules have no say in a petition.
        let (State::Held(hold), None) = (task.state(), task.request.purpose.petition()) else {
            return Ok(None);
        };
        self.ensure_rules_current().await?;
        Ok(match self.governance.outcome_since(&hold.grounds, &task.request.action) {
            Some(Outcome::Decided(ruling)) => Some(ruling),
            Some(Outcome::Judge { .. } | Outcome::NoMatch) | None => None,
        })
    }

    /// Voids the task. A suggestion is approved ahead, for one use.
    pub async fn reject(
        self: &Arc<Self>,
        caller: &Principal,
        id: TaskId,
        reason: Option<String>,
        suggestion: Option<Vec<Part>>,
    ) -> Result<Task> {
        let reviewer = as_reviewer(caller)?;
        let reason = vet_reason(reason)?;
        let task = self.load(id).await?;
        let standing_approval = (suggestion.clone())
            .map(|parts| Grant::for_suggestion(reviewer, &task, parts))
            .transpose()?;
        let since = self.ruling_since(&task).await?;
        let rejection = task.request.purpose.petition().is_none().then(|| PriorRefusal {
            kind: RefusalKind::Rejection,
            task_id: id,
            at: now(),
            basis: Basis::Reviewers { reviewers: vec![reviewer.clone()] },
            rules_digest: self.governance.rules().map(|rules| rules.set.digest()),
            reason: None,
        });
        let change = Change::Reject { reviewer: reviewer.clone(), reason, suggestion, since };
        let side_effects = ReviewSideEffects { standing_approval, rejection };
        let task = self.change_with(task, change, Some(reviewer), side_effects).await?;
        Ok(self.with_consequences(task).await)
    }
}

pub(super) fn vet_reason(reason: Option<String>) -> Result<Option<String>> {
    match reason {
        Some(reason) if reason.chars().count() > MAX_REASON_CHARS => {
            Err(Error::invalid(format!("a reason is at most {MAX_REASON_CHARS} characters")))
        }
        reason => Ok(reason.filter(|reason| !reason.trim().is_empty())),
    }
}
