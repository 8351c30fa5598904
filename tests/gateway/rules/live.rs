//! Rules on a running gateway: verdicts, quorums, reloading, and asking the judge again.

use super::*;

#[tokio::test]
async fn rules_decide_without_the_judge_and_every_verdict_cites_them() {
    let (gateway, judge) = governed().await;
    let digest = gateway.admin().get("/operator/rules").await.ok()["digest"].take();
    for (parts, expected, rule, judge_calls) in [
        (search(), "SEAL rule", json!("searches"), 0),
        (mail("enemy"), "VOID rule", json!("no wiping"), 0),
        (mail("friend"), "HOLD_888 rule", json!("mail"), 0),
        (pay("lots"), "HOLD_888 rule_error", json!("large payments"), 0),
        (json!([search()[0], mail("enemy")[0]]), "VOID rule", json!("no wiping"), 0),
        (pay(5), "HOLD_888 judge", json!("payments"), 1),
        (json!([{"text": "VOID"}, search()[0]]), "VOID judge", json!(null), 2),
    ] {
        let task = gateway.agent().ask(parts).await;
        assert_eq!(
            (outcome(&task).as_str(), &task["metadata"]["rule"], judge.calls()),
            (expected, &rule, judge_calls)
        );
        assert_eq!(task["metadata"]["rulesDigest"], digest);
        assert_eq!(gateway.database().events().await.last().unwrap()["rulesDigest"], digest);
    }
}

#[tokio::test]
async fn a_large_message_does_not_exhaust_the_rules() {
    let rule = |index| {
        format!(
            "[[rule]]\nname = 'r{index}'\nwhen = 'text.matches(\"secret{index}\")'\nthen = 'void'\n"
        )
    };
    let gateway = Setup::new().await.rules(&(0..30).map(rule).collect::<String>()).start().await;
    assert_eq!(outcome(&gateway.agent().ask("x".repeat(4_000_000)).await), "HOLD_888 no_judge");
}

#[tokio::test]
async fn a_quorum_takes_distinct_allowed_reviewers_and_any_one_rejects() {
    let (gateway, _judge) = governed().await;
    let (ann, bob, agent) =
        (gateway.new_reviewer("ann").await, gateway.new_reviewer("bob").await, gateway.agent());
    let (approved, rejected) = (agent.ask(pay(5000)).await, agent.ask(pay(6000)).await);
    gateway.admin().approve(&approved).await.refused(403, "other reviewers");
    gateway.admin().reject(&approved).await.refused(403, "other reviewers");
    for task in [&approved, &rejected] {
        assert_eq!(ann.approve(task).await.ok()["state"], "held");
        ann.approve(task).await.refused(409, "ann has already approved");
        assert_eq!(agent.reread(task).await, *task);
    }
    assert_mentions(
        &gateway.cli(&["holds", "show", text(&approved["id"])]).await.ok(),
        "1 of 2 from ann, bob, cy",
    );
    assert_eq!(bob.approve(&approved).await.ok()["basis"]["reviewers"], json!(["ann", "bob"]));
    assert_eq!(bob.reject(&rejected).await.ok()["verdict"], "VOID");
    assert_eq!(
        gateway.database().history(&approved).await,
        ["ruled HOLD_888", "approved HOLD_888", "approved SEAL"]
    );
    assert_eq!(agent.reread(&approved).await["metadata"]["rule"], "large payments");
}

#[tokio::test]
async fn a_rule_sets_how_long_its_holds_last() {
    let gateway = Setup::new()
        .await
        .rules("[[rule]]\nname = 'brief'\nwhen = 'true'\nthen = 'hold'\nexpires_in = '100ms'")
        .start()
        .await;
    let task = gateway.agent().ask("deploy").await;
    assert_eq!(outcome(&gateway.agent().wait_for_verdict(&task, "VOID").await), "VOID expired");
}

fn example(tool: &str, expect: &str) -> String {
    format!("[[example]]\nname = 'case'\ntool = '{tool}'\nexpect = '{expect}'\n")
}

#[tokio::test]
async fn only_an_example_that_comes_out_looser_than_it_expects_stops_the_start() {
    let setup = Setup::new().await.rules(&format!("{RULES}{}", example("search", "hold")));
    let refused = setup.run(&["serve"]).await;
    assert_eq!(refused.code, 1);
    assert_mentions(&refused.stderr, "\"case\" expects hold, and the rules say seal");
    let stricter = setup.rules(&format!("{RULES}{}", example("wipe", "seal"))).start().await;
    assert_eq!(stricter.agent().verdict_on(tool_call("wipe", json!({}))).await, "VOID");
}

