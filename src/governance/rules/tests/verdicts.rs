use jiff::SignedDuration;
use serde_json::json;

use super::{Outcome, RuleSet, held, rule, rule_set};
use crate::domain::{Action, Basis, Grounds, Quorum, Ruling};
use crate::governance::rules::{Finding, Then};
use crate::testing::{action, name};

const TEXT: &str = r#"[{"text":"ping"}]"#;
const READ: &str = r#"[{"data":{"tool":"read","args":{}}}]"#;
const LARGE_PAYMENT: &str = r#"tool == "pay" && args.amount > 1000"#;

fn finding(when: &str, then: &str, parts: &str) -> Finding {
    rule_set(&[rule("a", when, then, "")]).explain(&action(parts)).remove(0).finding
}

#[test]
fn the_strictest_matching_rule_wins() {
    let rules =
        ["seal", "judge", "hold", "void"].map(|then| rule(then, "true", then, "reason = 'why'"));
    let outcome = |count| rule_set(&rules[..count]).evaluate(&action(TEXT));
    let grounds = |rule: &str| Grounds {
        rule: Some(rule.into()),
        ..Grounds::new(Basis::Rule { rule: rule.into() }, Some("why".into()))
    };
    assert_eq!(outcome(1), Outcome::Decided(Ruling::Seal(grounds("seal"))));
    let demands = |names: &[&str]| crate::domain::Demands {
        rules: names.iter().map(ToString::to_string).collect(),
        reasons: names.iter().map(|name| (name.to_string(), "why".into())).collect(),
        ..Default::default()
    };
    assert_eq!(outcome(2), Outcome::Judge { rule: "judge".into(), demands: demands(&["judge"]) });
    assert_eq!(
        outcome(3),
        Outcome::Decided(Ruling::Hold(grounds("hold"), demands(&["hold", "judge"])))
    );
    assert_eq!(outcome(4), Outcome::Decided(Ruling::Void(grounds("void"))));
    assert_eq!(RuleSet::parse("rule = []").unwrap().evaluate(&action(TEXT)), Outcome::NoMatch);
}

