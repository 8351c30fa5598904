//! What the rules cost for one action: `cargo bench --bench rules`.

use std::hint::black_box;
use std::time::{Duration, Instant};

use aaa_gateway::domain::{Action, Name, json};
use aaa_gateway::governance::rules::RuleSet;
use anyhow::Result;
use serde_json::json;

/// Conditions on a call's arguments. `#` becomes the rule's number, so that no two are alike.
const TESTS: [&str; 5] = [
    r#"args.command.matches(r"(^|\s)(deploy|release)-#(\s|$)")"#,
    r#"has(args.timeoutSeconds) && args.timeoutSeconds > 60#"#,
    r#"args.workdir.startsWith("/srv/team-#/") && !(sender in ["ops-#", "admin"])"#,
    r#"args.env.exists(key, key.endsWith("_TOKEN_#"))"#,
    r#"text.contains("customer-#.csv")"#,
];
const SAMPLE_TIME: Duration = Duration::from_millis(100);
const SAMPLES: usize = 11;

fn main() -> Result<()> {
    let call = |command: &str| {
        let env = json!({ "CI": "1", "RUST_LOG": "info" });
        let args = json!({ "command": command, "workdir": "/home/bot/app", "timeoutSeconds": 120, "env": env });
        json!({ "data": { "tool": "exec", "args": args } })
    };
    let typical = action(vec![call("cargo test --workspace -- --nocapture")])?;
    let largest = action(vec![call(&"echo hello; ".repeat(335)); Action::MAX_PARTS])?;
    let long_list = action(vec![json!({ "data": { "tool": "sum", "args": vec![1; 100_000] } })])?;

    let tools = ["exec", "read", "write", "edit", "message", "browser", "web_fetch"];
    let by_tool = |n: usize| format!(r#"tool == "{}" && {}"#, tools[n % tools.len()], test(n));
    let starter = RuleSet::parse(include_str!("../rules/openclaw.toml"))?;
    let nested = hundred_rules(|_| "args.exists(a, args.exists(b, a > b))".into())?;

    report("the starter file, typical call", &starter, &typical);
    report("100 rules over 7 tools, typical call", &hundred_rules(by_tool)?, &typical);
    report("100 rules that all read the call", &hundred_rules(test)?, &typical);
    report("the same, 1,000 calls in 4 MiB", &hundred_rules(test)?, &largest);
    report("100 rules that spend the whole budget", &nested, &long_list);
    Ok(())
}

fn test(number: usize) -> String {
    TESTS[number % TESTS.len()].replace('#', &number.to_string())
}

fn hundred_rules(when: impl Fn(usize) -> String) -> Result<RuleSet> {
    let rule = |n| format!("[[rule]]\nname = 'rule {n}'\nwhen = '{}'\nthen = 'hold'\n", when(n));
    Ok(RuleSet::parse(&(0..100).map(rule).collect::<String>())?)
}

fn action(parts: Vec<serde_json::Value>) -> Result<Action> {
    Ok(Action::new(Name::default_agent(), json::parse(&serde_json::to_vec(&parts)?)?)?)
}

fn report(label: &str, rules: &RuleSet, action: &Action) {
    let sample = |_| {
        let (start, mut runs) = (Instant::now(), 0);
        while runs == 0 || start.elapsed() < SAMPLE_TIME {
            black_box(rules.evaluate(black_box(action)));
            runs += 1;
        }
        start.elapsed() / runs
    };
    let mut samples: [Duration; SAMPLES] = std::array::from_fn(sample);
    samples.sort();
    let (best, median) = (samples[0], samples[SAMPLES / 2]);
    println!("{label:<40} median {median:>9.1?}   best {best:>9.1?}");
}
