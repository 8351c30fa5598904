use super::*;

#[tokio::test]
async fn an_admin_manages_accounts_and_sees_each_token_once() {
    let gateway = Gateway::start().await;
    let browser = Browser::admin(&gateway).await;
    let bearer = |reply: Reply| gateway.caller(captures(&reply.text, "(aaa_[0-9a-f]{64})")[0]);
    let (new, existing) =
        ([("name", "bot"), ("role", "agent")], [("name", "bot"), ("kind", "agent")]);
    let first = bearer(browser.post("/accounts", &new).await);
    first.ask("deploy").await;
    assert!(!browser.page("/accounts").await.contains(&first.token));
    assert_says(&browser.post("/accounts", &new).await, 409, "is taken");

    let second = bearer(browser.post("/accounts/rotate", &existing).await);
    first.try_ask("deploy").await.refused(401, "not valid");
    for (action, status) in [("suspend", 403), ("resume", 200), ("revoke", 401)] {
        browser.post(&format!("/accounts/{action}"), &existing).await;
        assert_eq!(second.try_ask("deploy").await.status, status);
    }
    assert_says(&browser.get("/accounts").await, 200, "bot Revoked");
}

#[tokio::test]
async fn an_admin_tests_the_url_of_an_agent_that_has_one() {
    let hook =
        Stub::start(async |request: Received| match request.headers["authorization"] == "k" {
            true => (StatusCode::BAD_REQUEST, r#"{"ok": false}"#),
            false => (StatusCode::UNAUTHORIZED, ""),
        })
        .await;
    let gateway = Gateway::start().await;
    gateway.new_agent("bob").await;
    let (browser, bob) = (Browser::admin(&gateway).await, [("name", "bob"), ("kind", "agent")]);
    assert!(!browser.page("/accounts").await.contains("/accounts/test"));
    assert_says(&browser.post("/accounts/test", &bob).await, 409, "has no URL");

    for (key, colour, outcome) in
        [("k", "sealed", "bob: It is reachable"), ("x", "voided", "bob: The credential is refused")]
    {
        let wake = json!({"url": hook.url, "streamTransport": "webhook", "webhookAuthHeader": key});
        let set = gateway.admin().request(Method::PUT, "/operator/agents/bob/wake");
        Reply::to(set.json(&json!({"openclaw": wake}))).await.ok();
        assert_mentions(&browser.page("/accounts").await, "/accounts/test");
        let tested = browser.post("/accounts/test", &bob).await;
        assert_says(&tested, 200, outcome);
        assert_mentions(&tested.text, &format!("notice {colour}"));
    }
    let ann = Browser::reviewer(&gateway, "ann").await;
    assert_says(&ann.post("/accounts/test", &bob).await, 403, "admin's token");
    assert_eq!(hook.received().len(), 2);
}

#[tokio::test]
async fn a_reviewer_may_halt_but_only_an_admin_resumes_or_manages() {
    let gateway = governed().await;
    let (admin, ann) = (Browser::admin(&gateway).await, Browser::reviewer(&gateway, "ann").await);
    ann.post("/halt", &[("reason", "odd traffic")]).await;
    assert_eq!(gateway.agent().verdict_on(pay(1)).await, "HOLD_888");
    assert_says(&admin.get("").await, 200, "Halted by ann");

    assert_says(&ann.get("/accounts").await, 403, "admin's token");
    let fields = [("name", "ann"), ("role", "admin"), ("kind", "reviewer")];
    for path in ["/resume", "/accounts", "/accounts/rotate", "/accounts/suspend"] {
        assert_says(&ann.post(path, &fields).await, 403, "admin's token");
    }
    admin.post("/resume", &[]).await;
    assert_eq!(gateway.agent().verdict_on(pay(1)).await, "SEAL");
}

#[tokio::test]
async fn the_rules_in_force_are_shown_with_a_failed_reload() {
    let gateway = governed().await;
    let browser = Browser::admin(&gateway).await;
    gateway.setup.write("rules.toml", "[[rule]]\nname = ");
    let page = eventually("the failed reload", async || {
        Some(words(&browser.page("/controls").await)).filter(|page| page.contains("not reloaded"))
    })
    .await;
    assert_mentions(&page, "3 rules");
    assert_mentions(&page, r#"name = "large payments""#);
}
