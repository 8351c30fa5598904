//! A refusal stands: repeating an action gives no automatic approver another try.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Basis, Digest, Grounds, Ruling, Scope, StandingApproval, TaskId};

/// From the weakest to the strongest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RefusalKind {
    JudgeHold,
    Rejection,
    JudgeVoid,
}

impl RefusalKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::JudgeHold => "judge_hold",
            Self::Rejection => "rejection",
            Self::JudgeVoid => "judge_void",
        }
    }
}

/// The judge's HOLD or VOID of an action, or a reviewer's rejection of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PriorRefusal {
    pub kind: RefusalKind,
    pub task_id: TaskId,
    pub at: Timestamp,
    pub basis: Basis,
    /// The rule set that was active at `at`.
    pub rules_digest: Option<Digest>,
    /// Read from the task, where retention can erase it.
    #[serde(skip)]
    pub reason: Option<String>,
}

impl PriorRefusal {
    pub const TTL: SignedDuration = SignedDuration::from_hours(24);

    /// None unless the judge refused. An outage is not a refusal.
    pub fn from_judge(task_id: TaskId, ruling: &Ruling, at: Timestamp) -> Option<Self> {
        let Grounds { basis: basis @ Basis::Judge { .. }, rules_digest, .. } = ruling.grounds()
        else {
            return None;
        };
        let kind = match ruling {
            Ruling::Seal(_) => return None,
            Ruling::Hold(..) => RefusalKind::JudgeHold,
            Ruling::Void(_) => RefusalKind::JudgeVoid,
        };
        let (basis, rules_digest) = (basis.clone(), *rules_digest);
        Some(Self { kind, task_id, at, basis, rules_digest, reason: None })
    }

    /// Appends this refusal to the reason of `grounds`, which every view of a task shows.
    fn cite_in(&self, grounds: &mut Grounds) {
        let Self { task_id, at, basis, .. } = self;
        let mut citation = format!("This action was refused at {at:.0} by {basis}, in {task_id}");
        citation.extend(self.reason.iter().map(|reason| format!(": {reason}")));
        grounds.reason = Some(match grounds.reason.take() {
            Some(reason) => format!("{reason}\n{citation}"),
            None => citation,
        });
        grounds.earlier_refusal = Some(*task_id);
    }

    fn repeat(&self) -> Ruling {
        let basis = match self.kind {
            RefusalKind::Rejection => Basis::RejectedEarlier,
            RefusalKind::JudgeHold | RefusalKind::JudgeVoid => self.basis.clone(),
        };
        let mut grounds = Grounds::new(basis, None);
        self.cite_in(&mut grounds);
        match self.kind {
            RefusalKind::JudgeVoid => Ruling::Void(grounds),
            RefusalKind::JudgeHold | RefusalKind::Rejection => Ruling::hold(grounds),
        }
    }
}

/// The unexpired refusals of one action: the latest of each kind.
#[derive(Debug, Clone, Default)]
pub struct PriorRefusals(pub Vec<PriorRefusal>);

impl PriorRefusals {
    fn strongest(&self) -> Option<&PriorRefusal> {
        self.0.iter().max_by_key(|refusal| refusal.kind)
    }

    pub fn rejection(&self) -> Option<&PriorRefusal> {
        self.0.iter().find(|refusal| refusal.kind == RefusalKind::Rejection)
    }

    /// The ruling that replaces a call to the judge.
    pub fn replace_judge(&self) -> Option<Ruling> {
        self.strongest().map(PriorRefusal::repeat)
    }

    /// Tightens the `ruling` of task `task_id`, and cites the refusal in it.
    pub fn constrain(&self, task_id: TaskId, mut ruling: Ruling) -> Ruling {
        let Some(strongest) = self.strongest() else { return ruling };
        match &mut ruling {
            Ruling::Seal(grounds) if matches!(grounds.basis, Basis::Judge { .. }) => {
                return strongest.repeat().under_rules(grounds.rule.take(), grounds.rules_digest);
            }
            // A rule seals a rejected action only if the operator changed the rules afterwards.
            Ruling::Seal(grounds) => match self.rejection() {
                Some(rejection) if rejection.rules_digest == grounds.rules_digest => {
                    return rejection
                        .repeat()
                        .under_rules(grounds.rule.take(), grounds.rules_digest);
                }
                _ => grounds.earlier_refusal = Some(strongest.task_id),
            },
            Ruling::Hold(grounds, _)
                if grounds.earlier_refusal.is_none() && strongest.task_id != task_id =>
            {
                strongest.cite_in(grounds);
            }
            Ruling::Hold(..) | Ruling::Void(_) => {}
        }
        ruling
    }

    /// Whether `approval` may lift a hold of the action. It must be for exactly this action and,
    /// unless the judge only asked for a person, newer than the refusal.
    pub fn are_overruled_by(&self, approval: &StandingApproval) -> bool {
        self.0.iter().all(|refusal| {
            matches!(approval.scope, Scope::Action(_))
                && (refusal.kind == RefusalKind::JudgeHold || refusal.at < approval.created_at)
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use uuid::Uuid;

    use super::*;
    use crate::domain::Verdict;
    use crate::testing::seeded;

    fn judge_basis() -> Basis {
        Basis::Judge { answer: "?".into(), failed_floors: Vec::new() }
    }

    fn any_rules_digest() -> impl Strategy<Value = Option<Digest>> {
        prop::option::of((0..2u8).prop_map(|byte| Digest([byte; 32])))
    }

    fn any_refusals() -> impl Strategy<Value = PriorRefusals> {
        let kinds = [RefusalKind::JudgeHold, RefusalKind::Rejection, RefusalKind::JudgeVoid];
        let kinds = prop::sample::subsequence(kinds.to_vec(), 1..=3).prop_shuffle();
        (kinds, any_rules_digest()).prop_map(|(kinds, rules_digest)| {
            let create_refusal = |kind| PriorRefusal {
                kind,
                task_id: TaskId(Uuid::max()),
                at: Timestamp::UNIX_EPOCH,
                basis: judge_basis(),
                rules_digest,
                reason: None,
            };
            PriorRefusals(kinds.into_iter().map(create_refusal).collect())
        })
    }

    fn any_ruling() -> impl Strategy<Value = Ruling> {
        let bases = vec![judge_basis(), Basis::Rule { rule: "r".into() }, Basis::Paired];
        let constructors: Vec<fn(Grounds) -> Ruling> =
            vec![Ruling::Seal, Ruling::hold, Ruling::Void];
        (prop::sample::select(bases), prop::sample::select(constructors), any_rules_digest())
            .prop_map(|(basis, construct, rules_digest)| {
                construct(Grounds { rules_digest, ..Grounds::new(basis, None) })
            })
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_refusal_only_tightens_and_is_cited_once(refusals in any_refusals(), ruling in any_ruling()) {
            let task_id = TaskId(Uuid::nil());
            let constrained = refusals.constrain(task_id, ruling.clone());
            prop_assert_eq!(&refusals.constrain(task_id, constrained.clone()), &constrained);
            if ruling.verdict() != Verdict::Seal {
                prop_assert_eq!(constrained.verdict(), ruling.verdict());
            }
            if ruling.verdict() != Verdict::Void {
                prop_assert!(constrained.grounds().earlier_refusal.is_some());
            }
            if let Ruling::Seal(grounds) = &constrained {
                prop_assert_ne!(&grounds.basis, &judge_basis());
                prop_assert!(refusals.rejection().is_none_or(|it| it.rules_digest != grounds.rules_digest));
            }
        }
    }
}
