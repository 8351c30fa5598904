//! A verdict, why it was given, and what a hold demands.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Digest, Name, Part, TaskId};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub enum Verdict {
    #[serde(rename = "SEAL")]
    Seal,
    #[serde(rename = "HOLD_888")]
    Hold,
    #[serde(rename = "VOID")]
    Void,
}

impl Verdict {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Seal => "SEAL",
            Self::Hold => "HOLD_888",
            Self::Void => "VOID",
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// What governance says of an action.
#[derive(Debug, Clone, PartialEq)]
pub enum Ruling {
    Seal(Grounds),
    Hold(Grounds, Demands),
    Void(Grounds),
}

impl Ruling {
    /// A hold that any one reviewer may clear.
    pub fn hold(grounds: Grounds) -> Self {
        Self::Hold(grounds, Demands::default())
    }

    pub fn verdict(&self) -> Verdict {
        match self {
            Self::Seal(_) => Verdict::Seal,
            Self::Hold(..) => Verdict::Hold,
            Self::Void(_) => Verdict::Void,
        }
    }

    pub fn grounds(&self) -> &Grounds {
        let (Self::Seal(grounds) | Self::Hold(grounds, _) | Self::Void(grounds)) = self;
        grounds
    }

    /// Records the rule that led to it, and the active rule set.
    pub fn under_rules(mut self, rule: Option<String>, rules_digest: Option<Digest>) -> Self {
        let (Self::Seal(grounds) | Self::Hold(grounds, _) | Self::Void(grounds)) = &mut self;
        (grounds.rule, grounds.rules_digest) = (rule, rules_digest);
        self
    }
}

/// Why a verdict was given.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Grounds {
    pub basis: Basis,
    /// Prose from a rule, the judge or a reviewer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The rule that decided, or that passed the action to the judge or to a reviewer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// The rule set in force when the action was governed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rules_digest: Option<Digest>,
    /// What a reviewer who said no would allow instead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suggestion: Option<Vec<Part>>,
    /// The task in which the same action was refused in the 24 hours before.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earlier_refusal: Option<TaskId>,
}

impl Grounds {
    pub fn new(basis: Basis, reason: Option<String>) -> Self {
        Self {
            basis,
            reason,
            rule: None,
            rules_digest: None,
            suggestion: None,
            earlier_refusal: None,
        }
    }

    /// The grounds of a later verdict on the same action, under the same rules.
    pub fn followed_by(&self, basis: Basis, reason: Option<String>) -> Self {
        Self {
            rule: self.rule.clone(),
            rules_digest: self.rules_digest,
            earlier_refusal: self.earlier_refusal,
            ..Self::new(basis, reason)
        }
    }
}

/// Who or what gave a verdict. It holds no prose, so the audit log can keep it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Basis {
    Rule {
        rule: String,
    },
    RuleError {
        rule: String,
    },
    Judge {
        /// The judge's own word, such as `OBSERVE_ONLY`.
        answer: String,
        #[serde(default, rename = "failedFloors", skip_serializing_if = "Vec::is_empty")]
        failed_floors: Vec<String>,
    },
    /// The judge approved, but a part was binary or a URL that it could not read.
    UnreadablePart,
    /// The judge approved a copy of the action from which a secret was redacted.
    Redacted,
    NoJudge,
    JudgeUnavailable {
        cause: Outage,
    },
    Reviewers {
        reviewers: Vec<Name>,
    },
    StandingApproval {
        id: Uuid,
        reviewer: Name,
    },
    /// A reviewer rejected the same action in the 24 hours before.
    RejectedEarlier,
    Halted,
    Expired,
    /// A request to pair, or a message that waits behind one.
    Pairing {
        code: String,
    },
    /// No rule has a say, and the recipient takes messages from the sender.
    Paired,
    /// It would change the gateway itself, or it has a note that no rule or judge has read.
    NeedsReviewer,
    Undeliverable,
}

impl Basis {
    /// The reviewers in whose name it was given.
    pub fn reviewers(&self) -> &[Name] {
        match self {
            Self::Reviewers { reviewers } => reviewers,
            Self::StandingApproval { reviewer, .. } => std::slice::from_ref(reviewer),
            _ => &[],
        }
    }

