//! Search gives the same answers from its index as without it.

use super::*;

const SEARCHES: [&str; 12] = [
    "needle",
    "NEED",
    "eedle",
    "second line",
    "routine work",
    "work routine",
    "buried",
    "abcdefghijklmnopqrstuvwxyz",
    "abcdefghijklmnopqrsXXX",
    "данные",
    "other",
    "absent",
];

/// Makes these tasks an hour old, with 700 routine ones before each.
async fn history(gateway: &Gateway, actions: &[String]) -> Vec<Value> {
    let (database, other) = (gateway.database(), gateway.new_agent("other").await);
    gateway.admin().reject(&gateway.agent().ask("routine work").await).await.ok();
    database.copy_tasks(700 * u32::try_from(actions.len()).unwrap() + 700).await;
    let mut tasks = Vec::new();
    for (number, action) in (1..).zip(actions) {
        let task = other.ask(action.as_str()).await;
        let place = format!(
            "UPDATE tasks SET created_at = (SELECT min(created_at) FROM tasks) + interval '{} ms'
            WHERE id = '{}'",
            700 * number,
            id(&task).trim_start_matches("aaa-")
        );
        database.execute(&place).await;
        tasks.push(task);
    }
    tasks
}

/// A replica indexes as it starts, and retention then runs too.
async fn age_and_restart(setup: Setup) -> Gateway {
    let age = "UPDATE tasks SET created_at = created_at - interval '1 hour'";
    setup.database().execute(age).await;
    setup.start().await
}

async fn found(browser: &Browser, list: &str, search: &str) -> Vec<String> {
    let reply = Reply::to(browser.request(Method::GET, list).query(&[("q", search)])).await;
    assert_eq!(reply.status, 200);
    rows(&reply.text).into_iter().map(str::to_owned).collect()
}

#[tokio::test]
async fn the_index_changes_no_answer() {
    let gateway = Gateway::start().await;
    let actions = [
        "A needle\nsecond line".to_owned(),
        (0..31_000).map(|number| format!("w{number:05} ")).chain(["buried".into()]).collect(),
        "abcdefghijklmnopqrstuvwxyz данные needles".to_owned(),
    ];
    let tasks = history(&gateway, &actions).await;
    let browser = Browser::admin(&gateway).await;
    let answers = async || {
        let mut answers = Vec::new();
        for search in SEARCHES {
            answers.push((
                found(&browser, "/history", search).await,
                found(&browser, "", search).await,
            ));
        }
        answers
    };
    let unindexed = answers().await;
    assert_eq!(gateway.database().count("search_spans").await, 0);
    let counts: Vec<_> = unindexed.iter().map(|(history, _)| history.len()).collect();
    assert_eq!(counts, [2, 2, 0, 1, 50, 0, 1, 1, 0, 1, 3, 0]);
    assert_eq!(unindexed[0].0, [id(&tasks[2]), id(&tasks[0])]);

    let _replica = age_and_restart(gateway.setup.clone()).await;
    until("the index", async || gateway.database().count("search_spans").await == 5).await;
    assert_eq!(answers().await, unindexed);
    for (agent, count) in [("other", 2), ("default", 0)] {
        let page = browser.page(&format!("/history?q=needle&agent={agent}")).await;
        assert_eq!(rows(&page).len(), count);
    }
    assert_eq!(gateway.database().count("search_spans WHERE words @@ 'needle'::tsquery").await, 1);
}

#[tokio::test]
async fn retention_takes_erased_words_out_of_the_index_and_an_older_hold_is_still_found() {
    let gateway = Gateway::start().await;
    let tasks = history(&gateway, &["still open".to_owned(), "confidential".to_owned()]).await;
    gateway.admin().reject(&tasks[1]).await.ok();
    let _replica = age_and_restart(gateway.setup.clone()).await;
    let indexed = async || {
        gateway.database().count("search_spans WHERE words::text LIKE '%confidential%'").await
    };
    until("the index", async || indexed().await == 1).await;

    let _erasing = gateway.setup.clone().env("AAA_RETENTION", "1s").start().await;
    until("the erasure", async || !gateway.database().dump().await.contains("confidential")).await;
    let browser = Browser::admin(&gateway).await;
    assert_eq!(found(&browser, "/history", "still open").await, [id(&tasks[0])]);
    assert_eq!(found(&browser, "/history", "other").await, [id(&tasks[0])]);
}
