use futures_util::future::join_all;
use url::Url;

use super::*;

async fn link(gateway: &Gateway) -> String {
    let url: Url = gateway.cli(&["console"]).await.ok().trim().parse().unwrap();
    assert_eq!(url.path(), "/console/sign-in");
    url.query_pairs().next().unwrap().1.into_owned()
}

/// Where a browser that saw `page` goes next, without the origin key.
fn followed(page: &str, reply: &Reply) -> String {
    let location = header(reply, "location").split("?key=").next().unwrap();
    Url::parse(page).unwrap().join(location).unwrap().into()
}

#[tokio::test]
async fn a_session_works_on_every_replica_until_sign_out_and_only_its_hash_is_stored() {
    let first = Gateway::start().await;
    let second = first.setup.start().await;
    let (browser, link) = (Browser::admin(&first).await, link(&first).await);
    assert!(browser.at(&second).is_signed_in().await);

    let stored = first.database().dump().await;
    let token_digest = aaa_gateway::domain::Digest::of(ADMIN_TOKEN).to_string();
    for secret in [&browser.cookie, &link, &token_digest] {
        assert!(!stored.contains(&secret[secret.len() - 64..]));
    }
    assert_mentions(header(&browser.post("/sign-out", &[]).await, "set-cookie"), "Max-Age=0");
    assert!(!browser.at(&second).is_signed_in().await);
}

#[tokio::test]
async fn the_cookie_is_hidden_from_scripts_and_secure_under_https() {
    let gateway = Setup::new().await.env("AAA_PUBLIC_URL", "https://gate.test/aaa").start().await;
    let request = || Browser::signed_out(&gateway).request(Method::POST, "/sign-in");
    for (origin, secure) in [("https://gate.test", true), (&gateway.url, false)] {
        let reply =
            Reply::to(request().header("origin", origin).form(&[("token", ADMIN_TOKEN)])).await;
        let cookie = header(&reply, "set-cookie");
        assert_mentions(cookie, "HttpOnly; SameSite=Lax");
        assert_eq!(cookie.contains("Secure"), secure, "{cookie}");
    }
}

#[tokio::test]
async fn an_agent_cannot_review_whatever_name_it_claims() {
    let gateway = Gateway::start().await;
    let agent = gateway.new_agent("admin").await;
    let (task, stranger) = (agent.ask("deploy").await, Browser::signed_out(&gateway));
    let reply = stranger.post("/sign-in", &[("token", &agent.token)]).await;
    assert_says(&reply, 403, "needs a reviewer's token");
    assert!(!reply.headers.contains_key("set-cookie") && !reply.text.contains(&agent.token));
    assert_says(&stranger.post("/sign-in", &[("token", "wrong")]).await, 401, "not valid");
    agent.post("/console/links", "").await.refused(403, "reviewer");
    let posing = Browser { cookie: format!("aaa_session={}", agent.token), ..stranger };
    let reply = posing.decide(&task, "approve", &[("reviewer", "admin")]).await;
    assert_mentions(header(&reply, "location"), "/sign-in");
    assert_eq!(state(&gateway, &task).await, "held");

    let ann = Browser::reviewer(&gateway, "ann").await;
    ann.decide(&task, "approve", &[("reviewer", "admin")]).await;
    assert_eq!(gateway.admin().inspect(&task).await["basis"]["reviewers"], json!(["ann"]));
}

#[tokio::test]
async fn sessions_and_links_end_with_the_credential_behind_them() {
    let gateway = Gateway::start().await;
    for steps in [&["revoke"][..], &["rotate"], &["suspend", "resume"]] {
        let reviewer = gateway.new_reviewer(steps[0]).await;
        let browser = Browser::of(&gateway, &reviewer.token).await;
        let link = reviewer.post("/console/links", "").await.ok();
        let changes = browser.request(Method::GET, "/changes").send().await.unwrap();
        for step in steps {
            gateway
                .admin()
                .post(&format!("/operator/reviewers/{}/{step}", steps[0]), "")
                .await
                .ok();
        }
        assert!(!browser.is_signed_in().await, "{steps:?}");
        let link = text(&link["url"]).rsplit('=').next().unwrap();
        assert_says(&browser.post("/sign-in", &[("link", link)]).await, 401, "used up");
        Events::from_sse(changes).rest().await;
    }
}

#[tokio::test]
async fn the_first_admins_session_ends_when_the_setting_changes() {
    let gateway = Gateway::start().await;
    let browser = Browser::admin(&gateway).await;
    let changed = gateway.setup.clone().env("AAA_ADMIN_TOKEN", "another-token-of-the-admin");
    assert!(!browser.at(&changed.start().await).is_signed_in().await);
}

#[tokio::test]
async fn a_link_survives_previews_and_signs_in_once() {
    let gateway = Gateway::start().await;
    let (link, stranger) = (link(&gateway).await, Browser::signed_out(&gateway));
    let preview = stranger.get(&format!("/sign-in?link={link}")).await;
    assert!(preview.text.contains(&link) && !preview.headers.contains_key("set-cookie"));
    let as_cookie = Browser { cookie: format!("aaa_session={link}"), ..stranger.clone() };
    assert!(!as_cookie.is_signed_in().await);

    let fields = [("link", link.as_str())];
    let replies = join_all((0..8).map(|_| stranger.post("/sign-in", &fields))).await;
    assert_eq!(replies.iter().filter(|reply| reply.status == 303).count(), 1);
}

#[tokio::test]
async fn sessions_and_links_expire() {
    let gateway = Gateway::start().await;
    let browser = Browser::signing_in(&gateway, &[("link", &link(&gateway).await)]).await;
    let link = link(&gateway).await;
    assert!(browser.is_signed_in().await);
    gateway.database().execute("UPDATE console_passes SET expires_at = now()").await;
    assert!(!browser.is_signed_in().await);
    assert_says(&browser.post("/sign-in", &[("link", &link)]).await, 401, "expired");
}

#[tokio::test]
async fn a_banner_that_goes_to_a_log_has_no_link() {
    let gateway = Gateway::start().await;
    assert_mentions(&gateway.banner, &format!("{}/console\n", gateway.url));
    assert_eq!(gateway.database().count("console_passes").await, 0);
}

#[tokio::test]
async fn signing_in_leads_to_the_task_that_was_linked_and_never_off_the_console() {
    let gateway = Gateway::start().await;
    let (task, stranger) = (gateway.agent().ask("deploy").await, Browser::signed_out(&gateway));
    // The address bar of someone behind a proxy that strips `/aaa`.
    let (console, path) = ("https://gate.test/aaa/console", path_of(&task));
    let sign_in = followed(&format!("{console}{path}"), &stranger.get(&path).await);
    let form = stranger.page(sign_in.strip_prefix(console).unwrap()).await;
    let next = captures(&form, r#"name="next" value="([^"]*)""#)[0];
    let landing = async |next| {
        followed(
            &sign_in,
            &stranger.post("/sign-in", &[("token", ADMIN_TOKEN), ("next", next)]).await,
        )
    };
    assert_eq!(landing(next).await, format!("{console}{path}"));
    for next in ["https://other.test", "//other.test", "/../..", "/\\other", "/%2e%2e", "?\r\nx: y"]
    {
        assert_eq!(landing(next).await, console, "{next}");
    }
}

#[tokio::test]
async fn the_gateways_bare_address_leads_to_the_console() {
    let gateway = Gateway::start().await;
    let reply = gateway.caller("").get("/").await;
    assert_says(&reply, 200, "Sign in to review");
}
