use std::collections::HashSet;

use super::*;

#[tokio::test]
async fn the_queue_groups_like_holds_oldest_first_and_filters_them() {
    let gateway = governed().await;
    let (agent, other) = (gateway.agent(), gateway.new_agent("other").await);
    let browser = Browser::admin(&gateway).await;
    assert_says(&browser.get("").await, 200, "Nothing is waiting");
    let mut tasks = Vec::new();
    for (sender, amount) in [(&agent, 20), (&other, 20), (&agent, 5000), (&agent, 30), (&agent, 1)]
    {
        tasks.push(sender.ask(pay(amount)).await);
    }
    for (path, expected) in [
        ("", &[0, 3, 1, 2][..]),
        ("?agent=other&q=&cause=", &[1]),
        ("?cause=rule", &[2]),
        ("?rule=large+payments", &[2]),
        ("?rule=%00&cause=%00&context=%00", &[]),
        ("/history", &[4, 3, 2, 1, 0]),
        ("/history?state=sealed&within=1h", &[4]),
    ] {
        let expected: Vec<_> = expected.iter().map(|index: &usize| id(&tasks[*index])).collect();
        assert_eq!(rows(&browser.page(path).await), expected, "{path}");
    }
}

#[tokio::test]
async fn search_text_stays_text_and_looks_only_at_what_was_asked() {
    let gateway = Gateway::start().await;
    let (agent, browser) = (gateway.agent(), Browser::admin(&gateway).await);
    let plain = agent.ask("Deploy 100 x").await;
    let odd = agent.ask("100% a_b C:\\dir \"so\" nul\0here").await;
    let data = agent.ask(json!([{"data": {"a": {"b": []}, "digest": "", "to": "vault"}}])).await;
    for (search, expected) in [
        ("dEPLOY", vec![&plain]),
        ("100%", vec![&odd]),
        ("_", vec![&odd]),
        ("C:\\dir", vec![&odd]),
        ("\"so\"", vec![&odd]),
        ("l\0h", vec![&odd]),
        ("depl", vec![&plain]),
        ("ploy", vec![]),
        ("\"to\":\"vault\"", vec![&data]),
        (id(&plain), vec![&plain]),
        ("default", vec![&data, &odd, &plain]),
        ("' OR true --", vec![]),
        ("recipient", vec![]),
        (&text(&plain["metadata"]["actionDigest"])[..8], vec![]),
    ] {
        let reply =
            Reply::to(browser.request(Method::GET, "/history").query(&[("q", search)])).await;
        assert_eq!(reply.status, 200);
        assert_eq!(rows(&reply.text), expected.into_iter().map(id).collect::<Vec<_>>(), "{search}");
    }
}

#[tokio::test]
async fn pages_keep_the_filter_and_miss_nothing() {
    let gateway = Gateway::start().await;
    for action in ["deploy", "other"] {
        gateway.agent().ask(action).await;
    }
    gateway.database().copy_tasks(229).await;
    let browser = Browser::admin(&gateway).await;
    assert_says(&browser.get("?agent=default").await, 200, "460 found");
    for list in ["", "/history"] {
        let (mut query, mut listed) = (Some("?q=deploy".to_owned()), Vec::new());
        while let Some(current) = query {
            let page = browser.page(&format!("{list}{current}")).await;
            listed.extend(rows(&page).into_iter().map(str::to_owned));
            let next = captures(&page, r#"rel="next" href="([^"]+)""#);
            query = next.first().map(|href| words(href));
        }
        assert_eq!((listed.len(), HashSet::<String>::from_iter(listed).len()), (230, 230));
    }
}

#[tokio::test]
async fn a_live_queue_learns_of_holds_and_outcomes_from_another_replica() {
    let gateway = Gateway::start().await;
    let (replica, browser) = (gateway.setup.start().await, Browser::admin(&gateway).await);
    let mut changes =
        Events::from_sse(browser.request(Method::GET, "/changes").send().await.unwrap());
    let task = replica.agent().ask("deploy").await;
    assert!(changes.next().await.is_some());
    assert_eq!(rows(&browser.page("").await), [id(&task)]);
    replica.admin().reject(&task).await.ok();
    assert_says(
        &browser.get(&format!("/outcomes?id={}", id(&task))).await,
        200,
        "Rejected by admin",
    );
}

#[tokio::test]
async fn the_overview_counts_verdicts_waits_causes_and_outages() {
    let judge = Judge::start().await;
    let gateway = Setup::new().await.rules(RULES).judge(&judge).start().await;
    let (agent, browser) = (gateway.agent(), Browser::admin(&gateway).await);
    assert_says(&browser.get("/overview").await, 200, "No agent asked");
    for content in [pay(1), pay(5000), "VOID it".into()] {
        agent.ask(content).await;
    }
    gateway.admin().approve(&agent.ask("HOLD it").await).await.ok();
    agent.cancel(&agent.ask("HOLD it").await).await.ok();
    judge.fail();
    agent.ask("SEAL it").await;
    gateway
        .database()
        .execute("UPDATE tasks SET created_at = created_at - interval '10 min'")
        .await;
    until("the tallies", async || browser.page("/overview").await.contains("Last outage")).await;

    for within in ["24h", "7d", "30d"] {
        let page = browser.page(&format!("/overview?within={within}")).await;
        assert_eq!(captures(&page, "</dt>\\s*<dd>([^<]*)</dd>\\s*<dd>"), ["2", "6", "4", "10m"]);
        for phrase in ["default 4", "large payments 1", "Under 5m 0 Under 1h 1", "Last outage"] {
            assert_mentions(&words(&page), phrase);
        }
        let blocks = captures(&page, "<title>[^<]*: ([^<]*)</title></rect>");
        assert_eq!(blocks, ["1 SEAL", "4 HOLD_888", "1 VOID", "3 Answered", "1 Unavailable"]);
    }
}

#[tokio::test]
async fn every_list_answers_with_100_000_open_holds() {
    let gateway = Gateway::start().await;
    for (agent, service) in [(gateway.agent(), "api"), (gateway.new_agent("other").await, "web")] {
        let args = json!({"service": service, "version": "2.14.0", "environment": "production"});
        agent.ask(tool_call("deploy", args)).await;
    }
    gateway.database().copy_tasks(49_999).await;
    gateway.database().execute("ANALYZE").await;
    let browser = Browser::admin(&gateway).await;
    for (path, listed, phrase) in [
        ("", 100, "100,000 waiting"),
        ("?agent=other", 100, "50,000 found"),
        ("?q=production", 100, "Oldest first"),
        ("?q=absent", 0, "0 found"),
        ("/history", 50, "Older tasks"),
        ("/overview", 0, "Waiting now100,000"),
    ] {
        let page = browser.page(path).await;
        assert_eq!(rows(&page).len(), listed);
        assert_mentions(&words(&page), phrase);
    }
}
