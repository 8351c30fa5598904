use super::*;

#[tokio::test]
async fn only_a_post_from_the_consoles_own_page_changes_anything() {
    let gateway = Gateway::start().await;
    let (task, browser) = (gateway.agent().ask("deploy").await, Browser::admin(&gateway).await);
    let approve = format!("{}/approve", path_of(&task));
    let fields = [("id", id(&task)), ("token", ADMIN_TOKEN)];
    let foreign: [&[(&str, &str)]; 6] = [
        &[],
        &[("origin", "null")],
        &[("origin", "https://other.test")],
        &[("origin", "http://127.0.0.1:1")],
        &[("sec-fetch-site", "cross-site")],
        &[("sec-fetch-site", "same-site"), ("origin", &gateway.url)],
    ];
    let events = gateway.database().events().await;
    for path in [&approve, "/holds/approve", "/halt", "/sign-in", "/sign-out"] {
        for headers in foreign {
            let request = browser.request(Method::POST, path).form(&fields);
            let request = headers
                .iter()
                .fold(request, |request, (name, value)| request.header(*name, *value));
            assert_says(&Reply::to(request).await, 403, "nothing was done");
        }
        let reply = Reply::to(browser.request(Method::GET, path).query(&fields)).await;
        assert_eq!(reply.status, if path == "/sign-in" { 200 } else { 405 });
        assert!(!reply.headers.contains_key("set-cookie"));
    }
    assert_eq!(gateway.database().events().await, events);

    let own = browser.request(Method::POST, &approve).header("sec-fetch-site", "same-origin");
    assert_eq!(Reply::to(own.form(&fields)).await.status, 303);
    assert_eq!(state(&gateway, &task).await, "sealed");
}

#[tokio::test]
async fn the_cookie_opens_no_api() {
    let gateway = Gateway::start().await;
    let cookie = Browser::admin(&gateway).await.cookie;
    for (method, path) in [(Method::GET, "/operator/holds"), (Method::POST, "/console/links")] {
        let request = gateway.caller("").request(method, path).header("cookie", &cookie);
        Reply::to(request).await.refused(401, "token");
    }
}

#[tokio::test]
async fn every_page_has_a_strict_policy_and_needs_nothing_inline_or_foreign() {
    let gateway = governed().await;
    let (task, browser) = (gateway.agent().ask(pay(50)).await, Browser::admin(&gateway).await);
    let task = path_of(&task);
    for path in
        ["", &task, "/history", "/overview", "/controls", "/accounts", "/sign-in", "/no/page"]
    {
        let reply = browser.get(path).await;
        let policy = header(&reply, "content-security-policy");
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"));
        assert_mentions(policy, "frame-ancestors 'none'");
        assert_eq!(header(&reply, "cache-control"), "no-store");
        let inline = captures(&reply.text, r"(<style|<script>|\sstyle=|\son[a-z]+=)");
        assert!(inline.is_empty(), "{path}: {inline:?}");

        let page = url::Url::parse(&format!("https://gate.test/aaa/console{path}")).unwrap();
        for link in captures(&reply.text, r#"(?:href|src|action)="([^"]*)""#) {
            let target = page.join(link).unwrap();
            let rest = target.as_str().strip_prefix("https://gate.test/aaa/console");
            let rest = rest.unwrap_or_else(|| panic!("{path} leads to {target}"));
            if rest.starts_with("/assets") {
                assert_mentions(header(&browser.get(rest).await, "cache-control"), "immutable");
            }
        }
    }
}

#[tokio::test]
async fn every_page_needs_a_session() {
    let gateway = Gateway::start().await;
    let (task, stranger) = (gateway.agent().ask("deploy").await, Browser::signed_out(&gateway));
    let (task, outcomes) = (path_of(&task), format!("/outcomes?id={}", id(&task)));
    for path in
        ["", &task, &outcomes, "/changes", "/history", "/overview", "/controls", "/accounts"]
    {
        let reply = stranger.get(path).await;
        assert_mentions(header(&reply, "location"), "console/sign-in");
        assert_eq!(reply.text, "");
    }
}
