//! What a rule's patterns mean, and the memory that they take.

use super::*;

fn build_rules(conditions: impl Iterator<Item = String>) -> String {
    let build_rule =
        |(index, when)| format!("[[rule]]\nname = '{index}'\nwhen = {when}\nthen = 'void'\n");
    conditions.enumerate().map(build_rule).collect()
}

#[tokio::test]
async fn an_escape_that_changes_a_pattern_is_rejected_with_its_fix() {
    let setup = Setup::bare().await;
    for (when, layer, fix) in [
        (r#"'text.matches("\bdrop\b")'"#, "CEL", r#"r"\b", or write \\b"#),
        (r#"'text == "é" || matches(text, """é"\b""")'"#, "CEL", r#"r"\b""#),
        (r#"'text.matches("why\?")'"#, "CEL", r#"r"\?""#),
        (r#"'text.matches("a\x2eb")'"#, "CEL", r#"r"\.""#),
        (r#"'text.matches("a\052")'"#, "CEL", r#"r"\*""#),
        (r#"'text.matches("a\u007cb")'"#, "CEL", r#"r"\|""#),
        (r#"'text.matches("(?ix)a\nb")'"#, "CEL", r#"r"\n""#),
        (r#"'text.matches("(?x)a\040b")'"#, "CEL", r#"r"\x{20}""#),
        (r#"'text.startsWith("C:\bin")'"#, "CEL", r#"r"\b""#),
        (r#"'text.matches("\d")'"#, "bad CEL", r#"raw string: r"\d""#),
        (r#""text.matches('\\bdrop')""#, "CEL", r#"r"\b""#),
        (r#""text.matches(r'\bdrop')""#, "TOML", r#"r"\b""#),
        (r#""text == \"\u00e9\" || text.matches(r'a\u002eb')""#, "TOML", r#"r"\.""#),
        (r#""text.matches(r'''a\rb''')""#, "TOML", r#"r"\r""#),
        ("\"\"\"\ntrue && \\\n\n  text.matches(r'a\\U0000002b')\"\"\"", "TOML", r#"r"\+""#),
    ] {
        let rules = build_rules([when.to_owned()].into_iter());
        let output = setup.clone().rules(&rules).run(&["rules", "check"]).await;
        assert_eq!(output.code, 1, "{when}");
        assert_mentions(&output.stderr, &format!("rules.toml:3: {layer}"));
        assert_mentions(&output.stderr, fix);
    }
}

#[tokio::test]
async fn escapes_that_keep_their_meaning_load_and_match() {
    let cases = [
        (r#"'text.matches(r"\bdrop\b")'"#, "é drop it"),
        (r#"'text.matches("\\berase\\b")'"#, "erase it"),
        (r#""text.matches(r'\\bwipe\\b')""#, "wipe it"),
        (r#""true \u0026\u0026 text.matches(\"a\tb\\\\?\")""#, "a\tb?"),
        (r#"'text.matches("\x27\u00e9\"\n")'"#, "'é\"\n"),
        (r#"'text.contains("x\u0008\x2e")'"#, "x\u{8}."),
    ];
    let rules = build_rules(cases.iter().map(|(when, _)| (*when).to_owned()));
    let gateway = Setup::new().await.rules(&rules).start().await;
    for (when, message) in cases {
        let task = gateway.agent().ask(json!([{"text": message}])).await;
        assert_eq!(outcome(&task), "VOID rule", "{when}");
    }
    let task = gateway.agent().ask(json!([{"text": "édrop erased wiped"}])).await;
    assert_eq!(task["metadata"]["verdict"], "HOLD_888");
}

#[tokio::test]
async fn the_total_size_of_compiled_patterns_is_limited() {
    let rules = build_rules((0..100).map(|index| format!(r#"'text.matches(r"{index}\w{{20}}")'"#)));
    let output = Setup::bare().await.rules(&rules).run(&["rules", "check"]).await;
    assert_eq!(output.code, 1);
    assert_mentions(&output.stderr, "compile to more than 32 MiB, the limit for one file");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn match_caches_do_not_grow_with_the_number_of_patterns() {
    // Almost every position of the text is a new DFA state for these small patterns.
    let rules = build_rules((0..300).map(|index| {
        format!(
            r#"'text.matches("1[01]{{12}}[x-z]{index}|[~-ÿ]|[ace-gikmoqsuw]{{2}}[ACEGIKMOQSUW]")'"#
        )
    }));
    let gateway = Setup::new().await.rules(&rules).start().await;
    let get_peak_mib = || {
        let status = std::fs::read_to_string(format!("/proc/{}/status", gateway.pid())).unwrap();
        let peak = status.split_once("VmHWM:").unwrap().1.split_whitespace().next();
        peak.unwrap().parse::<usize>().unwrap() / 1024
    };
    let initial_mib = get_peak_mib();
    let message: String = (0..150_u32).map(|n| format!("{:013b}", n * 2_731 % 8192)).collect();
    let task = gateway.agent().ask(json!([{"text": message + "1000000000000x299"}])).await;
    assert_eq!(outcome(&task), "VOID rule");
    let growth_mib = get_peak_mib() - initial_mib;
    assert!(growth_mib < 64, "the gateway grew by {growth_mib} MiB");
}
