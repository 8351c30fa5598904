use futures_util::future::join_all;

use super::*;

/// Refuses what Slack documents as refused: an empty section, or one of over 3,000 characters.
async fn with_slack() -> (Gateway, Stub) {
    let slack = Stub::start(async |post: Received| {
        let fits = each(&post.body["blocks"], "/text/text")
            .iter()
            .all(|section| (1..=3000).contains(&text(section).chars().count()));
        if fits { (StatusCode::OK, "ok") } else { (StatusCode::BAD_REQUEST, "invalid_blocks") }
    })
    .await;
    (
        Setup::new()
            .await
            .env("AAA_SLACK_WEBHOOK_URL", format!("{}/services/secret", slack.url))
            .start()
            .await,
        slack,
    )
}

#[tokio::test]
async fn an_agents_text_is_neither_markup_nor_a_mention() {
    let (gateway, slack) = with_slack().await;
    let task = gateway.agent().ask("<!channel> *now* <https://evil.example|here> & :fire:").await;
    let post = slack.wait_for(1).await.remove(0).body;
    assert_eq!(post["text"], "An action is waiting for review");
    assert_eq!(
        each(&post["blocks"], "/text/type"),
        ["mrkdwn", "plain_text", "plain_text", "mrkdwn"]
    );
    let action = json!({"type": "plain_text", "emoji": false, "text": "Action: &lt;!channel&gt; *now* &lt;https://evil.example|here&gt; &amp; :fire:"});
    assert_eq!(post["blocks"][2]["text"], action);
    assert_eq!(
        post["blocks"][3]["text"]["text"],
        format!("<{}/console/tasks/{}|Open in the console>", gateway.url, text(&task["id"]))
    );
}

#[tokio::test]
async fn a_burst_from_two_replicas_is_one_digest_within_the_limits() {
    let (first, slack) = with_slack().await;
    let second = first.setup.start().await;
    let agents = [first.agent(), second.agent()];
    close_chat(first.database(), "slack").await;
    join_all((0..40).map(|index| agents[index % 2].ask("&".repeat(500)))).await;
    open_chat(first.database(), "slack").await;
    outbox_is_settled(first.database()).await;
    assert_eq!(
        slack.received().iter().map(|post| text(&post.body["text"])).collect::<Vec<_>>(),
        ["40 actions are waiting for review"]
    );
}

#[tokio::test]
async fn a_reminder_comes_before_expiry_but_only_for_what_is_still_held() {
    let (gateway, slack) = with_slack().await;
    let (agent, database) = (gateway.agent(), gateway.database());
    let (decided, _) = (agent.ask("decided").await, agent.ask("forgotten").await);
    slack.wait_for(2).await;
    gateway.admin().approve(&decided).await.ok();
    let in_time = "outbox, tasks WHERE phase = 'held' AND job LIKE '%' || tasks.id || '%' AND outbox.due_at = tasks.due_at - interval '12 hours'";
    assert_eq!(
        (database.count(in_time).await, database.count("outbox WHERE due_at > now()").await),
        (1, 1)
    );

    database
        .execute("UPDATE outbox SET due_at = now(), next_attempt_at = now() WHERE due_at > now()")
        .await;
    outbox_is_settled(database).await;
    let [_, _, reminder] = &slack.received()[..] else { panic!("expected one reminder") };
    assert_eq!(
        (&reminder.body["text"], &reminder.body["blocks"][2]["text"]["text"]),
        (&json!("A hold is about to expire"), &json!("Action: forgotten"))
    );
}

#[tokio::test]
async fn messages_keep_to_slacks_pace_and_to_its_retry_after() {
    let arrivals = std::sync::Arc::new(parking_lot::Mutex::new(Vec::new()));
    let record = arrivals.clone();
    let slack = Stub::start(move |_| {
        let mut arrivals = record.lock();
        arrivals.push(std::time::Instant::now());
        let status =
            if arrivals.len() == 1 { StatusCode::TOO_MANY_REQUESTS } else { StatusCode::OK };
        std::future::ready((status, [("retry-after", "2")]))
    })
    .await;
    let gateway = Setup::new().await.env("AAA_SLACK_WEBHOOK_URL", &slack.url).start().await;
    for action in ["a", "b"] {
        gateway.agent().ask(action).await;
    }
    let posts = slack.wait_for(3).await;
    assert_eq!(
        posts.iter().map(|post| text(&post.body["blocks"][2]["text"]["text"])).collect::<Vec<_>>(),
        ["Action: a", "Action: a", "Action: b"]
    );
    let at = arrivals.lock();
    assert!((at[1] - at[0]).as_secs() >= 2 && (at[2] - at[1]).as_secs() >= 1);
}

#[tokio::test]
async fn secrets_are_redacted_before_a_summary_or_a_digest_is_truncated() {
    let (gateway, slack) = with_slack().await;
    // The `@` that identifies the password is beyond the end of the summary.
    let command = format!("psql postgres://app:{}@db.test/app", "dummy".repeat(40));
    let agent = gateway.agent();
    agent.ask(&*command).await;
    assert_mentions(&slack.wait_for(1).await[0].text, "Secrets are redacted");
    outbox_is_settled(gateway.database()).await;
    close_chat(gateway.database(), "slack").await;
    join_all((0..4).map(|_| agent.ask(&*command))).await;
    open_chat(gateway.database(), "slack").await;
    let posts = slack.wait_for(2).await;
    assert_mentions(&posts[1].text, "default (secrets redacted): psql");
    for post in posts {
        assert_mentions(&post.text, "app:[redacted]@db.test");
        assert!(!post.text.contains("dummy"));
    }
}
