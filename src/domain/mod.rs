//! The vocabulary and the rules of the product. Nothing here does I/O or reads a clock.

mod action;
mod change;
mod delivery;
mod digest;
pub mod duration;
mod event;
mod frame;
mod halt;
mod hold_rule;
pub mod json;
mod message;
mod part;
mod persona;
mod principal;
mod prior_refusal;
mod purpose;
pub mod redaction;
mod ruling;
mod secret;
mod standing;
mod state;
mod task;
pub mod text;
pub mod wake;

pub use action::Action;
pub use change::{Change, Refusal};
pub use delivery::{Channel, Delivery, Job, News, PushAuthentication, PushTarget, Stage};
pub use digest::{Digest, Fingerprint};
pub use event::{Event, EventKey, EventKind};
pub use frame::framed;
pub use halt::Halt;
pub use hold_rule::HoldRule;
pub use json::Json;
pub use message::{Envelope, Message};
pub use part::{Content, Part};
pub use persona::{DmPolicy, Persona, PersonaChange};
pub use principal::{Account, AccountKind, Name, Principal, Role};
pub use prior_refusal::{PriorRefusal, PriorRefusals, RefusalKind};
pub use purpose::{Petition, Post, Purpose, TaskKind, Via};
pub use ruling::{Basis, Demands, Grounds, Outage, Quorum, Ruling, Verdict};
pub use secret::Secret;
pub use standing::{Scope, StandingApproval};
pub use state::{Hold, Phase, State, Status};
pub use task::{Approval, Arrival, Note, Progress, Redemption, Reply, Request, Task, TaskId};

/// Input that breaks a rule of the domain. The text is written for whoever sent it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub String);

impl Invalid {
    pub fn new(cause: impl Into<String>) -> Self {
        Self(cause.into())
    }
}
