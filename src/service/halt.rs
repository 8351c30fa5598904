//! The emergency stop. The writer enforces it, in the commit of every automatic SEAL.

use super::auth::{as_admin, as_reviewer};
use super::review::vet_reason;
use super::{Result, Service, now};
use crate::domain::{Event, EventKind, Halt, Principal};

impl Service {
    pub async fn current_halt(&self, caller: &Principal) -> Result<Option<Halt>> {
        as_reviewer(caller)?;
        Ok(self.store.halt().await?)
    }

    /// Any reviewer may halt: in an emergency nobody should have to find an admin.
    pub async fn halt(&self, caller: &Principal, reason: Option<String>) -> Result<Option<Halt>> {
        let halt =
            Halt { by: as_reviewer(caller)?.clone(), at: now(), reason: vet_reason(reason)? };
        let event = Event::new(EventKind::GatewayHalted, Some(halt.by.clone()), halt.at);
        self.store.set_halt(Some(&halt), &event).await?;
        tracing::warn!("halted by {}", halt.by);
        Ok(self.store.halt().await?)
    }

    /// What was held during the halt stays held.
    pub async fn resume(&self, caller: &Principal) -> Result<()> {
        let admin = as_admin(caller)?;
        let event = Event::new(EventKind::GatewayResumed, Some(admin.clone()), now());
        self.store.set_halt(None, &event).await?;
        tracing::info!("resumed by {admin}");
        Ok(())
    }
}
