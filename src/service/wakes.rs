//! Setting how an agent is called, and what the outbox needs in order to call it.

use std::sync::Arc;

use super::auth::as_admin;
use super::{ErrorKind, Result, Service};
use crate::domain::wake::Wake;
use crate::domain::{
    AccountKind, Change, EventKind, Name, Part, Phase, Principal, Role, Task, TaskId,
};
use crate::store::AccountChange;

/// A task that the outbox has a call for, as things stand now.
pub struct Owed {
    pub task: Task,
    pub agent: Name,
    pub wake: Option<Wake>,
}

impl Service {
    /// With its secrets hidden: they are written and never read back.
    pub async fn wake(&self, caller: &Principal, agent: &Name) -> Result<Option<Wake>> {
        as_admin(caller)?;
        Ok(self.account(AccountKind::Agent, agent).await?.wake.as_ref().map(Wake::redacted))
    }

    pub async fn set_wake(
        &self,
        caller: &Principal,
        agent: &Name,
        wake: Option<Wake>,
    ) -> Result<()> {
        as_admin(caller)?;
        wake.iter().try_for_each(Wake::check)?;
        let agent = self.account(AccountKind::Agent, agent).await?.principal;
        self.change_account(caller, &agent, AccountChange::SetWake(wake), EventKind::WakeSet)
            .await?;
        Ok(())
    }

    pub async fn call_owed(&self, id: TaskId) -> Result<Owed> {
        let task = self.load(id).await?;
        let agent = task.request.action.recipient.as_ref().unwrap_or(task.sender()).clone();
        let wake = self.gate.roster.refresh().await?.wake_of(&agent).cloned();
        Ok(Owed { task, agent, wake })
    }

    /// Resolves once nobody wants the answer any more: the message is canceled or has expired.
    pub async fn until_abandoned(&self, id: TaskId) {
        loop {
            match self.until_out_of(Phase::Sent, id, std::future::pending()).await {
                Ok(task) if task.state().phase() == Phase::Completed => {
                    std::future::pending().await
                }
                Ok(_) => return,
                Err(_) => tokio::time::sleep(std::time::Duration::from_secs(1)).await,
            }
        }
    }

    /// What a called agent gave back is its reply, and is governed like any other.
    pub async fn take_answer(self: &Arc<Self>, owed: &Owed, parts: Vec<Part>) -> Result<()> {
        let agent = Principal { name: owed.agent.clone(), role: Role::Agent };
        let replied = async {
            self.ensure_active(&agent).await?;
            // With an id, so that storing it again adds nothing.
            let (message, id) = (self.load(owed.task.id).await?, Some(owed.task.id.to_string()));
            self.answer(&agent.name, message, parts, id, true).await
        };
        match replied.await {
            Ok(_) => Ok(()),
            Err(error) if error.kind == ErrorKind::Unavailable => Err(error),
            Err(error) => {
                let cause = format!("The agent's answer could not be taken: {error}.");
                self.give_up_on(owed.task.id, cause).await
            }
        }
    }

    /// Fails a message, unless it has ended meanwhile. Its sender reads `cause`, so that must
    /// hold none of the recipient's words: nothing has governed them.
    pub async fn give_up_on(&self, id: TaskId, cause: String) -> Result<()> {
        match self.change(self.load(id).await?, Change::Fail(cause), None).await {
            Err(error) if error.kind != ErrorKind::Conflict => Err(error),
            _ => Ok(()),
        }
    }
}
