use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use super::{Outcome, held, rule, rule_set};
use crate::domain::{Action, Basis, Quorum};
use crate::governance::rules::{Finding, Then};
use crate::testing::{action, name, seeded};

const CONDITIONS: &[&str] = &[
    "true",
    "false",
    r#"tool == "pay""#,
    r#"tool != "pay""#,
    r#"tool == "pay" && args.amount > 1000"#,
    "args.amount < 10",
    r#"text.contains("hi")"#,
    "size(parts) > 1",
];
const EFFECTS: &[(&str, &str)] = &[
    ("seal", ""),
    ("seal", "reason = 'fine'"),
    ("judge", ""),
    ("hold", ""),
    ("hold", "approvals = 2\nexpires_in = '1h'"),
    ("hold", "reviewers = ['ann']\nexpires_in = '2h'"),
    ("hold", "approvals = 2\nreviewers = ['bob', 'cy']"),
    ("void", ""),
];
const PARTS: &[&str] = &[
    r#"{"text":"hi"}"#,
    r#"{"data":{"tool":"pay","args":{"amount":5}}}"#,
    r#"{"data":{"tool":"pay","args":{"amount":5000.5}}}"#,
    r#"{"data":{"tool":"read","args":{}}}"#,
    r#"{"data":{"tool":1}}"#,
];

/// Uniquely named rules, in any order of their names.
fn rules() -> impl Strategy<Value = Vec<String>> {
    let named = |rules: Vec<(&str, (&str, &str))>| {
        let write = |(n, (when, (then, more)))| rule(&format!("r{n}"), when, then, more);
        rules.into_iter().enumerate().map(write).collect::<Vec<_>>()
    };
    prop::collection::vec((select(CONDITIONS), select(EFFECTS)), 2..6)
        .prop_map(named)
        .prop_shuffle()
}

fn actions() -> impl Strategy<Value = Action> {
    subsequence(PARTS, 1..3)
        .prop_shuffle()
        .prop_map(|parts| action(&format!("[{}]", parts.join(","))))
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_order_of_rules_never_matters(
        (rules, shuffled) in rules().prop_flat_map(|rules| (Just(rules.clone()), Just(rules).prop_shuffle())),
        action in actions(),
    ) {
        prop_assert_eq!(rule_set(&rules).evaluate(&action), rule_set(&shuffled).evaluate(&action));
    }

    #[test]
    fn another_rule_never_loosens_a_verdict_or_a_hold(rules in rules(), action in actions()) {
        let before = rule_set(&rules[1..]).evaluate(&action);
        let after = rule_set(&rules).evaluate(&action);
        prop_assert!(before == Outcome::NoMatch || after.then() >= before.then());
        if (before.then(), after.then()) == (Then::Hold, Then::Hold) {
            let ((_, before), (_, after)) = (held(before), held(after));
            prop_assert!(before.expires_in.is_none_or(|old| after.expires_in.is_some_and(|new| new <= old)));
            let everyone = ["ann", "bob", "cy", "di"].map(name);
            for subset in 0..16 {
                let approvers: Vec<_> =
                    (0..4).filter(|n| subset >> n & 1 == 1).map(|n| everyone[n].clone()).collect();
                let clears = |quorums| Quorum::all_met(quorums, &approvers);
                prop_assert!(!clears(&after.quorums) || clears(&before.quorums));
            }
            for reviewer in &everyone {
                let may_reject =
                    |quorums: &[Quorum]| quorums.is_empty() || quorums.iter().any(|q| q.admits(reviewer));
                prop_assert!(!may_reject(&before.quorums) || may_reject(&after.quorums));
            }
        }
    }

    #[test]
    fn an_error_always_voids_or_shows_in_the_hold(rules in rules(), action in actions()) {
        let rules = rule_set(&rules);
        let failed = rules.explain(&action).iter().any(|report| matches!(report.finding, Finding::Error(_)));
        let outcome = rules.evaluate(&action);
        prop_assert!(!failed || outcome.then() >= Then::Hold);
        if outcome.then() == Then::Hold {
            let shown = matches!(held(outcome).0.basis, Basis::RuleError { .. });
            prop_assert_eq!(shown, failed);
        }
    }
}
