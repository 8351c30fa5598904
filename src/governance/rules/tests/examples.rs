use super::{RuleSet, rule};

/// The example starts on line 6.
fn with_example(fields: &str) -> String {
    let when =
        r#"tool == "pay" && args.day == "2030-01-02" || sender == "eve" && recipient == "ann""#;
    format!("{}[[example]]\nname = 'case'\n{fields}", rule("pay", when, "hold", ""))
}

#[test]
fn an_example_says_how_it_failed() {
    for (fields, failure) in [
        ("text = 'hi'\nexpect = 'judge'", None),
        ("text = 'hi'\nsender = 'eve'\nrecipient = 'ann'\nexpect = 'hold'", None),
        ("tool = 'pay'\nargs = { day = 2030-01-02 }\nexpect = 'HOLD'\nrule = 'pay'", None),
        ("parts = [{ data = { tool = 'pay' } }]\nexpect = 'hold'\nerror = true", None),
        ("text = 'hi'\nexpect = 'seal'", Some("expected seal, got judge from no rule")),
        (
            "text = 'hi'\nexpect = 'judge'\nrule = 'pay'",
            Some(r#"expected "pay" to decide, but no rule did"#),
        ),
        ("tool = 'pay'\nexpect = 'hold'", Some(r#"Rule "pay" failed: no such key: day"#)),
        ("text = 'hi'\nexpect = 'judge'\nerror = true", Some("expected a rule error, got none")),
    ] {
        let reports = RuleSet::parse(&with_example(fields)).unwrap().check_examples();
        assert_eq!((reports[0].line, reports[0].failure.as_deref()), (6, failure), "{fields}");
    }
}

#[test]
fn a_bad_example_is_refused_at_load() {
    for (fields, line, cause) in [
        ("", 6, "one of"),
        ("text = 'a'\ntool = 'a'", 6, "one of"),
        ("text = 'a'\nargs = {}", 6, "one of"),
        ("parts = []", 6, "at least one part"),
        ("parts = [{}]", 6, "exactly one of text"),
        ("tool = 'a'\nargs = { n = nan }", 6, "JSON has no NaN"),
        ("text = 'a'\nrule = 'other'", 6, r#"no rule is named "other""#),
        ("txt = 'a'", 8, "unknown field `txt`"),
    ] {
        let error =
            RuleSet::parse(&with_example(&format!("{fields}\nexpect = 'hold'"))).unwrap_err();
        assert!(error.line == line && error.cause.contains(cause), "{fields}: {error}");
    }
}

#[track_caller]
fn assert_examples_pass(source: &str) {
    let reports = RuleSet::parse(source).unwrap().check_examples();
    assert!(!reports.is_empty());
    assert_eq!(reports.into_iter().find(|report| !report.passed()), None);
}

#[test]
fn the_starter_file_passes_its_examples() {
    assert_examples_pass(include_str!("../../../../rules/openclaw.toml"));
}

#[test]
fn the_manual_passes_its_examples() {
    let blocks = include_str!("../../../../docs/rules.md").split("```toml").skip(1);
    assert_examples_pass(&blocks.map(|rest| rest.split_once("```").unwrap().0).collect::<String>());
}
