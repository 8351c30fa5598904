//! An agent's inbox: a message is leased when it is read, and stays until it is acknowledged.

use std::time::Duration;

use super::auth::as_agent;
use super::{Error, InboxQuery, Mail, Result, Service};
use crate::domain::{Principal, TaskId};

const LONGEST_WAIT: Duration = Duration::from_secs(60);
const LONGEST_LEASE: Duration = Duration::from_secs(3600);
const MOST_AT_ONCE: u16 = 100;

impl Service {
    /// The oldest messages, as soon as there are any.
    pub async fn inbox(&self, caller: &Principal, query: InboxQuery) -> Result<Vec<Mail>> {
        let agent = as_agent(caller)?;
        check_lease(query.lease)?;
        if !(1..=MOST_AT_ONCE).contains(&query.limit) {
            return Err(Error::invalid(format!("limit must be from 1 to {MOST_AT_ONCE}")));
        }
        let (token, over) = (self.token_of(caller), self.after(query.wait.min(LONGEST_WAIT)));
        let may_read = || self.ensure_still_admitted(caller, token);
        self.store.wait_for_mail(agent, &query, over, may_read).await
    }

    /// Takes a message out of the inbox. It can still be answered.
    pub async fn acknowledge(&self, caller: &Principal, id: TaskId) -> Result<()> {
        self.received(caller, id).await?;
        Ok(self.store.acknowledge(&caller.name, id).await?)
    }

    /// Hides a message for this long from now. No time at all gives it back.
    pub async fn set_lease(&self, caller: &Principal, id: TaskId, lease: Duration) -> Result<()> {
        check_lease(lease)?;
        self.received(caller, id).await?;
        Ok(self.store.set_lease(&caller.name, id, lease).await?)
    }
}

fn check_lease(lease: Duration) -> Result<()> {
    if lease > LONGEST_LEASE {
        return Err(Error::invalid(format!(
            "a lease is at most {} seconds",
            LONGEST_LEASE.as_secs()
        )));
    }
    Ok(())
}
