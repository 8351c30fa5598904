//! From what governance says to what is stored.

use std::time::Duration;

use jiff::Timestamp;

use super::{Error, ErrorKind, Result, Service};
use crate::domain::{Basis, Change, Name, Request, Ruling, Task, TaskId};
use crate::governance::Route;
use crate::store::Outcome;

/// Time to store a verdict that came at the judge's deadline.
const LEASE_MARGIN: Duration = Duration::from_secs(2);
const RESTORED: &str = "The task predates a restore, and may have been decided or canceled since \
    the backup was taken.";

impl Service {
    /// The rulings to try storing, best first. Only the commit can tell whether the gateway is
    /// halted or a standing approval has a use left, so each SEAL has a hold behind it.
    pub(super) async fn choices(
        &self,
        id: TaskId,
        request: &Request,
        ruling: Ruling,
    ) -> Result<Vec<Ruling>> {
        Ok(match &ruling {
            Ruling::Void(_) => vec![ruling],
            Ruling::Seal(grounds) => {
                let halted = Ruling::hold(grounds.followed_by(Basis::Halted, None));
                vec![ruling, halted]
            }
            Ruling::Hold(..) => {
                Box::pin(self.apply_standing_approvals(id, request, ruling)).await?
            }
        })
    }

    /// What the rules in force, and if need be the judge, say of a stored task now.
    pub(super) async fn govern(&self, task: &Task) -> Result<Ruling> {
        let mut route = self.route(&task.request).await?;
        if route.needs_judge() {
            route.repeat_refusal(&self.get_refusals(task.request.digest).await?);
        }
        self.decide(task.id, &task.request, route).await
    }

    pub(super) async fn route(&self, request: &Request) -> Result<Route> {
        self.ensure_rules_current().await?;
        Ok(self.governance.route_intent(request))
    }

    /// Gives a stored task its ruling. A task that has moved on meanwhile is returned as it is.
    pub(super) async fn record_ruling(
        &self,
        id: TaskId,
        request: &Request,
        mut ruling: Ruling,
        asked_by: Option<&Name>,
    ) -> Result<Task> {
        let task = self.load(id).await?;
        if let Ruling::Seal(grounds) = &ruling
            && self.gate.roster.latest().was_restored_since(task.created_at())
        {
            ruling = Ruling::hold(grounds.followed_by(Basis::Halted, Some(RESTORED.to_owned())));
        }
        'constrained: loop {
            for choice in self.choices(id, request, ruling.clone()).await? {
                let change =
                    Change::Rule { ruling: choice, default_expiry: self.limits.hold_expiry };
                match self.try_change(task.clone(), change, asked_by, Default::default()).await {
                    Ok(Ok(task)) => return Ok(task),
                    Ok(Err(Outcome::Refused)) => {
                        ruling = self.get_refusals(request.digest).await?.constrain(id, ruling);
                        continue 'constrained;
                    }
                    Ok(Err(_)) => {}
                    Err(error) if error.kind == ErrorKind::Conflict => return self.load(id).await,
                    Err(error) => return Err(error),
                }
            }
            return Err(Error::internal("a ruling that seals nothing was refused"));
        }
    }

    pub(super) fn lease(&self) -> Duration {
        self.limits.judge_deadline + LEASE_MARGIN
    }

    pub(super) fn lease_from(&self, now: Timestamp) -> Timestamp {
        now.checked_add(self.lease()).unwrap_or(Timestamp::MAX)
    }
}
