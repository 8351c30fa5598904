//! A browser sends the cookie to every port of the host, so it is valid only with the origin key.

use super::*;

#[tokio::test]
async fn the_cookie_alone_gives_no_page_no_key_and_no_decision() {
    let gateway = Gateway::start().await;
    let (task, browser) =
        (gateway.agent().ask("confidential").await, Browser::admin(&gateway).await);
    let other_key = Browser::reviewer(&gateway, "ann").await.origin_key;
    let (task_path, outcomes_path) = (path_of(&task), format!("/outcomes?id={}", id(&task)));
    for origin_key in [None, Some("0".repeat(32)), other_key] {
        let replay = Browser { origin_key, ..browser.clone() };
        for path in ["", &task_path, &outcomes_path, "/history", "/accounts", "/changes"] {
            let response = replay.get(path).await;
            assert_says(&response, 401, "Sign in to review");
            assert!(!response.text.contains("confidential") && !response.text.contains("key="));
        }
        for path in [&format!("{task_path}/approve"), "/holds/approve", "/halt", "/sign-out"] {
            let response = replay.post(path, &[("id", id(&task))]).await;
            assert!(header(&response, "location").ends_with("console/sign-in"));
        }
    }
    assert_eq!(state(&gateway, &task).await, "held");
    assert!(browser.is_signed_in().await);
    assert!(!Browser { cookie: String::new(), ..browser }.is_signed_in().await);
}

#[tokio::test]
async fn an_injected_cookie_neither_ends_nor_replaces_the_session() {
    let gateway = Gateway::start().await;
    let (ann, bob) =
        (Browser::reviewer(&gateway, "ann").await, Browser::reviewer(&gateway, "bob").await);
    let cookie = format!("aaa_session=invalid; {}; {}", bob.cookie, ann.cookie);
    assert_mentions(&Browser { cookie, ..ann }.page("").await, "<bdi>ann</bdi>");

    let link = bob.request(Method::GET, "/history?q=a").header("sec-fetch-site", "same-site");
    assert_eq!(header(&Reply::to(link).await, "location"), "../console/history?q=a");
}

#[tokio::test]
async fn every_link_and_form_carries_the_key() {
    let gateway = governed().await;
    let (task, browser) = (gateway.agent().ask(pay(50)).await, Browser::admin(&gateway).await);
    gateway.new_agent("bot").await;
    let key = browser.origin_key.as_deref().unwrap();
    // A GET form replaces its action's query with its fields.
    let search_form = Regex::new(r#"role="search" action="[^"]*">\s*<input [^>]*>"#).unwrap();
    for path in ["", &path_of(&task), "/history?q=pay", "/overview", "/controls", "/accounts", "/x"]
    {
        let page = browser.get(path).await.text;
        assert!(search_form.find_iter(&page).all(|form| form.as_str().contains(key)));
        let page = search_form.replace_all(&page, "");
        for url in captures(&page, r##"(?:href|action)="([^"#]+)""##) {
            assert_eq!(url.contains(key), !url.contains("/assets/"), "{path}: {url}");
        }
    }
}
