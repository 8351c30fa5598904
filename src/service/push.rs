//! A task's webhooks.

use super::{Error, ErrorKind, Result, Service};
use crate::domain::text::has_control_character;
use crate::domain::{
    Change, Digest, Principal, PushAuthentication, PushTarget, Role, Secret, Task, TaskId,
};
use crate::outbound;

const MAX_ID_BYTES: usize = 128;
const MAX_URL_BYTES: usize = 2048;
const MAX_HEADER_BYTES: usize = 4096;

/// A webhook as an agent gave it.
#[derive(Debug)]
pub struct NewPushTarget {
    pub id: Option<String>,
    pub url: String,
    pub token: Option<Secret>,
    pub authentication: Option<PushAuthentication>,
    pub version: &'static str,
}

impl Service {
    /// Adds a webhook, or replaces the one with its id.
    pub async fn set_push_target(
        &self,
        caller: &Principal,
        id: TaskId,
        new: NewPushTarget,
    ) -> Result<PushTarget> {
        let task = self.task(caller, id).await?;
        let target = self.vet_push_target(new)?;
        self.change(task, Change::SetPushTarget(target.clone()), Some(&caller.name)).await?;
        Ok(target)
    }

    /// A task's webhooks, in the order of their ids.
    pub async fn push_targets(&self, caller: &Principal, id: TaskId) -> Result<Vec<PushTarget>> {
        let mut targets = self.task(caller, id).await?.progress.push_targets;
        targets.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(targets)
    }

    /// The webhook with this id or, given none, the first.
    pub async fn push_target(
        &self,
        caller: &Principal,
        id: TaskId,
        target_id: Option<&str>,
    ) -> Result<PushTarget> {
        let mut targets = self.push_targets(caller, id).await?.into_iter();
        let found = targets.find(|target| target_id.is_none_or(|wanted| target.id == wanted));
        found.ok_or_else(|| Error::new(ErrorKind::TaskNotFound, "the task has no such webhook"))
    }

    /// Removing one that is not there succeeds.
    pub async fn remove_push_target(
        &self,
        caller: &Principal,
        id: TaskId,
        target_id: String,
    ) -> Result<()> {
        let task = self.task(caller, id).await?;
        self.change(task, Change::RemovePushTarget(target_id), Some(&caller.name)).await.map(drop)
    }

    /// The task as a queued push tells of it, and its webhook. None if that has been removed.
    pub async fn push_owed(
        &self,
        id: TaskId,
        target_id: &str,
        step: usize,
    ) -> Result<Option<(Task, PushTarget)>> {
        let task = self.load(id).await?;
        self.ensure_active(&Principal { name: task.sender().clone(), role: Role::Agent }).await?;
        let target = task.progress.push_targets.iter().find(|target| target.id == target_id);
        Ok(target.map(|target| (task.as_of(step), target.clone())))
    }

    /// Refuses now what could never be delivered. Names are checked when they are dialled.
    pub(super) fn vet_push_target(&self, new: NewPushTarget) -> Result<PushTarget> {
        let NewPushTarget { id, url, token, authentication, version } = new;
        let refuse = |cause: &dyn std::fmt::Display| {
            Error::invalid(format!("the webhook is refused: {cause}"))
        };
        if url.len() > MAX_URL_BYTES {
            return Err(refuse(&format_args!("its URL is longer than {MAX_URL_BYTES} bytes")));
        }
        let url = outbound::parse_url(&url).map_err(|cause| refuse(&cause))?;
        self.address_guard.check_url(&url).map_err(|cause| refuse(&cause))?;

        // Derived from the URL, so that a retry does not add a second webhook.
        let id = id.unwrap_or_else(|| const_hex::encode(&Digest::of(url.as_str()).0[..8]));
        if id.len() > MAX_ID_BYTES || has_control_character(&id) {
            return Err(refuse(&format_args!(
                "its id must be at most {MAX_ID_BYTES} bytes of visible text"
            )));
        }
        let credentials = authentication.as_ref().and_then(|given| given.credentials.as_ref());
        let fits_header = |text: &str| {
            text.len() <= MAX_HEADER_BYTES && text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
        };
        if !token.iter().chain(credentials).map(Secret::expose).all(fits_header) {
            let cause = format!(
                "its token and credentials must be at most {MAX_HEADER_BYTES} bytes of printable ASCII"
            );
            return Err(refuse(&cause));
        }
        let is_word = |text: &str| !text.is_empty() && fits_header(text) && !text.contains(' ');
        if authentication.as_ref().is_some_and(|given| !is_word(&given.scheme)) {
            return Err(refuse(&"its authentication needs a scheme of one word, such as Bearer"));
        }
        Ok(PushTarget { id, url, token, authentication, version: version.to_owned() })
    }
}
