//! Ending the quarantine of a restored database.

use super::auth::as_admin;
use super::{Result, Service, now};
use crate::domain::Principal;

impl Service {
    /// Resumes the accounts that a restore suspended, and returns them. The halt stays.
    pub async fn resume_restored_accounts(&self, caller: &Principal) -> Result<Vec<Principal>> {
        let accounts = self.store.confirm_restore(as_admin(caller)?, now()).await?;
        self.gate.roster.refresh().await.ok();
        Ok(accounts)
    }
}
