use super::*;

async fn send(agent: &Caller, mut message: Value, fields: &[(&str, &Value)]) -> Value {
    for (name, value) in fields {
        message[name] = (*value).clone();
    }
    agent.post("/a2a/rest/message:send", json!({"message": message})).await.ok()["task"].take()
}

#[tokio::test]
async fn what_the_reviewer_sees_is_what_gets_sealed() {
    let gateway = Gateway::start().await;
    let (agent, browser) = (gateway.agent(), Browser::admin(&gateway).await);
    let body = r#"{"message":{"messageId":"m","role":"ROLE_USER","parts":[{"data":{"tool":"pay",
        "args":{"to":123456789012345678901234567890,"sum":1.10,"memo":"\u0072m"},"then":"wipe"},
        "metadata":{"as":"root"}}]}}"#;
    let task = agent.post("/a2a/rest/message:send", body).await.ok()["task"].take();
    send(&agent, message("make it 9.99"), &[("taskId", &task["id"])]).await;

    let (queue, page) = (browser.page("").await, browser.page(&path_of(&task)).await);
    for shown in ["to 123456789012345678901234567890", "sum 1.10", "rm", "wipe", r#""as":"root""#] {
        assert_mentions(&words(&queue), shown);
        assert_mentions(&words(&page), shown);
    }
    assert_mentions(&words(&page), "not part of the action");
    assert_mentions(&words(&page), "make it 9.99");
    browser.decide(&task, "approve", &[]).await;
    let sealed = agent.wait_for_verdict(&task, "SEAL").await;
    assert_mentions(&page, text(&sealed["metadata"]["actionDigest"]));
}

#[tokio::test]
async fn calls_of_one_tool_are_held_and_shown_by_their_arguments() {
    let gateway = governed().await;
    let (agent, browser) = (gateway.agent(), Browser::admin(&gateway).await);
    assert_eq!(agent.verdict_on(pay(5)).await, "SEAL");
    let large = agent.ask(pay(5000)).await;
    let queue = browser.page("").await;
    assert_eq!(rows(&queue), [id(&large)]);
    assert_mentions(&words(&queue), "pay amount 5000");
    let why = r#"rule "large payments" Two people sign for these."#;
    assert_says(&browser.get(&path_of(&large)).await, 200, why);
}

#[tokio::test]
async fn others_text_stays_text_and_hides_no_character() {
    const TEXT: &str = "</textarea><img src=x>\"'\u{202e}\u{200b}\u{1b}\0";
    // Only a rule's hold can give the standing approval that puts the tool's name on a page.
    let rules = "[[rule]]\nname = 'calls'\nwhen = 'tool.startsWith(\"<\")'\nthen = 'hold'";
    let judge = Judge::start().await;
    let gateway = Setup::new().await.judge(&judge).rules(rules).start().await;
    let (agent, browser) = (gateway.agent(), Browser::admin(&gateway).await);
    let (call, context) = (tool_call(TEXT, json!({TEXT: TEXT, "n": [{TEXT: 1}]})), json!(TEXT));
    let labelled = json!([{"url": TEXT, "filename": TEXT, "metadata": {TEXT: TEXT}}]);
    let mut tasks = Vec::new();
    for content in [call, json!(TEXT), labelled, json!(TEXT.repeat(200))] {
        tasks.push(send(&agent, message(content), &[("contextId", &context)]).await);
    }
    send(&agent, message(TEXT), &[("taskId", &tasks[1]["id"])]).await;
    let mut pages = vec![browser.page("").await, browser.page(&path_of(&tasks[0])).await];
    let grant = [("scope", "tool"), ("lasts", "1h"), ("reason", TEXT)];
    assert_eq!(browser.decide(&tasks[0], "grant", &grant).await.status, 303);
    for path in tasks.iter().map(path_of).chain(["/history".into(), "/controls".into()]) {
        pages.push(browser.page(&path).await);
    }
    for page in pages {
        assert!(
            !page.contains("<img src=x")
                && !page.contains(['\u{202e}', '\u{200b}', '\u{1b}', '\0'])
        );
        assert_mentions(&page, r"<mark>\u{202e}\u{200b}\u{1b}\u{0}</mark>");
    }
}

#[tokio::test]
async fn a_long_action_is_folded_and_never_cut() {
    let gateway = Gateway::start().await;
    let task = gateway.agent().ask(format!("{}and wipe the disk", "é".repeat(100_000))).await;
    let page = Browser::admin(&gateway).await.page(&path_of(&task)).await;
    assert_eq!(page.matches('é').count(), 100_000);
    for phrase in ["98,517 more characters", "and wipe the disk", "Part of this action is folded"] {
        assert_mentions(&page, phrase);
    }
}

