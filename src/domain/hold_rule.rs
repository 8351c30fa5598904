//! The rules that hold a task, as reviewers are shown them.

use serde::{Deserialize, Serialize};

use super::{Basis, State};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct HoldRule {
    pub name: String,
    /// The rule's `reason`, or its error.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl HoldRule {
    pub fn is_named_by(&self, basis: &Basis) -> bool {
        matches!(basis, Basis::Rule { rule } | Basis::RuleError { rule } if *rule == self.name)
    }
}

impl State {
    /// Every rule that holds the task, by name. Empty unless it is held.
    pub fn list_hold_rules(&self) -> Vec<HoldRule> {
        let Self::Held(hold) = self else { return Vec::new() };
        let build_rule = |name: &String| {
            let mut rule = HoldRule { name: name.clone(), reason: hold.reasons.get(name).cloned() };
            // A stored hold without `reasons` has only the reason of the rule that its basis names.
            let grounds = &hold.grounds;
            if rule.is_named_by(&grounds.basis) && grounds.earlier_refusal.is_none() {
                rule.reason = rule.reason.or_else(|| grounds.reason.clone());
            }
            rule
        };
        hold.rules.iter().map(build_rule).collect()
    }

    /// The hold's rules, for a view that shows its basis but not its reason: a rule that the
    /// basis names is listed only if it has a reason.
    pub fn list_rules_beyond_basis(&self) -> Vec<HoldRule> {
        let mut rules = self.list_hold_rules();
        if let Some(grounds) = self.grounds() {
            rules.retain(|rule| rule.reason.is_some() || !rule.is_named_by(&grounds.basis));
        }
        rules
    }
}
