//! What the audit log records. Events name content by its digest and hold no prose.

use aws_lc_rs::{constant_time, hmac};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use uuid::Uuid;

use super::{AccountKind, Basis, Digest, Name, Phase, Role, Task, TaskId, Verdict};

/// The sealer and the check of stored tasks rely on `at`, and a task's `id`, coming first.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    pub at: Timestamp,
    pub kind: EventKind,
    /// Who did it. None is the gateway itself.
    pub actor: Option<Name>,
    pub task: Option<TaskEvent>,
    pub account: Option<AccountEvent>,
    /// The other agent of a pair.
    pub peer: Option<Name>,
    pub standing_approval: Option<Uuid>,
    pub rules_digest: Option<Digest>,
    pub key_id: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    Submitted,
    Resumed,
    Ruled,
    Approved,
    Rejected,
    Canceled,
    Expired,
    Noted,
    Redeemed,
    Erased,
    Answered,
    Threaded,
    Failed,
    PushTargetSet,
    PushTargetRemoved,
    AccountCreated,
    TokenRotated,
    TokenRevoked,
    AccountSuspended,
    AccountResumed,
    PersonaSet,
    WakeSet,
    PairingRevoked,
    TelegramLinked,
    TelegramUnlinked,
    JwtRolesRevoked,
    StandingApprovalRevoked,
    RulesLoaded,
    GatewayHalted,
    GatewayResumed,
    GatewayRestored,
    RestoreConfirmed,
    SigningKeySet,
    SigningKeyRotated,
    LostSigningKeyReplaced,
    UnsealedEventsAdopted,
}

/// A task as the event left it.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskEvent {
    pub id: TaskId,
    pub sender: Name,
    pub recipient: Option<Name>,
    pub action_digest: Digest,
    pub state: Phase,
    pub verdict: Option<Verdict>,
    pub basis: Option<Basis>,
    /// The task's fingerprint as this event left it, and as it found it.
    pub stored: Digest,
    pub stored_before: Option<Digest>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AccountEvent {
    pub kind: AccountKind,
    pub name: Name,
    pub admin: bool,
}

impl Event {
    pub fn new(kind: EventKind, actor: Option<Name>, at: Timestamp) -> Self {
        Self {
            at,
            kind,
            actor,
            task: None,
            account: None,
            peer: None,
            standing_approval: None,
            rules_digest: None,
            key_id: None,
        }
    }

    /// `task` still has the fingerprint that it was read with, and `stored` is its new one.
    pub fn about_task(self, task: &Task, stored: Digest) -> Self {
        let about = TaskEvent {
            id: task.id,
            sender: task.sender().clone(),
            recipient: task.request.action.recipient.clone(),
            action_digest: task.request.digest,
            state: task.state().phase(),
            verdict: task.state().verdict(),
            basis: task.state().grounds().map(|grounds| grounds.basis.clone()),
            stored,
            stored_before: task.fingerprint.map(|before| before.whole),
        };
        Self { task: Some(about), rules_digest: task.rules_digest(), ..self }
    }

    pub fn about_account(self, name: &Name, role: Role) -> Self {
        let about =
            AccountEvent { kind: role.kind(), name: name.clone(), admin: role == Role::Admin };
        Self { account: Some(about), ..self }
    }
}

/// Tags events as a gateway's own, for the moment between their commit and their sealing.
#[derive(Clone)]
pub struct EventKey(hmac::Key);

impl EventKey {
    pub fn new(secret: &[u8]) -> Self {
        Self(hmac::Key::new(hmac::HMAC_SHA256, secret))
    }

    pub fn tag(&self, event: &str) -> [u8; 16] {
        let mut tag = [0; 16];
        tag.copy_from_slice(&hmac::sign(&self.0, event.as_bytes()).as_ref()[..16]);
        tag
    }

    /// Whether `tags` are this key's for these events, in this order.
    pub fn tagged<'a>(&self, events: impl Iterator<Item = &'a str>, tags: &[u8]) -> bool {
        let own: Vec<u8> = events.flat_map(|event| self.tag(event)).collect();
        constant_time::verify_slices_are_equal(&own, tags).is_ok()
    }
}
