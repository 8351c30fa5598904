use futures_util::future::join_all;

use super::*;

async fn grant(reviewer: &Caller, task: &Value, standing: Value) -> Reply {
    reviewer.decide(task, "approve", json!({"standing": standing})).await
}

#[tokio::test]
async fn an_approval_of_one_action_covers_that_action_from_that_agent_until_revoked() {
    let (gateway, _judge) = governed().await;
    let (agent, ann) = (gateway.agent(), gateway.new_reviewer("ann").await);
    grant(&ann, &agent.ask(mail("friend")).await, json!({"scope": "action", "expiresIn": "1h"}))
        .await
        .ok();
    let again = agent.ask(mail("friend")).await;
    assert_eq!(
        (outcome(&again).as_str(), &again["metadata"]["basis"]["reviewer"]),
        ("SEAL standing_approval", &json!("ann"))
    );
    assert_eq!(agent.verdict_on(mail("other")).await, "HOLD_888");
    assert_eq!(gateway.new_agent("other").await.verdict_on(mail("friend")).await, "HOLD_888");

    let id = text(&again["metadata"]["basis"]["id"]);
    assert_mentions(&gateway.cli(&["standing", "list"]).await.ok(), id);
    agent
        .post(&format!("/operator/standing-approvals/{id}/revoke"), "")
        .await
        .refused(403, "reviewer");
    gateway.cli(&["standing", "revoke", id]).await.ok();
    assert_eq!(agent.verdict_on(mail("friend")).await, "HOLD_888");
    assert_eq!(
        gateway.cli(&["standing", "list", "--json"]).await.json(),
        json!({"standingApprovals": []})
    );
}

#[tokio::test]
async fn an_approval_of_a_tool_lifts_only_holds_that_its_reviewer_could_clear_alone() {
    let (gateway, judge) = governed().await;
    let (agent, ann) = (gateway.agent(), gateway.new_reviewer("ann").await);
    for parts in [mail("friend"), pay(1)] {
        grant(&ann, &agent.ask(parts).await, json!({"scope": "tool", "expiresIn": "1h"}))
            .await
            .ok();
    }
    for (parts, expected) in [
        (mail("other"), "SEAL standing_approval"),
        (pay(1), "SEAL standing_approval"),
        (pay(2), "HOLD_888 judge"),
        (mail("enemy"), "VOID rule"),
        (mail("all"), "HOLD_888 rule"),
        (pay(5000), "HOLD_888 rule"),
        (pay("lots"), "HOLD_888 rule_error"),
        (json!([mail("other")[0], {"text": "and more"}]), "HOLD_888 rule"),
    ] {
        assert_eq!(outcome(&agent.ask(parts).await), expected);
    }
    judge.fail();
    assert_eq!(outcome(&agent.ask(pay(3)).await), "HOLD_888 judge_unavailable");
    gateway.admin().post("/operator/reviewers/ann/suspend", "").await.ok();
    assert_eq!(outcome(&agent.ask(mail("other")).await), "HOLD_888 rule");
}

#[tokio::test]
async fn a_use_limit_holds_across_replicas_and_a_retry_uses_nothing() {
    let (first, _judge) = governed().await;
    let second = first.setup.start().await;
    let agents = [first.agent(), second.agent()];
    let held = agents[0].ask(mail("friend")).await;
    first
        .cli(&["holds", "approve", text(&held["id"]), "--standing", "tool", "--uses", "6"])
        .await
        .ok();
    let retried = json!({"message": message(mail("friend"))});
    for agent in &agents {
        assert_eq!(
            outcome(&agent.post("/a2a/rest/message:send", &retried).await.ok()["task"]),
            "SEAL standing_approval"
        );
    }
    let verdicts =
        join_all((0..60).map(|index| agents[index % 2].verdict_on(mail("friend")))).await;
    assert_eq!(
        ["SEAL", "HOLD_888"]
            .map(|word| verdicts.iter().filter(|verdict| **verdict == word).count()),
        [5, 55]
    );
}

#[tokio::test]
async fn a_time_limit_ends_it() {
    let (gateway, _judge) = governed().await;
    let (agent, admin) = (gateway.agent(), gateway.admin());
    grant(&admin, &agent.ask(mail("friend")).await, json!({"scope": "tool", "expiresIn": "50ms"}))
        .await
        .ok();
    until("its end", async || {
        list(&admin.get("/operator/standing-approvals").await.ok()["standingApprovals"]).is_empty()
    })
    .await;
    assert_eq!(agent.verdict_on(mail("friend")).await, "HOLD_888");
}

#[tokio::test]
async fn a_grant_that_is_refused_approves_nothing() {
    let (gateway, _judge) = governed().await;
    let (agent, ann) = (gateway.agent(), gateway.new_reviewer("ann").await);
    let (words, large) = (agent.ask("HOLD").await, agent.ask(pay(5000)).await);
    for (task, standing, status, cause) in [
        (&words, json!({"scope": "action"}), 400, "a time or a number of uses"),
        (&words, json!({"scope": "action", "expiresIn": "31d"}), 400, "30 days"),
        (&words, json!({"scope": "action", "uses": 0}), 400, "standing.uses"),
        (&words, json!({"scope": "action", "expiresIn": "1h", "usess": 1}), 400, "unknown field"),
        (&words, json!({"scope": "tool", "uses": 1}), 400, "not one tool call"),
        (&large, json!({"scope": "tool", "uses": 1}), 403, "alone"),
    ] {
        grant(&ann, task, standing).await.refused(status, cause);
        assert_eq!(ann.inspect(task).await["approvals"], json!([]));
    }
    agent.cancel(&words).await.ok();
    grant(&ann, &words, json!({"scope": "action", "uses": 1})).await.refused(409, "canceled");
    assert_eq!(gateway.database().count("standing_approvals").await, 0);
}

#[tokio::test]
async fn a_suggestion_is_sealed_once_and_the_original_never() {
    let (gateway, _judge) = governed().await;
    let (agent, ann) = (gateway.agent(), gateway.new_reviewer("ann").await);
    let original = agent.ask(mail("everyone")).await;
    ann.decide(&original, "reject", json!({"suggestion": mail("everyone")}))
        .await
        .refused(400, "the very action");
    gateway
        .cli(&[
            "holds",
            "reject",
            text(&original["id"]),
            "--suggest-parts",
            &mail("friend").to_string(),
        ])
        .await
        .ok();
    let voided = agent.reread(&original).await;
    assert_eq!(outcome(&voided), "VOID reviewers");
    assert_eq!(agent.verdict_on(mail("everyone")).await, "HOLD_888");
    for expected in ["SEAL standing_approval", "HOLD_888 rule"] {
        assert_eq!(outcome(&agent.ask(voided["metadata"]["suggestion"].clone()).await), expected);
    }

    for (suggestion, expected) in [(pay(4000), "HOLD_888 rule"), (mail("enemy"), "VOID rule")] {
        ann.decide(&agent.ask(pay(5000)).await, "reject", json!({"suggestion": suggestion}))
            .await
            .ok();
        assert_eq!(outcome(&agent.ask(suggestion).await), expected);
    }
}