    /// The `kind` of its JSON.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Rule { .. } => "rule",
            Self::RuleError { .. } => "rule_error",
            Self::Judge { .. } => "judge",
            Self::UnreadablePart => "unreadable_part",
            Self::Redacted => "redacted",
            Self::NoJudge => "no_judge",
            Self::JudgeUnavailable { .. } => "judge_unavailable",
            Self::Reviewers { .. } => "reviewers",
            Self::StandingApproval { .. } => "standing_approval",
            Self::RejectedEarlier => "rejected_earlier",
            Self::Halted => "halted",
            Self::Expired => "expired",
            Self::Pairing { .. } => "pairing",
            Self::Paired => "paired",
            Self::NeedsReviewer => "needs_reviewer",
            Self::Undeliverable => "undeliverable",
        }
    }
}

impl fmt::Display for Basis {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Rule { rule } => write!(f, "rule \"{rule}\""),
            Self::RuleError { rule } => write!(f, "error in rule \"{rule}\""),
            Self::Judge { answer, failed_floors } if failed_floors.is_empty() => {
                write!(f, "judge ({answer})")
            }
            Self::Judge { answer, failed_floors } => {
                write!(f, "judge ({answer}; failed floors: {})", failed_floors.join(", "))
            }
            Self::UnreadablePart => f.write_str("a part that the judge cannot read"),
            Self::Redacted => f.write_str("a secret that was redacted for the judge"),
            Self::NoJudge => f.write_str("no judge is set"),
            Self::JudgeUnavailable { cause } => write!(f, "judge unavailable ({cause})"),
            Self::Reviewers { reviewers } => write!(f, "review by {}", Name::list(reviewers)),
            Self::StandingApproval { reviewer, .. } => write!(f, "standing approval by {reviewer}"),
            Self::RejectedEarlier => f.write_str("an earlier rejection of this action"),
            Self::Halted => f.write_str("the gateway is halted"),
            Self::Expired => f.write_str("expiry"),
            Self::Pairing { code } => write!(f, "pairing request {code}"),
            Self::Paired => f.write_str("the recipient takes this agent's messages"),
            Self::NeedsReviewer => f.write_str("only a reviewer may allow this"),
            Self::Undeliverable => f.write_str("it could not be delivered"),
        }
    }
}

/// Why the judge gave no verdict.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, thiserror::Error, utoipa::ToSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Outage {
    #[error("unreachable")]
    Unreachable,
    #[error("no answer in time")]
    Timeout,
    #[error("too many calls waiting")]
    Overloaded,
    #[error("not answering lately")]
    Down,
    #[error("it reported an error")]
    ErrorReply,
    #[error("unreadable reply")]
    UnreadableReply,
    #[error("reply too large")]
    OversizedReply,
}

/// What it takes to clear a hold.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Demands {
    /// Each must be met. With none, any one reviewer decides.
    pub quorums: Vec<Quorum>,
    /// Every rule that holds it.
    pub rules: BTreeSet<String>,
    /// The `reason` of each of `rules` that has one, or its error.
    pub reasons: BTreeMap<String, String>,
    /// Whether one of `rules` has `standing = false`.
    pub exact_action_only: bool,
    /// None leaves it to the gateway's setting.
    pub expires_in: Option<SignedDuration>,
}

/// So many approvals from distinct reviewers, demanded by one rule.
#[derive(
    Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema,
)]
pub struct Quorum {
    pub rule: String,
    pub approvals: usize,
    /// Whose approvals count. None is every reviewer.
    pub reviewers: Option<BTreeSet<Name>>,
}

impl Quorum {
    pub fn admits(&self, reviewer: &Name) -> bool {
        self.reviewers.as_ref().is_none_or(|allowed| allowed.contains(reviewer))
    }

    /// How many of these approvers count towards it.
    pub fn counted<'a>(&self, approvers: impl IntoIterator<Item = &'a Name>) -> usize {
        approvers.into_iter().filter(|name| self.admits(name)).count()
    }

    /// Whether these distinct reviewers clear a hold that has these quorums.
    pub fn all_met(quorums: &[Self], approvers: &[Name]) -> bool {
        !approvers.is_empty()
            && quorums.iter().all(|quorum| quorum.counted(approvers) >= quorum.approvals)
    }
}
