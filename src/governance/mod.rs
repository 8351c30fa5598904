//! Decides what may happen: local rules first, then the judge.

mod judge;
pub mod rules;

use std::sync::Arc;

use arc_swap::ArcSwapOption;
use jiff::Timestamp;

pub use judge::{Judge, JudgeProtocol, JudgeSettings};

use crate::domain::{Action, Basis, Digest, Grounds, PriorRefusals, Request, Ruling, TaskId, Via};
use crate::load::run_scan;
use rules::{Outcome, RuleSet};

pub struct GovernanceAdapter {
    rules: ArcSwapOption<RulesInForce>,
    judge: Option<Arc<Judge>>,
}

#[derive(Debug, Clone)]
pub struct RulesInForce {
    pub set: Arc<RuleSet>,
    pub since: Timestamp,
}

/// Where an intent went, and on whose word.
pub struct Route {
    next: Next,
    rule: Option<String>,
    rules_digest: Option<Digest>,
}

enum Next {
    Decided(Ruling),
    Judge(Arc<Judge>),
}

impl GovernanceAdapter {
    pub fn new(judge: Option<Judge>) -> Self {
        Self { rules: ArcSwapOption::empty(), judge: judge.map(Arc::new) }
    }

    pub fn rules(&self) -> Option<Arc<RulesInForce>> {
        self.rules.load_full()
    }

    /// None with no judge.
    pub fn judge_is_up(&self) -> Option<bool> {
        self.judge.as_ref().map(|judge| judge.is_up())
    }

    pub fn set_rules(&self, rules: Option<RulesInForce>) {
        self.rules.store(rules.map(Arc::new));
    }

    /// Decides at once what the rules can, and refers the rest to the judge. It reads nothing
    /// but the action and its way, so nothing else that a caller sends can steer it.
    pub fn route_intent(&self, request: &Request) -> Route {
        let rules = self.rules();
        let outcome = evaluate(rules.as_deref(), &request.action);
        let rule = outcome.rule().map(str::to_owned);
        let next = match (outcome, &self.judge) {
            (Outcome::Decided(ruling), _) => Next::Decided(ruling),
            // A person allowed these two to talk. That does not cover the gateway starting a run.
            (Outcome::NoMatch, _) if request.purpose.post().is_some_and(|p| p.via != Via::Wake) => {
                Next::Decided(Ruling::Seal(Grounds::new(Basis::Paired, None)))
            }
            (_, Some(judge)) => Next::Judge(judge.clone()),
            (Outcome::Judge { demands, .. }, None) => {
                Next::Decided(Ruling::Hold(Grounds::new(Basis::NoJudge, None), demands))
            }
            (Outcome::NoMatch, None) => {
                Next::Decided(Ruling::hold(Grounds::new(Basis::NoJudge, None)))
            }
        };
        Route { next, rule, rules_digest: rules.map(|rules| rules.set.digest()) }
    }

    /// What the rules in force make of an action, unless they are those behind these grounds.
    pub fn outcome_since(&self, grounds: &Grounds, action: &Action) -> Option<Outcome> {
        let rules = self.rules();
        let changed = grounds.rules_digest != rules.as_ref().map(|rules| rules.set.digest());
        changed.then(|| evaluate(rules.as_deref(), action))
    }

    /// Tightens the judge's `ruling` by rules that became active while it was awaited.
    pub fn apply_newer_rules(&self, ruling: Ruling, action: &Action) -> Ruling {
        let rules = self.rules();
        let rules_digest = rules.as_ref().map(|rules| rules.set.digest());
        if matches!(ruling, Ruling::Void(_)) || ruling.grounds().rules_digest == rules_digest {
            return ruling;
        }
        match evaluate(rules.as_deref(), action) {
            Outcome::Decided(stricter @ (Ruling::Hold(..) | Ruling::Void(_))) => {
                let rule = stricter.grounds().rule.clone();
                stricter.under_rules(rule, rules_digest)
            }
            Outcome::Decided(Ruling::Seal(_)) | Outcome::Judge { .. } | Outcome::NoMatch => ruling,
        }
    }
}

fn evaluate(rules: Option<&RulesInForce>, action: &Action) -> Outcome {
    rules.map_or(Outcome::NoMatch, |rules| run_scan(action.size(), || rules.set.evaluate(action)))
}

impl Route {
    /// Replaces a call to the judge with the refusal that the action already has, if any.
    pub fn repeat_refusal(&mut self, refusals: &PriorRefusals) {
        if self.needs_judge()
            && let Some(ruling) = refusals.replace_judge()
        {
            self.next = Next::Decided(ruling);
        }
    }

    pub fn is_void(&self) -> bool {
        matches!(self.next, Next::Decided(Ruling::Void(_)))
    }

    /// Whether the rules have sealed or voided it.
    pub fn is_final(&self) -> bool {
        matches!(self.next, Next::Decided(Ruling::Seal(_) | Ruling::Void(_)))
    }

    pub fn needs_judge(&self) -> bool {
        matches!(self.next, Next::Judge(_))
    }

    pub async fn ruling(self, id: TaskId, request: Arc<Request>) -> Ruling {
        let ruling = match self.next {
            Next::Decided(ruling) => ruling,
            Next::Judge(judge) => Box::pin(judge.rule(id, request)).await,
        };
        ruling.under_rules(self.rule, self.rules_digest)
    }
}
