//! Where a task stands.

// A new state must not pass for an ended one, or for one with no verdict, by default.
#![warn(clippy::wildcard_enum_match_arm)]

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Basis, Grounds, Quorum, TaskId, Verdict};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub at: Timestamp,
    pub state: State,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// With the judge. Once the lease ends, any replica may ask the judge in its place.
    Submitted {
        lease_until: Timestamp,
    },
    /// A stranger's message, behind a pairing request. It is governed once that is approved.
    Unpaired {
        grounds: Grounds,
        expires_at: Timestamp,
        request: TaskId,
    },
    Held(Hold),
    Sealed(Grounds),
    Voided(Grounds),
    Canceled,
    /// A sealed message that has no answer yet.
    Sent {
        grounds: Grounds,
        expires_at: Timestamp,
    },
    /// A message that is answered, a reply that has arrived, or a petition that is granted.
    Completed(Grounds),
    /// A sealed message that got no answer.
    Failed(Grounds),
}

/// A [`State`] without its details.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Submitted,
    Unpaired,
    Held,
    Sealed,
    Voided,
    Canceled,
    Sent,
    Completed,
    Failed,
}

impl Phase {
    pub const ALL: [Self; 9] = [
        Self::Submitted,
        Self::Unpaired,
        Self::Held,
        Self::Sealed,
        Self::Voided,
        Self::Canceled,
        Self::Sent,
        Self::Completed,
        Self::Failed,
    ];

    pub fn is_open(self) -> bool {
        match self {
            Self::Submitted | Self::Unpaired | Self::Held | Self::Sent => true,
            Self::Sealed | Self::Voided | Self::Canceled | Self::Completed | Self::Failed => false,
        }
    }

    /// As governance put it: it sealed what was then sent.
    pub fn as_ruled(self) -> Self {
        if matches!(self, Self::Sent | Self::Completed) { Self::Sealed } else { self }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Submitted => "submitted",
            Self::Held => "held",
            Self::Sealed => "sealed",
            Self::Voided => "voided",
            Self::Canceled => "canceled",
            Self::Unpaired => "unpaired",
            Self::Sent => "sent",
            Self::Completed => "completed",
            Self::Failed => "failed",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Hold {
    pub grounds: Grounds,
    pub expires_at: Timestamp,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub quorums: Vec<Quorum>,
    /// Every rule that holds it.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub rules: BTreeSet<String>,
    /// The `reason` of each of `rules` that has one, or its error.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub reasons: BTreeMap<String, String>,
    /// Whether one of `rules` has `standing = false`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub exact_action_only: bool,
}

impl Hold {
    /// Whether a standing approval of scope `tool` can lift a hold like this one.
    pub fn allows_tool_scope(&self) -> bool {
        let is_held_without_judge = matches!(
            self.grounds.basis,
            Basis::Rule { .. } | Basis::RuleError { .. } | Basis::NoJudge
        );
        is_held_without_judge && !self.exact_action_only
    }
}

impl State {
    pub fn phase(&self) -> Phase {
        match self {
            Self::Submitted { .. } => Phase::Submitted,
            Self::Held(_) => Phase::Held,
            Self::Sealed(_) => Phase::Sealed,
            Self::Voided(_) => Phase::Voided,
            Self::Canceled => Phase::Canceled,
            Self::Unpaired { .. } => Phase::Unpaired,
            Self::Sent { .. } => Phase::Sent,
            Self::Completed(_) => Phase::Completed,
            Self::Failed(_) => Phase::Failed,
        }
    }

    pub fn verdict(&self) -> Option<Verdict> {
        match self {
            Self::Held(_) | Self::Unpaired { .. } => Some(Verdict::Hold),
            Self::Sealed(_) => Some(Verdict::Seal),
            Self::Voided(_) => Some(Verdict::Void),
            Self::Submitted { .. }
            | Self::Canceled
            | Self::Sent { .. }
            | Self::Completed(_)
            | Self::Failed(_) => None,
        }
    }

    pub fn grounds(&self) -> Option<&Grounds> {
        match self {
            Self::Held(Hold { grounds, .. })
            | Self::Unpaired { grounds, .. }
            | Self::Sent { grounds, .. }
            | Self::Sealed(grounds)
            | Self::Voided(grounds)
            | Self::Completed(grounds)
            | Self::Failed(grounds) => Some(grounds),
            Self::Submitted { .. } | Self::Canceled => None,
        }
    }

    pub(super) fn grounds_mut(&mut self) -> Option<&mut Grounds> {
        match self {
            Self::Held(Hold { grounds, .. })
            | Self::Unpaired { grounds, .. }
            | Self::Sent { grounds, .. }
            | Self::Sealed(grounds)
            | Self::Voided(grounds)
            | Self::Completed(grounds)
            | Self::Failed(grounds) => Some(grounds),
            Self::Submitted { .. } | Self::Canceled => None,
        }
    }

    /// When the gateway must act on an open task if nobody else has. None once it has ended.
    pub fn due_at(&self) -> Option<Timestamp> {
        if let Self::Submitted { lease_until } = self {
            Some(*lease_until)
        } else {
            self.expires_at()
        }
    }

    /// When it ends for want of a decision or an answer.
    pub fn expires_at(&self) -> Option<Timestamp> {
        match self {
            Self::Held(Hold { expires_at, .. })
            | Self::Unpaired { expires_at, .. }
            | Self::Sent { expires_at, .. } => Some(*expires_at),
            Self::Submitted { .. }
            | Self::Sealed(_)
            | Self::Voided(_)
            | Self::Canceled
            | Self::Completed(_)
            | Self::Failed(_) => None,
        }
    }

    pub fn has_ended(&self) -> bool {
        !self.phase().is_open()
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (&self.state, self.state.verdict().zip(self.state.grounds())) {
            (_, Some((verdict, grounds))) => write!(f, "{verdict} from {}", grounds.basis)?,
            (State::Canceled, _) => f.write_str("canceled by its sender")?,
            (state, _) => f.write_str(state.phase().as_str())?,
        }
        write!(f, " at {:.0}", self.at)
    }
}
