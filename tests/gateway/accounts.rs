use axum::http::Method;

use crate::support::*;

async fn list_with(gateway: &Gateway, bearer: &str, key: &str) -> Reply {
    Reply::to(
        gateway.caller(bearer).request(Method::GET, "/a2a/rest/tasks").header("x-a2a-key", key),
    )
    .await
}

#[tokio::test]
async fn either_header_will_do_but_two_callers_in_one_request_are_refused() {
    let gateway = Setup::new().await.env("A2A_API_KEY", "key-of-the-default-agent").start().await;
    let other = gateway.new_agent("other").await.token;
    gateway.agent().ask("deploy").await;
    let key = "key-of-the-default-agent";
    for (bearer, key, tasks) in [
        ("", key, 1),
        (AGENT_TOKEN, key, 1),
        ("stale", key, 1),
        (&other, "stale", 0),
        ("", &other, 0),
    ] {
        assert_eq!(list_with(&gateway, bearer, key).await.ok()["totalSize"], tasks);
    }
    for bearer in [&other, ADMIN_TOKEN] {
        list_with(&gateway, bearer, key).await.refused(401, "different callers");
    }
    let refused = list_with(&gateway, "wrong", "wrong").await.refused(401, "not valid");
    assert!(refused.headers["www-authenticate"].to_str().unwrap().starts_with("Bearer"));
}

#[tokio::test]
async fn changes_to_an_account_reach_every_replica() {
    let first = Gateway::start().await;
    let second = first.setup.start().await;
    let act = async |action: &str| {
        first.admin().post(&format!("/operator/agents/Bot/{action}"), "").await.ok()
    };
    let becomes = async |token: &str, status: u16| {
        assert_eq!(first.caller(token).get("/a2a/rest/tasks").await.status, status);
        // Whatever the load, a request that starts two seconds later must see it.
        let deadline = std::time::Instant::now() + std::time::Duration::from_secs(2);
        until("the other replica", async || {
            let overdue = std::time::Instant::now() > deadline;
            let seen = second.caller(token).get("/a2a/rest/tasks").await.status == status;
            assert!(seen || !overdue);
            seen
        })
        .await;
    };

    let token = first.new_agent("bot").await.token;
    let task = second.caller(&token).ask("a new token works at once").await;
    act("suspend").await;
    becomes(&token, 403).await;
    act("resume").await;
    becomes(&token, 200).await;
    let rotated = text(&act("rotate").await["token"]).to_owned();
    becomes(&token, 401).await;
    assert_eq!(second.caller(&rotated).reread(&task).await, task);
    assert_eq!(act("revoke").await["revoked"], true);
    becomes(&rotated, 401).await;

    first.admin().post("/operator/agents", json!({"name": "BOT"})).await.refused(409, "taken");
    let kinds = each(&first.database().activity().await.into(), "/kind");
    assert_eq!(
        kinds,
        [
            "account_created",
            "ruled",
            "account_suspended",
            "account_resumed",
            "token_rotated",
            "token_revoked"
        ]
    );
    let kept = first.database().dump().await + &first.log() + &first.banner;
    assert!(
        [&token, &rotated, AGENT_TOKEN, ADMIN_TOKEN].iter().all(|token| !kept.contains(*token))
    );
}

#[tokio::test]
async fn checking_a_token_does_not_read_the_accounts() {
    let gateway = Gateway::start().await;
    let agent = gateway.new_agent("bot").await;
    let mut locker = gateway.database().connect().await;
    sqlx::raw_sql("BEGIN; LOCK TABLE accounts").execute(&mut locker).await.unwrap();
    assert_eq!(agent.verdict_on("deploy").await, "HOLD_888");
}

#[tokio::test]
async fn only_admins_manage_accounts() {
    let gateway = Gateway::start().await;
    for caller in [gateway.agent(), gateway.new_reviewer("ann").await] {
        caller.post("/operator/reviewers", json!({"name": "friend"})).await.refused(403, "admin");
        caller.post("/operator/reviewers/ann/rotate", "").await.refused(403, "admin");
        caller.post("/operator/agents/default/suspend", "").await.refused(403, "admin");
        caller.get("/operator/agents").await.refused(403, "admin");
    }
    let deputy = gateway
        .admin()
        .post("/operator/reviewers", json!({"name": "deputy", "admin": true}))
        .await
        .ok();
    let reviewers = gateway.caller(text(&deputy["token"])).get("/operator/reviewers").await.ok();
    assert_eq!(each(&reviewers["reviewers"], "/role"), ["admin", "reviewer", "admin"]);
}

#[tokio::test]
async fn what_cannot_be_done_to_an_account_is_explained() {
    let gateway = Gateway::start().await;
    for (path, body, status, cause) in [
        ("agents", json!({"name": "a b"}), 400, "not a name"),
        ("agents", json!({"name": "me"}), 400, "reserved"),
        ("agents", json!({"name": "jwt:ann"}), 400, "reserved"),
        ("agents", json!({"name": "root", "admin": true}), 400, "cannot be an admin"),
        ("agents", json!({}), 400, "missing field `name`"),
        ("agents/nobody/revoke", json!({}), 404, "no agent nobody"),
        ("agents/default/rotate", json!({}), 409, "A2A_TOKEN"),
        ("reviewers/admin/revoke", json!({}), 409, "AAA_ADMIN_TOKEN"),
        ("reviewers/admin/suspend", json!({}), 409, "cannot be suspended"),
    ] {
        gateway.admin().post(&format!("/operator/{path}"), body).await.refused(status, cause);
    }
}

#[tokio::test]
async fn a_named_accounts_token_cannot_be_a_built_in_one_too() {
    let gateway = Gateway::start().await;
    let token = gateway.new_reviewer("ann").await.token;
    assert_mentions(
        &gateway.setup.clone().env("AAA_ADMIN_TOKEN", token).run(&["serve"]).await.stderr,
        "is the token of ann",
    );
}