#[tokio::test]
async fn a_broken_edit_leaves_the_old_rules_in_force_and_says_so() {
    let (gateway, _judge) = governed().await;
    let status = async || gateway.admin().get("/operator/rules").await.ok();
    let before = status().await;
    for (broken, cause) in [
        (RULES.replace("tool == \"wipe\"", "tol == \"wipe\""), "rules.toml:9: "),
        (String::new(), "rules.toml:1: "),
        (
            RULES[..RULES.find("[[rule]]\nname = \"no wiping").unwrap()].to_owned(),
            "rule \"no wiping\" has lost",
        ),
        (RULES[..RULES.find("approvals").unwrap()].to_owned(), "rule \"large payments\" has lost"),
        (
            format!("{RULES}{}", example("wipe_disk", "void")),
            "expects void, and the rules say judge",
        ),
    ] {
        gateway.setup.write("rules.toml", broken);
        gateway.logged(cause).await;
        until("the error", async || {
            status().await["reloadError"].as_str().is_some_and(|error| error.contains(cause))
        })
        .await;
        assert_eq!(status().await["digest"], before["digest"]);
        assert_eq!(gateway.agent().verdict_on(mail("enemy")).await, "VOID");
        assert_eq!(gateway.cli(&["rules", "status"]).await.code, 1);
    }

    // As an editor on Windows saves it: beside the file, and then renamed over it.
    let edited = format!("\u{feff}{}", RULES.replace("\"seal\"", "\"Void\"").replace('\n', "\r\n"));
    let draft = gateway.setup.write("rules.toml.new", edited);
    std::fs::rename(&draft, draft.trim_end_matches(".new")).unwrap();
    until("the new rules", async || gateway.agent().verdict_on(search()).await == "VOID").await;
    gateway.cli(&["rules", "status"]).await.ok();
    let digests = [before["digest"].clone(), status().await["digest"].take()];
    until("both loads to be logged", async || {
        let events = gateway.database().events().await;
        events
            .iter()
            .filter(|event| event["kind"] == "rules_loaded")
            .map(|event| &event["rulesDigest"])
            .eq(&digests)
    })
    .await;
    gateway.agent().get("/operator/rules").await.refused(403, "reviewer");
}

#[tokio::test]
async fn the_judge_can_be_asked_again_only_about_holds_that_its_outage_caused() {
    let (gateway, judge) = governed().await;
    let (agent, admin) = (gateway.agent(), gateway.admin());
    let rejudge = async |task: &Value| admin.decide(task, "rejudge", json!({})).await;
    let others = [agent.ask("HOLD").await, agent.ask(mail("friend")).await];
    judge.fail();
    let single = agent.ask("SEAL").await;
    for index in 0..45 {
        agent.ask(format!("{} {index}", ["SEAL", "VOID", "HOLD"][index % 3])).await;
    }
    assert_eq!(rejudge(&single).await.ok()["basis"]["kind"], "judge_unavailable");
    assert_eq!(
        gateway.cli(&["holds", "rejudge", "--all", "--json"]).await.json()["unavailable"],
        46
    );
    assert_eq!(agent.reread(&single).await, single);

    judge.recover();
    agent.decide(&single, "rejudge", json!({})).await.refused(403, "reviewer");
    assert_mentions(&gateway.cli(&["holds", "rejudge", text(&single["id"])]).await.ok(), "SEAL");
    let all = gateway.cli(&["holds", "rejudge", "--all"]).await.ok();
    assert_eq!(all, "15 sealed, 15 voided, 15 held for review, 0 still without a judge\n");
    for task in others.iter().chain([&single]) {
        rejudge(task).await.refused(409, "not held for a judge outage");
    }
}

#[tokio::test]
async fn the_approval_of_a_revoked_reviewer_no_longer_counts() {
    let (gateway, _judge) = governed().await;
    let task = gateway.agent().ask(pay(5000)).await;
    gateway.new_reviewer("ann").await.approve(&task).await.ok();
    gateway.admin().post("/operator/reviewers/ann/revoke", "").await.ok();
    assert_eq!(gateway.new_reviewer("bob").await.approve(&task).await.ok()["state"], "held");
    assert_eq!(
        gateway.new_reviewer("cy").await.approve(&task).await.ok()["basis"]["reviewers"],
        json!(["bob", "cy"])
    );
}

#[tokio::test]
async fn a_hold_is_bound_by_rules_that_have_become_stricter_since() {
    let old = Gateway::start().await;
    let (voided, large) = (old.agent().ask(mail("enemy")).await, old.agent().ask(pay(5000)).await);
    let new = old.setup.clone().rules(RULES).start().await;
    new.admin().approve(&voided).await.refused(403, "rule \"no wiping\" has voided");
    assert_eq!(new.admin().reject(&voided).await.ok()["verdict"], "VOID");

    new.admin().approve(&large).await.refused(403, "other reviewers");
    let (ann, standing) =
        (new.new_reviewer("ann").await, json!({"standing": {"scope": "action", "uses": 1}}));
    ann.decide(&large, "approve", standing).await.refused(403, "clear this hold alone");
    assert_eq!(ann.approve(&large).await.ok()["state"], "held");
    // What was added stays, even once the rules are looser.
    let looser = old.setup.clone().rules("rule = []").start().await;
    looser.admin().approve(&large).await.refused(403, "other reviewers");
    assert_eq!(new.new_reviewer("bob").await.approve(&large).await.ok()["verdict"], "SEAL");
}
