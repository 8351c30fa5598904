//! Letting a second ask for one action use the first one's task.

use super::{Error, Result, Service, now};
use crate::domain::{Basis, Request, State, Task};

impl Service {
    pub(super) async fn task_to_join(&self, request: &Request) -> Result<Option<Task>> {
        let sealed_since =
            now().checked_sub(self.limits.receipt_expiry).map_err(Error::internal)?;
        for task in self.store.joinable_tasks(request, sealed_since).await? {
            let usable = match task.state() {
                State::Sealed(grounds) => {
                    self.find_seal_error(&task, grounds, &request.action).await?.is_none()
                        && (matches!(grounds.basis, Basis::Reviewers { .. })
                            || self.store.halt().await?.is_none())
                }
                _ => true,
            };
            if usable {
                return Ok(Some(task));
            }
        }
        Ok(None)
    }
}
