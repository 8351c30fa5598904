use regex::Regex;

use super::{SCRAPER, metric, reaches, scrape, watched};
use crate::support::*;

#[tokio::test]
async fn metrics_are_for_admins_and_a_token_that_can_do_nothing_else() {
    let gateway = watched().await.start().await;
    let reply = gateway.admin().get("/metrics").await;
    assert_mentions(reply.headers["content-type"].to_str().unwrap(), "openmetrics-text");
    assert!(reply.text.ends_with("# EOF\n"));
    gateway.caller("").get("/metrics").await.refused(401, "send a token");
    gateway.agent().get("/metrics").await.refused(403, "admin");
    gateway.new_reviewer("ann").await.get("/metrics").await.refused(403, "admin");

    let scraper = gateway.caller(SCRAPER);
    scraper.get("/operator/holds").await.refused(401, "not valid");
    scraper.try_ask("deploy").await.refused(401, "not valid");
}

#[tokio::test]
async fn verdicts_holds_and_the_judge_are_counted() {
    let judge = Judge::start().await;
    let gateway = watched().await.judge(&judge).start().await;
    let agent = gateway.agent();
    let retried = json!({"message": message("SEAL")});
    for _ in 0..2 {
        agent.post("/a2a/rest/message:send", &retried).await.ok();
    }
    let held = agent.ask("HOLD").await;
    gateway.admin().reject(&held).await.ok();
    agent.reread(&held).await;
    assert_eq!(metric(&gateway, "aaa_judge_up").await, Some(1.0));
    judge.fail();
    agent.ask("SEAL").await;
    agent.get("/made-up").await.refused(404, "no such route");

    for (series, value) in [
        (r#"aaa_verdicts_total{verdict="SEAL",basis="judge"}"#, 1.0),
        (r#"aaa_verdicts_total{verdict="HOLD_888",basis="judge"}"#, 1.0),
        (r#"aaa_verdicts_total{verdict="VOID",basis="reviewers"}"#, 1.0),
        (r#"aaa_verdicts_total{verdict="HOLD_888",basis="judge_unavailable"}"#, 1.0),
        (r#"aaa_judge_call_seconds_count{outcome="answered"}"#, 2.0),
        (r#"aaa_judge_call_seconds_count{outcome="error"}"#, 1.0),
        (r#"aaa_request_seconds_count{route="none",status="404"}"#, 1.0),
        ("aaa_judge_up", 0.0),
        ("aaa_open_holds", 1.0),
    ] {
        assert_eq!(metric(&gateway, series).await, Some(value), "{series}");
    }
    assert!(metric(&gateway, "aaa_commit_seconds_count").await >= Some(4.0));
    assert!(!scrape(&gateway).await.contains(text(&held["id"])));
    gateway.database().execute("UPDATE tasks SET created_at = now() - interval '1 hour'").await;
    assert!(metric(&gateway, "aaa_oldest_hold_seconds").await >= Some(3600.0));
}

#[tokio::test]
async fn what_is_stuck_shows_and_so_does_a_database_that_is_down() {
    let receiver = Stub::start(async |_| StatusCode::INTERNAL_SERVER_ERROR).await;
    let setup = watched().await.rules("rule = []").env("AAA_SLACK_WEBHOOK_URL", &receiver.url);
    let link = Link::to(setup.database()).await;
    let gateway =
        setup.clone().env("DATABASE_URL", setup.database().url_through(link.address)).start().await;
    reaches(&gateway, "aaa_log_sealing_lag_seconds", 0).await;

    let mut sealer = setup.database().connect().await;
    sqlx::raw_sql("SELECT pg_advisory_lock(888, 1)").execute(&mut sealer).await.unwrap();
    gateway.agent().ask("deploy").await;
    let lag = metric(&gateway, "aaa_log_sealing_lag_seconds").await.unwrap();
    assert!(0.0 < lag && lag < 3600.0, "{lag}");
    reaches(&gateway, "aaa_outbox_depth", 1).await;
    let retried = r#"aaa_deliveries_total{outcome="retried"}"#;
    until("a retry", async || metric(&gateway, retried).await.is_some()).await;

    setup.write("rules.toml", "junk");
    reaches(&gateway, "aaa_rules_stale", 1).await;
    assert_eq!(metric(&gateway, "aaa_failed_rule_reloads_total").await, Some(1.0));

    link.set(LinkState::Cut);
    reaches(&gateway, "aaa_database_up", 0).await;
    assert_eq!(metric(&gateway, "aaa_open_holds").await, None);
}

#[tokio::test]
async fn the_manual_lists_every_metric_and_the_alerts_use_only_those() {
    let judge = Judge::start().await;
    let gateway = watched().await.judge(&judge).env("AAA_RATE_LIMIT", 1).start().await;
    until("a refusal", async || gateway.agent().try_ask("SEAL").await.status == 429).await;
    let document = scrape(&gateway).await;
    for family in
        document.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next())
    {
        assert_mentions(include_str!("../../../docs/monitoring.md"), &format!("`{family}"));
    }
    let names = Regex::new(r"aaa_\w+").unwrap();
    for name in names.find_iter(include_str!("../../../docs/alerts.yml")) {
        assert_mentions(&document, &format!("\n{}", name.as_str()));
    }
}
