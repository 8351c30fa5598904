//! Waiting for mail. An inbox that was found empty is not read again until its bell has rung.

use tokio::sync::{Mutex, watch};
use uuid::Uuid;

use super::{InboxQuery, Mail, Store, StoreError};
use crate::domain::{Digest, Name};

#[derive(Default)]
pub(super) struct Doorbell {
    rings: watch::Sender<u64>,
    /// How often it had rung when the inbox was last found empty. One reader at a time holds
    /// this, so a ring costs two reads however many wait.
    empty_at: Mutex<Option<u64>>,
}

impl Doorbell {
    /// Stands for an agent's inbox in a notice.
    pub(super) fn id(agent: &str) -> Uuid {
        let mut bytes = [0; 16];
        bytes.copy_from_slice(&Digest::of(agent).0[..16]);
        Uuid::from_bytes(bytes)
    }

    pub(super) fn ring(&self) {
        self.rings.send_modify(|rings| *rings += 1);
    }
}

impl Store {
    /// Takes mail as soon as there is any, or none once `give_up` resolves. `may_read` is asked
    /// before each read, since a wait outlasts the request's admission.
    pub async fn wait_for_mail<E: From<StoreError>, F: Future<Output = Result<(), E>>>(
        &self,
        agent: &Name,
        query: &InboxQuery,
        give_up: impl Future<Output = ()>,
        may_read: impl Fn() -> F,
    ) -> Result<Vec<Mail>, E> {
        let bell = self.watchers.doorbell(agent);
        let mut rings = bell.rings.subscribe();
        let mut give_up = std::pin::pin!(give_up);
        // A caller who will not wait cannot count on a notice that is still on its way.
        let must_read = query.wait.is_zero() || query.all;
        loop {
            let mut empty_at = tokio::select! {
                biased;
                turn = bell.empty_at.lock() => turn,
                () = &mut give_up, if !must_read => return Ok(Vec::new()),
            };
            let rung = *rings.borrow_and_update();
            if must_read || *empty_at != Some(rung) {
                may_read().await?;
                // Boxed, so that a waiting poll does not reserve the room that a read needs.
                let mail = Box::pin(self.take_mail(agent, query)).await?;
                if !mail.is_empty() {
                    return Ok(mail);
                }
                *empty_at = Some(rung);
            }
            drop(empty_at);
            tokio::select! {
                _ = rings.changed() => {}
                () = &mut give_up => return Ok(Vec::new()),
            }
        }
    }
}
