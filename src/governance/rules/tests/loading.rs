use std::{fs, thread};

use jiff::SignedDuration;

use super::{RuleSet, held, rule, rule_set};
use crate::governance::rules::Then;
use crate::testing::action;

#[track_caller]
fn assert_refused(source: &str, line: usize, cause: &str) {
    let error = RuleSet::parse(source).unwrap_err();
    assert!(error.line == line && error.cause.contains(cause), "wanted {line}: {cause}; {error}");
}

#[test]
fn a_bad_condition_is_refused_at_its_line() {
    for (when, cause) in [
        ("", "bad CEL"),
        (r#"tool = "a""#, "bad CEL at 1:6"),
        ("args.?a", "bad CEL"),
        (r#"tol == "a""#, r#"unknown variable "tol""#),
        ("parts.exists(p, true) && p.a", r#"unknown variable "p""#),
        (r#"text.includes("a")"#, r#"unknown function "includes""#),
        ("text.contains()", r#"unknown function "contains" with 0"#),
        (r#"text.matches("(")"#, "unclosed group"),
        (r#"text.matches(r"\w{9999}")"#, "bad regular expression"),
        ("text.matches(args.pattern)", "must be a string literal"),
        (r#"contains("a", text)"#, "write x.contains("),
        ("args.a.has()", "write has(x)"),
        ("text.exists(c, true)", "expected list or map, found string"),
        ("has(args)", "has takes a field"),
        ("args.a == 1u", "not supported"),
        (r#"args == {"a": tool}"#, "literal values"),
        (r#"args == {"a": 1, "a": 2}"#, "duplicate key"),
        ("tool", "expected bool, found string"),
        ("size(args)", "expected bool"),
        ("args.a + 1", "expected bool"),
        ("args.a ? true : 1", "expected bool, found int"),
        (r#"tool == "a" || "b""#, "expected bool, found string"),
        ("parts.all(p, 1)", "expected bool, found int"),
        ("tool.name", "expected map, found string"),
        ("tool in [1]", "cannot compare string with int"),
        (r#"parts.contains("a")"#, "expected string, found list"),
        (r#"sender in ["a", "Bot"]"#, r#"write "bot""#),
        ("recipient == null", "never null"),
    ] {
        assert_refused(&(rule("a", "true", "seal", "") + &rule("b", when, "hold", "")), 8, cause);
    }
}

#[test]
fn a_bad_demand_or_key_is_refused_at_its_line() {
    let long_reason = format!("reason = '{}'", "a".repeat(1001));
    for (then, more, cause) in [
        ("hold", "aprovals = 2", "unknown field `aprovals`"),
        ("hold", "approvals = 0", "at least 1"),
        ("hold", "approvals = -1", "at least 1"),
        ("hold", "approvals = '2'", "invalid type"),
        ("hold", "approvals = 2\nreviewers = ['Ann', 'ann']", "from 1 distinct"),
        ("hold", "reviewers = []", "reviewers is empty"),
        ("hold", "reviewers = ['a b']", "is not a name"),
        ("hold", "expires_in = '30'", "not a duration"),
        ("hold", "expires_in = '0m'", "not a duration"),
        ("hold", "expires_in = '-1h'", "not a duration"),
        ("hold", "expires_in = '1 month'", "not a duration"),
        ("hold", &long_reason, "at most 1000 characters"),
        ("hold", "then = 'seal'", "duplicate key"),
        ("seal", "approvals = 2", "approvals is only for a hold"),
        ("void", "reviewers = ['ann']", "reviewers is only for a hold"),
        ("judge", "expires_in = '1h'", "expires_in is only for a hold"),
    ] {
        assert_refused(&rule("a", "true", then, more), 5, cause);
    }
    assert_refused(&rule("a", "true", "allow", ""), 4, "not seal, judge, hold or void");
    assert_refused("\n[[rule]]\nname = 'a'\nwhen = 'true'", 2, "missing field `then`");
    assert_refused("\n[[rules]]", 2, "unknown field `rules`");
}

#[test]
fn a_bad_name_is_refused_at_its_line() {
    for (name, cause) in [
        ("", "1 to 100"),
        (" ", "1 to 100"),
        (&"n".repeat(101), "1 to 100"),
        (r"a\nb", "control or invisible"),
        (r"a\u202e", "control or invisible"),
        ("first", "used twice"),
    ] {
        let source = rule("first", "true", "seal", "") + &rule(name, "true", "hold", "");
        assert_refused(&source, 7, cause);
    }
}

#[test]
fn having_no_rules_must_be_said() {
    for source in ["", "\u{feff}", "# soon\n", "[[example]]\nname='a'\ntext='a'\nexpect='judge'"] {
        assert_refused(source, 1, "there are no rules");
    }
    assert!(RuleSet::parse("rule = []").unwrap().is_empty());
}

#[test]
fn sizes_are_limited() {
    assert_refused(&format!("rule = []\n#{}", "a".repeat(1024 * 1024)), 1, "at most 1048576 bytes");
    let many: String = (0..1001).map(|n| rule(&n.to_string(), "true", "hold", "")).collect();
    assert_refused(&many, 5001, "at most 1000 rules");
    let long = format!("text == \"{}\"", "a".repeat(16 * 1024));
    assert_refused(&rule("a", &long, "hold", ""), 3, "at most 16384 bytes");
}

#[test]
fn deep_nesting_fits_a_small_stack_or_is_refused() {
    let nest = |open: &str, core: &str, close: &str, depth| {
        rule("a", &format!("{}{core}{}", open.repeat(depth), close.repeat(depth)), "void", "")
    };
    let check = move || {
        for (open, core, close) in [
            ("(", "true", ")"),
            ("[", "true", "][0]"),
            ("!(", "true", ")"),
            ("", "args", ".a"),
            ("", "0 < 1", "+1"),
            ("true?true:", "true", ""),
        ] {
            assert_refused(&nest(open, core, close, 1000), 3, "at most 32 levels");
        }
        let deepest = RuleSet::parse(&nest("parts.all(p, ", "p == p", ")", 30)).unwrap();
        let data = format!(r#"[{{"data":{}{}}}]"#, "[".repeat(62), "]".repeat(62));
        assert_eq!(deepest.explain(&action(&data))[0].finding.to_string(), "matched");
    };
    thread::Builder::new().stack_size(1024 * 1024).spawn(check).unwrap().join().unwrap();
}

#[test]
fn what_editors_add_changes_nothing() {
    let clean = "[[rule]]\nname = 'a'\nwhen = '''\n  true\n  && true'''\nthen = 'void'\n";
    let saved = RuleSet::parse(&format!("\u{feff}{}", clean.replace('\n', "\r\n"))).unwrap();
    assert_eq!(saved.source(), clean);
    assert_eq!(saved.digest(), RuleSet::parse(clean).unwrap().digest());

    let typed = RuleSet::parse(&format!("\n\n{}\n\n", clean.replace("void", "Void"))).unwrap();
    assert_eq!(typed.evaluate(&action(r#"[{"text":"a"}]"#)).then(), Then::Void);
    assert_ne!(typed.digest(), saved.digest());
    assert_refused("\u{feff}\r\n\r\nrules = 1\r\n", 3, "unknown field");
}

#[test]
fn lengths_of_time_are_read() {
    for (text, minutes) in [("30m", 30), ("12h", 720), ("7d", 10_080), ("1h 30m", 90)] {
        let rules = rule_set(&[rule("a", "true", "hold", &format!("expires_in = '{text}'"))]);
        let (_, demands) = held(rules.evaluate(&action(r#"[{"text":"a"}]"#)));
        assert_eq!(demands.expires_in, Some(SignedDuration::from_mins(minutes)));
    }
}

#[test]
fn an_error_names_the_file_and_the_line() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("rules.toml");
    let assert_says = |rest: &str| {
        let error = RuleSet::load(&path).unwrap_err().to_string();
        assert!(error.starts_with(&format!("{}{rest}", path.display())), "{error}");
    };
    assert_says(": No such file");
    fs::write(&path, rule("a", "tol", "hold", "")).unwrap();
    assert_says(":3: unknown variable");
    fs::write(&path, b"rule = []\n# caf\xe9").unwrap();
    assert_says(":2: this is not UTF-8");
    fs::write(&path, "é".repeat(1024 * 1024)).unwrap();
    assert_says(":1: a rules file is at most");
    fs::write(&path, rule("a", "true", "hold", "")).unwrap();
    assert_eq!(RuleSet::load(&path).unwrap().len(), 1);
}
