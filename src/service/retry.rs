//! Recognising a repeated send.
//!
//! A retry finds its task by id. Once that task's SEAL is no longer valid, the same send starts
//! the next generation, whose id is derived from the first. Tasks are never deleted, so the stored
//! generations have no gap.

use aws_lc_rs::hmac;
use uuid::{Builder, Uuid};

use super::{Error, ErrorKind, Result, Service};
use crate::domain::{Basis, Redemption, Request, State, Task, TaskId};

pub(super) enum Retry {
    Of(Box<Task>),
    /// The id that a new task gets.
    New(TaskId),
}

impl Service {
    /// The id of generation 0: a keyed hash, so unguessable, of all that makes two sends one. The
    /// digest covers sender, recipient and parts.
    pub(super) fn task_id(&self, request: &Request) -> TaskId {
        let Some(message_id) = &request.envelope.message_id else {
            return TaskId(Builder::from_random_bytes(rand::random()).into_uuid());
        };
        self.derive_task_id(&[
            &request.digest.0,
            request.purpose.in_reply_to().map_or(Uuid::nil(), |to| to.0).as_bytes(),
            &(message_id.len() as u64).to_be_bytes(),
            message_id.as_bytes(),
            request.envelope.context_id.as_deref().unwrap_or_default().as_bytes(),
        ])
    }

    fn derive_task_id(&self, fields: &[&[u8]]) -> TaskId {
        let mut hash = hmac::Context::with_key(&self.task_id_key);
        fields.iter().for_each(|field| hash.update(field));
        let mut bytes = [0; 16];
        bytes.copy_from_slice(&hash.sign().as_ref()[..16]);
        TaskId(Builder::from_random_bytes(bytes).into_uuid())
    }

    fn derive_generation_id(&self, first_id: TaskId, generation: u64) -> TaskId {
        self.derive_task_id(&[first_id.0.as_bytes(), &generation.to_be_bytes()])
    }

    pub(super) async fn find_retry(&self, first_id: TaskId, request: &Request) -> Result<Retry> {
        let Some(first) = self.store.task(first_id).await? else { return Ok(Retry::New(first_id)) };
        let (latest, generation) = self.find_latest_generation(first).await?;
        match &latest.progress.redemption {
            _ if self.is_repeatable(&latest, request).await? => Ok(Retry::Of(latest.into())),
            None => Ok(Retry::New(self.derive_generation_id(first_id, generation + 1))),
            // A new SEAL would let an executor's retry run the action twice.
            Some(Redemption { by, at, .. }) => Err(Error::new(
                ErrorKind::ReceiptSpent,
                format!(
                    "this messageId was sealed in {}, which {by} redeemed at {at:.0}; send a new \
                     messageId to run the action again",
                    latest.id
                ),
            )),
        }
    }

    /// Whether a retry has replaced `task` with a later generation.
    pub(super) async fn is_superseded(&self, task: &Task) -> Result<bool> {
        if task.request.envelope.message_id.is_none() {
            return Ok(false);
        }
        let first_id = self.task_id(&task.request);
        let first = if first_id == task.id { task.clone() } else { self.load(first_id).await? };
        Ok(self.find_latest_generation(first).await?.0.id != task.id)
    }

    /// An exponential search: a client with a constant `messageId` adds generations for ever.
    async fn find_latest_generation(&self, first: Task) -> Result<(Task, u64)> {
        let (first_id, mut latest, mut generation, mut stride) = (first.id, first, 0, 1);
        while stride > 0 && matches!(latest.state(), State::Sealed(_)) {
            match self.store.task(self.derive_generation_id(first_id, generation + stride)).await? {
                Some(task) => {
                    (latest, generation, stride) = (task, generation + stride, stride * 2)
                }
                None => stride /= 2,
            }
        }
        Ok((latest, generation))
    }

    async fn is_repeatable(&self, task: &Task, request: &Request) -> Result<bool> {
        let State::Sealed(grounds) = task.state() else { return Ok(true) };
        let is_halted = self.store.halt().await?.is_some_and(|halt| {
            !matches!(grounds.basis, Basis::Reviewers { .. }) || task.progress.status.at < halt.at
        });
        Ok(!is_halted && self.find_seal_error(task, grounds, &request.action).await?.is_none())
    }
}
