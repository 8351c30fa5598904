//! A reviewer's approval given ahead of time.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Basis, Digest, Name, Quorum, Ruling, TaskId};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct StandingApproval {
    pub id: Uuid,
    pub agent: Name,
    pub scope: Scope,
    /// The hold rules that the reviewer had before them.
    pub rules: BTreeSet<String>,
    pub reviewer: Name,
    /// The hold that the reviewer was deciding when they gave it.
    pub task_id: TaskId,
    pub created_at: Timestamp,
    pub expires_at: Timestamp,
    /// None is any number of uses until it expires.
    pub uses_left: Option<u32>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum Scope {
    /// The action with this digest.
    Action(Digest),
    /// Any action that is a call of this tool and nothing else.
    Tool(String),
}

impl StandingApproval {
    /// The SEAL that this approval makes of `ruling`, on an action in its scope.
    ///
    /// It stands in for its reviewer and no more, and only where governance worked: a hold
    /// that hides a possible VOID, or that the reviewer could not clear alone, stays a hold.
    pub fn lift(&self, ruling: &Ruling, now: Timestamp) -> Option<Ruling> {
        let Ruling::Hold(grounds, demands) = ruling else { return None };
        let is_exact = matches!(self.scope, Scope::Action(_));
        let is_covered = match grounds.basis {
            // A tool approval covers only the rules that its reviewer was shown.
            Basis::Rule { .. } | Basis::NoJudge => {
                is_exact || !demands.exact_action_only && demands.rules.is_subset(&self.rules)
            }
            // These are findings about one action.
            Basis::Judge { .. }
            | Basis::UnreadablePart
            | Basis::Redacted
            | Basis::RejectedEarlier => is_exact,
            _ => false,
        };
        let applies = is_covered
            && now < self.expires_at
            && self.uses_left != Some(0)
            && Quorum::all_met(&demands.quorums, std::slice::from_ref(&self.reviewer));
        let basis = Basis::StandingApproval { id: self.id, reviewer: self.reviewer.clone() };
        applies.then(|| Ruling::Seal(grounds.followed_by(basis, None)))
    }
}
