//! `aaa rules …`.

use super::*;

#[tokio::test]
async fn check_runs_the_examples_and_needs_no_gateway() {
    let setup = Setup::bare().await;
    let starter = setup.write("starter.toml", setup.run(&["rules", "starter"]).await.ok());
    let report = setup.run(&["rules", "check", &starter, "--json"]).await;
    assert!(report.code == 0 && !list(&report.json()["examples"]).is_empty());

    let wrong = format!("{RULES}\n[[example]]\nname = 'wishful'\ntool = 'wipe'\nexpect = 'seal'\n");
    let failed = setup.clone().rules(&wrong).run(&["rules", "check"]).await;
    assert_eq!(failed.code, 1);
    assert_mentions(&failed.stdout, "\"wishful\"");
    let broken =
        setup.rules(&RULES.replace("approvals", "aprovals")).run(&["rules", "check"]).await;
    assert_eq!(broken.code, 1);
    assert_mentions(&broken.stderr, "rules.toml:22: unknown field `aprovals`");
}

#[tokio::test]
async fn explain_shows_each_rule_of_a_file_or_of_the_gateway() {
    let (gateway, _judge) = governed().await;
    let arguments = ["rules", "explain", "--tool", "pay", "--args", r#"{"amount":5000}"#];
    let from_file = gateway.cli(&arguments).await.ok();
    assert_eq!(gateway.setup.clone().without("AAA_RULES").run(&arguments).await.ok(), from_file);
    insta::assert_snapshot!(from_file);
    assert_eq!(gateway.database().count("tasks").await, 0);
}

#[tokio::test]
async fn explain_takes_a_message_to_another_agent() {
    let rule = "[[rule]]\nname = 'to bob'\nwhen = 'recipient == \"bob\"'\nthen = 'void'";
    let setup = Setup::bare().await.rules(rule);
    for (recipient, outcome) in [("bob", "void"), ("eve", "judge")] {
        let ran = setup.run(&["rules", "explain", "hi", "--recipient", recipient, "--json"]).await;
        assert_eq!(ran.json()["outcome"], outcome);
    }
}

#[tokio::test]
async fn replay_leads_with_what_was_refused_and_would_be_sealed() {
    let (gateway, _judge) = governed().await;
    let agent = gateway.agent();
    for parts in [
        search(),
        search(),
        mail("enemy"),
        mail("friend"),
        pay(1),
        json!("SEAL ok"),
        json!("too old"),
    ] {
        agent.ask(parts).await;
    }
    let (by_judge, by_person) = (agent.ask("VOID that").await, agent.ask(mail("boss")).await);
    gateway.admin().reject(&by_person).await.ok();
    gateway.database().execute("UPDATE tasks SET created_at = now() - interval '8 days' WHERE request LIKE '%too old%'").await;

    let same = gateway.cli(&["rules", "replay", "rules.toml", "--json"]).await.json();
    assert_eq!(same, json!({"tasks": 8, "changed": 0, "dangerous": 0, "changes": []}));

    let rule =
        |name, when, then| format!("[[rule]]\nname = '{name}'\nwhen = '{when}'\nthen = '{then}'\n");
    let candidate = rule("a", r#"tool == "mail""#, "seal")
        + &rule("b", r#"text.startsWith("VOID")"#, "seal")
        + &rule("c", r#"tool == "search""#, "hold");
    gateway.setup.write("next.toml", candidate);
    let report = gateway
        .cli(&["rules", "replay", "next.toml", "--since", "30d", "--samples", "1", "--json"])
        .await
        .json();
    assert_eq!(
        (&report["tasks"], &report["changed"], &report["dangerous"]),
        (&json!(9), &json!(6), &json!(2))
    );
    assert_eq!(
        each(&report["changes"], "/was"),
        [
            "rejected_by_reviewer",
            "voided_by_judge",
            "voided_by_rule",
            "held_by_rule",
            "sealed_by_rule"
        ]
    );
    assert_eq!(
        each(&report["changes"], "/samples/0/id")[..2],
        [by_person["id"].clone(), by_judge["id"].clone()]
    );
    assert_eq!(
        (&report["changes"][4]["count"], list(&report["changes"][4]["samples"]).len()),
        (&json!(2), 1)
    );
    let for_people = gateway.cli(&["rules", "replay", "next.toml"]).await.ok();
    assert!(
        for_people.starts_with("DANGEROUS: 1 rejected by a reviewer would be sealed\n"),
        "{for_people}"
    );
}

#[tokio::test]
async fn replay_reads_past_the_first_page() {
    let (gateway, _judge) = governed().await;
    gateway.agent().ask(search()).await;
    gateway.database().copy_tasks(2499).await;
    gateway.setup.write("none.toml", "rule = []");
    let report = gateway.cli(&["rules", "replay", "none.toml", "--json"]).await.json();
    assert_eq!((&report["tasks"], &report["changed"]), (&json!(2500), &json!(2500)));
}

#[tokio::test]
async fn replay_reports_a_weakened_quorum() {
    let (gateway, _judge) = governed().await;
    gateway.agent().ask(pay(5000)).await;
    gateway.setup.write("next.toml", RULES.replace("approvals = 2", ""));
    assert_mentions(
        &gateway.cli(&["rules", "replay", "next.toml"]).await.ok(),
        "1 held by a rule would need other approvals",
    );
}
