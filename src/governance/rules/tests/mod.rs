mod examples;
mod loading;
mod properties;
mod verdicts;

use super::{Outcome, RuleSet};
use crate::domain::{Demands, Grounds, Ruling};

/// Four lines, and then the lines of `more`.
fn rule(name: &str, when: &str, then: &str, more: &str) -> String {
    format!("[[rule]]\nname = \"{name}\"\nwhen = '{when}'\nthen = \"{then}\"\n{more}\n")
}

fn rule_set(rules: &[String]) -> RuleSet {
    RuleSet::parse(&rules.concat()).unwrap()
}

fn held(outcome: Outcome) -> (Grounds, Demands) {
    match outcome {
        Outcome::Decided(Ruling::Hold(grounds, demands)) => (grounds, demands),
        other => panic!("not a hold: {other:?}"),
    }
}
