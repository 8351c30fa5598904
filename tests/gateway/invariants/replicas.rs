//! Replicas hold no truth, and that includes the rules.

use super::*;

fn format_guarded_rules() -> String {
    format!("{SEAL_ALL}\n{}", format_rule("no wiping", r#"text == "wipe""#, "void", ""))
}

fn get_port(gateway: &Gateway) -> String {
    format!(":{} ", gateway.url.rsplit(':').next().unwrap())
}

#[tokio::test]
async fn a_truncated_file_is_not_activated_by_a_restart() {
    let mut gateway = Setup::new().await.rules(&format_guarded_rules()).start().await;
    gateway.kill().await;
    gateway.setup.write("rules.toml", SEAL_ALL);
    for _ in 0..2 {
        gateway = gateway.setup.start().await;
        assert_eq!(summarize(&gateway.agent().ask("wipe").await), "VOID rule");
        assert_mentions(text(&get_rules_status(&gateway).await["reloadError"]), "cut short");
    }
    for command in [&["rules", "status"][..], &["doctor"]] {
        let output = gateway.cli(command).await;
        assert_eq!(output.code, 1);
        assert_mentions(&output.stdout, "cut short");
    }
    replace_rules(&gateway, &format!("# On purpose.\n{SEAL_ALL}")).await;
    assert_eq!(summarize(&gateway.agent().ask("wipe").await), "SEAL rule");
}

#[tokio::test]
async fn replicas_with_different_files_enforce_one_rule_set_and_the_stale_one_is_named() {
    let mut stale = Setup::new().await.rules(&format!("# Old.\n{SEAL_ALL}")).start().await;
    let path = stale.setup.write("newer.toml", format_guarded_rules());
    let current = stale.setup.clone().env("AAA_RULES", path).start().await;
    until("agreement", async || stale.agent().verdict_on("wipe").await == "VOID").await;
    let status = current.cli(&["rules", "status"]).await;
    assert_eq!(status.code, 1);
    for output in [status.stdout, current.cli(&["doctor"]).await.stdout] {
        assert_mentions(&output, &get_port(&stale));
        assert!(!output.contains(&get_port(&current)), "{output}");
    }

    stale.crash_and_restart().await;
    assert_eq!(stale.agent().verdict_on("wipe").await, "VOID");
    stale.setup.write("rules.toml", format_guarded_rules());
    until("equal files", async || current.cli(&["rules", "status"]).await.code == 0).await;

    replace_rules(&stale, "rule = [] # None.").await;
    until("agreement", async || current.agent().verdict_on("wipe").await == "HOLD_888").await;
}

#[tokio::test]
async fn a_replica_without_a_file_follows_the_others_and_alone_has_no_rules() {
    let mut first = Setup::new().await.rules(&format_guarded_rules()).start().await;
    let mut second = first.setup.clone().without("AAA_RULES").start().await;
    assert_eq!(summarize(&second.agent().ask("wipe").await), "VOID rule");
    first.kill().await;
    second.crash_and_restart().await;
    assert_eq!(summarize(&second.agent().ask("deploy").await), "HOLD_888 no_judge");
    let third = first.setup.start().await;
    assert_eq!(summarize(&third.agent().ask("deploy").await), "SEAL rule");
}
