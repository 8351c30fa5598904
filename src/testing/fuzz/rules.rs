//! The rules file and its conditions.

use super::Fuzzer;
use crate::domain::Action;
use crate::domain::text::visible;
use crate::governance::rules::{LoadError, RuleSet, Then};
use crate::testing::action;

const FILE: &str = r#"[[rule]]
name = "pay"
when = 'tool == "pay"'
then = "hold"
reason = "Money."
approvals = 2
reviewers = ["ann", "bo"]
expires_in = "12h"

[[example]]
name = "a payment"
sender = "shopper"
tool = "pay"
args = { amount = 5000, to = ["a", 1.5] }
expect = "hold"
rule = "pay"
"#;
const INLINE_FILE: &str = r#"rule = [{ name = "a", when = "true", then = "seal" }]
example = [{ name = "b", parts = [{ text = "hi" }, { data = {} }], expect = "seal", error = false }]
"#;

fn actions() -> [Action; 3] {
    [
        r#"[{"text":" Déploy 😀 now "}]"#,
        r#"[{"data":{"tool":"pay","args":{"amount":-9223372036854775808,"rate":0.5,"to":["a",null,{"b":2}],"note":"é"}}}]"#,
        r#"[{"data":{"tool":["pay"],"args":1e300}},{"raw":"/w=="}]"#,
    ]
    .map(action)
}

/// A refusal points into the file, and can be shown in a terminal.
fn load(source: &str) -> Result<RuleSet, LoadError> {
    RuleSet::parse(source).inspect_err(|LoadError { line, cause }| {
        assert!((1..=source.split('\n').count()).contains(line), "line {line}");
        assert_eq!(visible(cause), *cause);
        assert_ne!(cause, "the parser failed on this file");
    })
}

#[test]
fn a_rules_file_loads_or_says_where_it_is_wrong() {
    let words = "[[rule]] [[example]] [rule] = \" ' ''' \"\"\" \\u0000 \\e # \n \r \r\n \u{feff} , . [ ] { } \
        name when then reason approvals reviewers expires_in text parts recipient error seal judge \
        VOID true 0 -1 9223372036854775807 nan inf 1979-05-27T07:32:00Z 07:32:00 é";
    let actions = actions();
    let samples = [FILE, INLINE_FILE].map(str::as_bytes);
    Fuzzer { samples: &samples, words, cases: 300 }.run_on_text(|source| {
        let rules = load(source)?;
        rules.check_examples();
        for action in &actions {
            assert_eq!(rules.explain(action).len(), rules.len());
            rules.evaluate(action);
        }
        let for_windows = format!("\u{feff}{}", source.replace("\r\n", "\n").replace('\n', "\r\n"));
        assert_eq!(load(&for_windows).unwrap().digest(), rules.digest());
        Ok::<_, LoadError>(())
    });
}

#[test]
fn a_condition_that_could_seal_would_void() {
    let samples = [
        r#"tool == "pay" && args.amount / -1 % 7 > 1000"#,
        r#"has(args.to) ? args.to.exists(x, x in ["a", null]) : size(text) * 2 <= 1.5"#,
        r#"text.trim().lowerAscii().matches(r"^d\w+") || sender.startsWith("b" + recipient)"#,
        r#"int(args["rate"]) - double("2") != {"a": 1}.a && type(parts[0]) == map"#,
        r#"!parts.filter(p, has(p.text)).all(p, string(p.text).contains("é"))"#,
    ];
    let words = r#"( ) [ ] { } . , : ? ! - + * / % == < >= && || in " ' """ r b \ \u \x \U0010ffff \377 // ` args
        text tool parts sender null true 0 -1 1u 0x7f 1e308 9223372036854775807 -9223372036854775808 size
        int double string type list has all exists_one map endsWith .to[2] .amount .note é 😀"#;
    let actions = actions();
    Fuzzer { samples: &samples.map(str::as_bytes), words, cases: 200 }.run_on_text(|condition| {
        let when = toml::Value::from(condition);
        let rule = |then| load(&format!("[[rule]]\nname = 'r'\nwhen = {when}\nthen = '{then}'"));
        let (seal, void) = (rule("seal")?, rule("void").unwrap());
        for action in &actions {
            // Neither a match nor an error may be lost on the stricter rule.
            if seal.evaluate(action).then() != Then::Judge {
                assert_eq!(void.evaluate(action).then(), Then::Void);
            }
        }
        Ok::<_, LoadError>(())
    });
}
