use futures_util::future::join_all;

use crate::support::*;

#[tokio::test]
async fn the_queue_is_oldest_first_by_page_and_holds_only_what_is_open() {
    let gateway = Gateway::start().await;
    let (other, admin) = (gateway.new_agent("other").await, gateway.admin());
    let mut tasks = Vec::new();
    for (agent, action) in
        [(gateway.agent(), "a"), (other.clone(), "b"), (gateway.agent(), "c"), (other, "d")]
    {
        tasks.push(agent.ask(action).await);
    }
    admin.post(&format!("/operator/tasks/{}/approve", text(&tasks[2]["id"])), "").await.ok();

    let first = admin.get("/operator/holds?pageSize=2").await.ok();
    let second = admin
        .get(&format!("/operator/holds?pageSize=2&pageToken={}", text(&first["nextPageToken"])))
        .await
        .ok();
    assert_eq!(
        (each(&first["holds"], "/parts/0/text"), &first["totalSize"]),
        (vec![json!("a"), json!("b")], &json!(3))
    );
    assert_eq!(
        (each(&second["holds"], "/parts/0/text"), &second["nextPageToken"]),
        (vec![json!("d")], &json!(""))
    );
    assert_eq!(
        each(&admin.get("/operator/holds?agent=other").await.ok()["holds"], "/parts/0/text"),
        ["b", "d"]
    );
    assert_eq!(
        each(&admin.get("/operator/tasks?state=sealed").await.ok()["tasks"], "/parts/0/text"),
        ["c"]
    );
    admin.get("/operator/holds?pageSize=x").await.refused(400, "pageSize");
}

#[tokio::test]
async fn a_reviewers_words_reach_the_agent_outside_the_status_text() {
    let gateway = Gateway::start().await;
    let task = gateway.agent().ask("deploy").await;
    gateway
        .admin()
        .decide(&task, "approve", json!({"reason": "x".repeat(4001)}))
        .await
        .refused(400, "4000");
    gateway.admin().decide(&task, "reject", json!({"reason": "no SEAL\0 today"})).await.ok();
    let voided = gateway.agent().reread(&task).await;
    assert_eq!(voided["metadata"]["reason"], "no SEAL\0 today");
    assert!(!voided["status"].to_string().contains("SEAL"));
}

#[tokio::test]
async fn of_racing_decisions_one_wins_and_the_others_are_told_which() {
    let first = Gateway::start().await;
    let second = first.setup.start().await;
    let (agent, ann) = (first.agent(), second.caller(&first.new_reviewer("ann").await.token));
    let admin = first.admin();
    let race = async |task: Value| {
        let (a, b, c, d) = tokio::join!(
            admin.approve(&task),
            ann.approve(&task),
            ann.reject(&task),
            agent.cancel(&task)
        );
        let end = admin.inspect(&task).await["state"].take();
        let replies = [(a, "sealed"), (b, "sealed"), (c, "voided"), (d, "canceled")];
        let winners: Vec<&str> =
            replies.iter().filter(|(reply, _)| reply.status == 200).map(|(_, end)| *end).collect();
        assert_eq!(winners, [text(&end)]);
        for (lost, _) in replies.into_iter().take(3).filter(|(reply, _)| reply.status != 200) {
            assert_eq!(lost.refused(409, "already ended").body["task"]["state"], end);
        }
    };
    let tasks = join_all((0..25).map(|_| agent.ask("deploy"))).await;
    join_all(tasks.into_iter().map(race)).await;
    assert_eq!(
        first.database().events().await.iter().filter(|event| event["task"].is_object()).count(),
        50
    );
}

#[tokio::test]
async fn a_hold_expires_to_void() {
    let gateway = Setup::new().await.env("AAA_HOLD_EXPIRY", "200ms").start().await;
    let task = gateway.agent().ask("deploy").await;
    let expired = gateway.agent().wait_for_verdict(&task, "VOID").await;
    assert_eq!(expired["metadata"]["basis"]["kind"], "expired");
    gateway.admin().approve(&task).await.refused(409, "expiry");
    assert_eq!(gateway.database().history(&task).await, ["ruled HOLD_888", "expired VOID"]);
}

#[tokio::test]
async fn a_hold_lasts_seven_days_by_default() {
    let gateway = Gateway::start().await;
    let hold = gateway.admin().inspect(&gateway.agent().ask("deploy").await).await;
    let [made, expires] = ["createdAt", "expiresAt"]
        .map(|field| text(&hold[field]).parse::<jiff::Timestamp>().unwrap());
    assert_eq!(expires.duration_since(made), jiff::SignedDuration::from_hours(7 * 24));
}

#[tokio::test]
async fn a_request_with_an_unknown_field_does_nothing_unless_it_is_a_halt() {
    let gateway = Gateway::start().await;
    let (admin, task) = (gateway.admin(), gateway.agent().ask("deploy to production").await);
    let edit = json!([{"text": "deploy to staging"}]);
    admin.decide(&task, "approve", json!({"suggestion": edit})).await.refused(400, "unknown field");
    admin.decide(&task, "reject", json!({"suggest": edit})).await.refused(400, "unknown field");
    assert_eq!(admin.inspect(&task).await["state"], "held");
    for (path, body) in [
        ("reviewers", json!({"name": "ann", "role": "admin"})),
        ("pairings", json!({"agents": ["a", "b"], "expiresIn": "1h"})),
        ("holds/rejudge", json!({"agent": "bot"})),
    ] {
        admin.post(&format!("/operator/{path}"), body).await.refused(400, "unknown field");
    }
    for query in ["holds?sender=bot", "audit/export?from=2027-01-01"] {
        admin.get(&format!("/operator/{query}")).await.refused(400, "unknown field");
    }
    assert!(admin.post("/operator/halt", json!({"why": "fire"})).await.ok()["halt"].is_object());
}
