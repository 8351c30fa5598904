//! The signed form of a SEAL.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use url::Url;

use super::signing::Claims;
use crate::domain::{Action, Basis, Digest, Invalid, Name, Part, State, Task, TaskId};

/// It has no audience and no role, so no gateway takes it for a credential.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Receipt {
    #[serde(rename = "iss")]
    pub issuer: String,
    #[serde(rename = "sub")]
    pub agent: Name,
    #[serde(rename = "jti")]
    pub task: TaskId,
    pub action_digest: Digest,
    pub basis: Basis,
    pub approvers: Vec<Name>,
    pub rules_digest: Option<Digest>,
    #[serde(rename = "iat", with = "jiff::fmt::serde::timestamp::second::required")]
    pub decided_at: Timestamp,
    #[serde(rename = "exp", with = "jiff::fmt::serde::timestamp::second::required")]
    pub expires_at: Timestamp,
}

impl Claims for Receipt {
    const TYPE: &str = "aaa-receipt+jwt";
}

impl Receipt {
    /// None for anything but a sealed request for a verdict.
    pub fn of(task: &Task, issuer: &Url) -> Option<Self> {
        let (State::Sealed(grounds), None) = (task.state(), &task.request.action.recipient) else {
            return None;
        };

        Some(Self {
            issuer: issuer.as_str().trim_end_matches('/').to_owned(),
            agent: task.sender().clone(),
            task: task.id,
            action_digest: task.request.digest,
            basis: grounds.basis.clone(),
            approvers: grounds.basis.reviewers().to_vec(),
            rules_digest: grounds.rules_digest,
            decided_at: task.progress.status.at,
            expires_at: task.progress.redeem_by?,
        })
    }

    /// Whether these are the parts that were approved.
    pub fn covers(&self, parts: Vec<Part>) -> Result<bool, Invalid> {
        Ok(Action::new(self.agent.clone(), parts)?.digest()? == self.action_digest)
    }

    pub fn has_expired(&self, now: Timestamp) -> bool {
        self.expires_at <= now
    }
}