#[test]
fn the_variables_describe_the_action() {
    let when = r#"sender == "bot" && recipient == "" && tool == "" && args == {} && parts == [{"text": "ping"}]"#;
    assert_eq!(finding(when, "hold", TEXT), Finding::Matched);
    let rules = rule_set(&[rule("a", r#"recipient == "ann""#, "void", "")]);
    assert_eq!(
        rules.evaluate(&Action { recipient: Some(name("ann")), ..action(TEXT) }).then(),
        Then::Void
    );
}

#[test]
fn a_call_is_seen_wherever_it_stands() {
    let pay = r#"{"tool":"pay","args":{"amount":1001}}"#;
    for parts in [
        format!(r#"[{{"text":"hi"}},{{"data":{pay}}}]"#),
        format!(r#"[{{"data":{{"tool":"pay","args":{{"amount":1}}}}}},{{"data":{pay}}}]"#),
        format!(r#"[{{"data":{pay},"filename":"a"}},{{"data":{{"tool":"read"}}}}]"#),
        r#"[{"data":{"t\u006fol":"p\u0061y","args":{"amount":1e4},"note":1}}]"#.into(),
    ] {
        for then in ["judge", "hold", "void"] {
            assert_eq!(finding(LARGE_PAYMENT, then, &parts), Finding::Matched, "{parts}");
        }
    }
    for parts in [TEXT, READ, r#"[{"data":[1]},{"data":{"amount":5000}}]"#] {
        assert_eq!(finding(LARGE_PAYMENT, "void", parts), Finding::NotMatched, "{parts}");
    }
}

#[test]
fn a_malformed_call_is_an_error_and_not_a_miss() {
    for (data, cause) in [
        (r#"{"tool":"pay"}"#, "no such key: amount"),
        (r#"{"tool":"pay","args":"amount=5000"}"#, "expected map, found string"),
        (r#"{"tool":"pay","args":{"amount":"5000"}}"#, "cannot compare string with int"),
        (r#"{"tool":["pay"],"args":{"amount":5000}}"#, "tool is not a string"),
    ] {
        let parts =
            format!(r#"[{{"data":{{"tool":"pay","args":{{"amount":5000}}}}}},{{"data":{data}}}]"#);
        assert_eq!(finding(LARGE_PAYMENT, "hold", &parts), Finding::Error(cause.into()));
    }
}

#[test]
fn nothing_rides_along_with_a_sealed_call() {
    for when in [r#"tool != "exec""#, "size(args) == 0", r#"sender == "bot" || tool == "read""#] {
        assert_eq!(finding(when, "seal", READ), Finding::Matched);
        for parts in [
            TEXT,
            r#"[{"data":{"tool":"read","args":{}}},{"text":"and more"}]"#,
            r#"[{"data":{"tool":"read","args":{},"and":"more"}}]"#,
        ] {
            let rules = rule_set(&[rule("a", when, "seal", "")]);
            assert_eq!(rules.evaluate(&action(parts)), Outcome::NoMatch, "{when} on {parts}");
        }
    }
}

#[test]
fn nothing_rides_along_with_sealed_text() {
    for parts in [TEXT, r#"[{"text":"ping","mediaType":"text/plain"}]"#] {
        assert_eq!(finding(r#"text == "ping""#, "seal", parts), Finding::Matched);
    }
    for parts in [
        r#"[{"text":"ping"},{"data":{"tool":"exec","args":{}}}]"#,
        r#"[{"text":"ping"},{"raw":"AA=="}]"#,
        r#"[{"text":"ping","metadata":{"and":"more"}}]"#,
    ] {
        let finding = finding(r#"text.startsWith("ping")"#, "seal", parts);
        assert_eq!(finding, Finding::NotApplicable("the message is not plain text alone"));
    }
}

#[test]
fn a_word_cannot_hide_from_text_in_another_kind_of_part() {
    for parts in [
        r#"[{"text":"a"},{"text":"payroll"}]"#,
        r#"[{"data":{"a":["p\u0061yroll"]}}]"#,
        r#"[{"raw":"AA==","filename":"payroll.csv"}]"#,
        r#"[{"url":"https://example.com/payroll"}]"#,
        r#"[{"text":"a","metadata":{"payroll":1}}]"#,
    ] {
        assert_eq!(finding(r#"text.contains("payroll")"#, "void", parts), Finding::Matched);
    }
}

#[test]
fn a_rule_that_errors_voids_or_holds_in_its_own_name() {
    for (then, effect) in
        [("seal", Then::Hold), ("judge", Then::Hold), ("hold", Then::Hold), ("void", Then::Void)]
    {
        let rules = rule_set(&[rule("a", "true", "hold", ""), rule("z", "args.x", then, "")]);
        let outcome = rules.evaluate(&action(READ));
        assert_eq!((outcome.then(), outcome.rule()), (effect, Some("z")));
        let Outcome::Decided(ruling) = outcome else { panic!("undecided") };
        assert_eq!(ruling.grounds().basis, Basis::RuleError { rule: "z".into() });
        assert_eq!(ruling.grounds().reason.as_deref(), Some(r#"Rule "z" failed: no such key: x"#));
    }
}

#[test]
fn a_void_names_a_rule_that_matched_before_one_that_failed() {
    let rules = rule_set(&[rule("a", "args.x", "void", ""), rule("z", "true", "void", "")]);
    assert_eq!(rules.evaluate(&action(READ)).rule(), Some("z"));
}

#[test]
fn the_demands_of_every_holding_rule_apply() {
    let quorum = |rule: &str, approvals, reviewers: Option<&str>| Quorum {
        rule: rule.into(),
        approvals,
        reviewers: reviewers.map(|reviewer| [name(reviewer)].into()),
    };
    let mut rules = vec![
        rule("plain", "true", "hold", "expires_in = '1h'"),
        rule("failed", "args.x", "hold", "approvals = 2\nexpires_in = '5m'"),
        rule("missed", "false", "hold", "approvals = 9\nexpires_in = '1m'"),
    ];
    let (_, demands) = held(rule_set(&rules).evaluate(&action(READ)));
    assert_eq!(demands.quorums, [quorum("failed", 2, None)]);
    assert_eq!(demands.expires_in, Some(SignedDuration::from_mins(5)));

    rules.push(rule("named", "true", "hold", "reviewers = ['Ann']"));
    let (_, demands) = held(rule_set(&rules).evaluate(&action(READ)));
    let named = quorum("named", 1, Some("ann"));
    assert_eq!(demands.quorums, [quorum("failed", 2, None), named, quorum("plain", 1, None)]);
}

#[test]
fn a_costly_rule_spends_only_its_own_share_of_the_budget() {
    let call = json!({ "data": { "tool": "a", "args": {} } });
    let mut parts = vec![call; Action::MAX_PARTS - 1];
    parts.push(json!({ "text": "a".repeat(1024 * 1024) }));
    let rules = rule_set(&[
        rule("costly", r#"tool == "a" && text.endsWith(text) || true"#, "judge", ""),
        rule("cheap", r#"tool == "b" || text == "b""#, "void", ""),
    ]);
    let (grounds, _) = held(rules.evaluate(&action(&json!(parts).to_string())));
    assert_eq!(grounds.reason.unwrap(), r#"Rule "costly" failed: the evaluation budget is spent"#);
}

#[test]
fn an_explanation_covers_every_rule_in_the_order_of_the_file() {
    let rules = rule_set(&[
        rule("c", "true", "judge", ""),
        rule("b", "false", "void", ""),
        rule("a", "args.x", "hold", ""),
    ]);
    let expected = json!([
        { "name": "c", "line": 1, "then": "judge", "result": "matched" },
        { "name": "b", "line": 6, "then": "void", "result": "not_matched" },
        { "name": "a", "line": 11, "then": "hold", "result": "error", "detail": "no such key: x" },
    ]);
    assert_eq!(json!(rules.explain(&action(READ))), expected);
}

#[test]
fn threads_can_share_a_rule_set() {
    let rules = std::sync::Arc::new(rule_set(&[rule("a", "true", "void", "")]));
    let outcome = std::thread::spawn(move || rules.evaluate(&action(TEXT))).join().unwrap();
    assert_eq!(outcome.then(), Then::Void);
}
