//! An approval lifts every rule that holds a task, so every view of a hold names them all.

use super::*;

fn exec(command: &str) -> Value {
    tool_call("exec", json!({"command": command}))
}

#[tokio::test]
async fn every_view_of_a_hold_and_of_its_standing_approval_names_every_rule() {
    let gateway = Setup::new().await.rules(TWO_HOLD_RULES).start().await;
    let (task, browser) = (gateway.agent().ask(exec("ls")).await, Browser::admin(&gateway).await);
    for view in [
        words(&browser.page("").await),
        words(&browser.page(&path_of(&task)).await),
        gateway.cli(&["holds", "show", id(&task)]).await.ok(),
    ] {
        for expected in ["commands", "Any command.", "production", "It touches production."] {
            assert_mentions(&view, expected);
        }
    }
    let list = gateway.cli(&["holds", "list"]).await.ok();
    assert_mentions(&list, r#"rule "commands", rule "production""#);
    let expected = json!([
        {"name": "commands", "reason": "Any command."},
        {"name": "production", "reason": "It touches production."},
    ]);
    assert_eq!(gateway.admin().inspect(&task).await["holdRules"], expected);

    browser.decide(&task, "grant", &[("scope", "tool"), ("lasts", "1h")]).await;
    assert_eq!(gateway.admin().inspect(&task).await["timeline"][0]["holdRules"], expected);
    let list = gateway.cli(&["standing", "list"]).await.ok();
    assert_mentions(&list, r#"despite rule "commands", despite rule "production""#);
    let controls = words(&browser.page("/controls").await);
    assert_mentions(&controls, "despite rule “commands”, despite rule “production”");
}

#[tokio::test]
async fn the_tool_scope_is_offered_only_where_it_can_be_granted() {
    let judge = Judge::start().await;
    let rules = r#"
        [[rule]]
        name = "each deploy"
        when = 'tool == "deploy"'
        then = "hold"
        standing = false

        [[rule]]
        name = "commands"
        when = 'tool.startsWith("exec")'
        then = "hold"
    "#;
    let gateway = Setup::new().await.judge(&judge).rules(rules).start().await;
    let browser = Browser::admin(&gateway).await;
    let too_long = "exec".repeat(100);
    for (tool, expected) in
        [("exec", true), ("deploy", false), ("judged", false), (&too_long, false)]
    {
        let task = gateway.agent().ask(tool_call(tool, json!({}))).await;
        let page = browser.page(&path_of(&task)).await;
        assert_mentions(&page, r#"name="scope" value="action""#);
        assert_eq!(page.contains(r#"name="scope" value="tool""#), expected, "{tool}");
    }
}

#[tokio::test]
async fn the_queue_and_a_chat_show_an_earlier_refusal_of_what_a_rule_holds() {
    let slack = Stub::accepting().await;
    let setup = Setup::new().await.env("AAA_SLACK_WEBHOOK_URL", &slack.url);
    let gateway = setup.rules(TWO_HOLD_RULES).start().await;
    let task = gateway.agent().ask(exec("ls")).await;
    assert!(!slack.wait_for(1).await[0].text.contains("refused earlier"));
    gateway.admin().reject(&task).await.ok();
    gateway.agent().ask(exec("ls")).await;
    assert_mentions(&slack.wait_for(2).await[1].text, "refused earlier");
    assert_mentions(&Browser::admin(&gateway).await.page("").await, "Refused earlier");
}