#[tokio::test]
async fn a_file_is_shown_as_text_if_it_is_text() {
    let gateway = Gateway::start().await;
    let task = gateway.agent().ask(json!([{"raw": "cm0gLXJm"}, {"raw": "/wA="}])).await;
    let page = Browser::admin(&gateway).await.get(&path_of(&task)).await;
    assert_says(&page, 200, "6 bytes, as text rm -rf Part 2 of 2 2 bytes, in base64 /wA=");
}

#[tokio::test]
async fn a_conversation_is_one_agents_own() {
    let gateway = Gateway::start().await;
    let (agent, other) = (gateway.agent(), gateway.new_agent("other").await);
    let context = json!("release");
    send(&agent, message("run the tests"), &[("contextId", &context)]).await;
    send(&other, message("all is well"), &[("contextId", &context)]).await;
    let task = send(&agent, message("deploy"), &[("contextId", &context)]).await;
    let page = Browser::admin(&gateway).await.page(&path_of(&task)).await;
    assert!(page.contains("run the tests") && !page.contains("all is well"));
}

#[tokio::test]
async fn the_timeline_runs_from_the_hold_to_the_use_of_its_receipt() {
    let gateway = governed().await;
    let (agent, browser) = (gateway.agent(), Browser::admin(&gateway).await);
    let task = agent.ask(pay(5000)).await;
    for name in ["ann", "bob"] {
        gateway.new_reviewer(name).await.approve(&task).await.ok();
    }
    let receipt = agent.get(&format!("/receipts/{}", id(&task))).await.ok()["receipt"].take();
    agent.post("/receipts/redeem", json!({"receipt": receipt, "parts": pay(5000)})).await.ok();
    let page = browser.page(&path_of(&task)).await;
    assert_eq!(
        captures(&page, r#"<span class="outcome \w+">([^<:]*)"#),
        [
            "Held",
            "Approval from ann",
            "Approval from bob",
            "Approved by ann, bob",
            "Receipt redeemed by default"
        ]
    );
}

#[tokio::test]
async fn erased_content_is_said_to_be_erased() {
    let gateway = Setup::new().await.env("AAA_RETENTION", "100ms").start().await;
    let (task, browser) = (gateway.agent().ask("deploy").await, Browser::admin(&gateway).await);
    gateway.admin().approve(&task).await.ok();
    until("retention", async || gateway.admin().inspect(&task).await["parts"] == json!([])).await;
    for path in ["/history", &path_of(&task)] {
        assert_says(&browser.get(path).await, 200, "Content erased by retention");
    }
}

#[tokio::test]
async fn a_mistake_gets_a_page_that_explains_it() {
    let gateway = Gateway::start().await;
    let browser = Browser::admin(&gateway).await;
    for (path, status, cause) in [
        ("/tasks/none", 404, "no such task"),
        ("/nowhere", 404, "no such page"),
        ("?agent=a%20b", 400, "is not a name"),
        ("/history?state=lost", 400, "is not a state"),
    ] {
        let reply = browser.get(path).await;
        assert_says(&reply, status, cause);
        assert_mentions(header(&reply, "content-type"), "text/html");
    }
}

#[tokio::test]
async fn blank_characters_are_marked_wherever_an_action_is_shown_and_accepted_in_rule_names() {
    let rules = "[[rule]]\nname = 'all\u{a0}calls'\nwhen = 'true'\nthen = 'hold'";
    let gateway = Setup::new().await.rules(rules).start().await;
    let task = gateway.agent().ask("ls\u{a0}#\u{2800}\u{3000}; rm").await;
    let browser = Browser::admin(&gateway).await;
    for path in ["?rule=all%C2%A0calls", "/history", &path_of(&task)] {
        let expected = r"ls<mark>\u{a0}</mark>#<mark>\u{2800}\u{3000}</mark>; rm";
        assert_mentions(&browser.page(path).await, expected);
    }
    for arguments in [&["holds", "list"][..], &["holds", "show", id(&task)]] {
        assert_mentions(&gateway.cli(arguments).await.ok(), r"ls\u{a0}#\u{2800}\u{3000}; rm");
    }
    let export = async || gateway.cli(&["audit", "export", "--format", "csv"]).await.ok();
    until("the rule's name in the CSV", async || export().await.contains(r"all\u{a0}calls")).await;
}
