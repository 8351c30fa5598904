//! Combines the findings of all rules in a way that their order cannot change.

use std::cmp::Reverse;

use super::rule::{Finding, Rule, Then};
use crate::domain::{Basis, Demands, Grounds, Quorum, Ruling};

#[derive(Debug, Clone, PartialEq)]
pub enum Outcome {
    Decided(Ruling),
    /// This rule wants the judge's verdict, and none is stricter.
    Judge {
        rule: String,
        /// For the hold that results if no judge is set.
        demands: Demands,
    },
    NoMatch,
}

impl Outcome {
    pub(super) fn of<'a>(findings: impl Iterator<Item = (&'a Rule, Finding)>) -> Self {
        let hits: Vec<_> = findings.filter_map(Hit::new).collect();
        let Some(decisive) = hits.iter().max_by_key(|hit| hit.precedence()) else {
            return Self::NoMatch;
        };
        match decisive.effect() {
            Then::Seal => Self::Decided(Ruling::Seal(decisive.grounds())),
            Then::Judge => {
                Self::Judge { rule: decisive.rule.name.clone(), demands: demands(&hits) }
            }
            Then::Hold => Self::Decided(Ruling::Hold(decisive.grounds(), demands(&hits))),
            Then::Void => Self::Decided(Ruling::Void(decisive.grounds())),
        }
    }

    /// This outcome in the words of the rules file, where no match counts as `judge`.
    pub fn then(&self) -> Then {
        match self {
            Self::Decided(Ruling::Seal(_)) => Then::Seal,
            Self::Judge { .. } | Self::NoMatch => Then::Judge,
            Self::Decided(Ruling::Hold(..)) => Then::Hold,
            Self::Decided(Ruling::Void(_)) => Then::Void,
        }
    }

    /// Whether a SEAL on this basis, given under other rules, is enough under these.
    pub fn is_met_by(&self, basis: &Basis) -> bool {
        match (self, basis) {
            (Self::Decided(Ruling::Seal(_)), _) => true,
            (Self::Judge { .. } | Self::NoMatch, _) => !matches!(basis, Basis::Rule { .. }),
            (Self::Decided(Ruling::Hold(_, demands)), Basis::Reviewers { reviewers }) => {
                Quorum::all_met(&demands.quorums, reviewers)
            }
            (Self::Decided(Ruling::Hold(..) | Ruling::Void(_)), _) => false,
        }
    }

    /// The name of the rule that decided.
    pub fn rule(&self) -> Option<&str> {
        match self {
            Self::Decided(ruling) => ruling.grounds().rule.as_deref(),
            Self::Judge { rule, .. } => Some(rule),
            Self::NoMatch => None,
        }
    }
}

/// A rule that has a say: it matched, or it failed.
struct Hit<'a> {
    rule: &'a Rule,
    error: Option<String>,
}

impl<'a> Hit<'a> {
    fn new((rule, finding): (&'a Rule, Finding)) -> Option<Self> {
        match finding {
            Finding::Matched => Some(Self { rule, error: None }),
            Finding::Error(cause) => Some(Self { rule, error: Some(cause) }),
            Finding::NotMatched | Finding::NotApplicable(_) => None,
        }
    }

    fn effect(&self) -> Then {
        if self.error.is_some() { self.rule.then.max(Then::Hold) } else { self.rule.then }
    }

    /// The greatest is named. Names are unique, so there are no ties.
    fn precedence(&self) -> (Then, bool, Reverse<&str>) {
        let preferred = match self.effect() {
            // A standing approval may lift a plain hold, so an error must not hide behind one.
            Then::Hold => self.error.is_some(),
            _ => self.error.is_none(),
        };
        (self.effect(), preferred, Reverse(&self.rule.name))
    }

    fn grounds(&self) -> Grounds {
        let name = &self.rule.name;
        let grounds = match &self.error {
            None => Grounds::new(Basis::Rule { rule: name.clone() }, self.rule.reason.clone()),
            Some(cause) => Grounds::new(
                Basis::RuleError { rule: name.clone() },
                Some(format!("Rule \"{name}\" failed: {cause}")),
            ),
        };
        Grounds { rule: Some(name.clone()), ..grounds }
    }
}

fn demands(hits: &[Hit]) -> Demands {
    // A standing approval that lifts the hold also bypasses the judge, so its rules are shown too.
    let shown_hits = || hits.iter().filter(|hit| hit.effect() != Then::Seal);
    let holding = || hits.iter().filter(|hit| hit.effect() == Then::Hold).map(|hit| hit.rule);
    // Only reviewers whom some quorum admits may reject. A rule that lets anyone decide needs a
    // quorum of its own once another names its reviewers, or everyone else would lose that veto.
    let restricted = holding().any(|rule| rule.reviewers.is_some());
    let mut quorums: Vec<_> = holding()
        .filter(|rule| restricted || rule.approvals.is_some())
        .map(|rule| Quorum {
            rule: rule.name.clone(),
            approvals: rule.approvals.unwrap_or(1),
            reviewers: rule.reviewers.clone(),
        })
        .collect();
    quorums.sort();
    Demands {
        quorums,
        rules: shown_hits().map(|hit| hit.rule.name.clone()).collect(),
        reasons: shown_hits()
            .filter_map(|hit| Some((hit.rule.name.clone(), hit.grounds().reason?)))
            .collect(),
        exact_action_only: holding().any(|rule| !rule.standing),
        expires_in: holding().filter_map(|rule| rule.expires_in).min(),
    }
}
