//! What was revoked stays revoked.

use super::*;

async fn revoke_and_reissue(gateway: &Gateway, account_path: &str) -> Caller {
    gateway.admin().post(&format!("/operator/{account_path}/revoke"), "").await.ok();
    rotate_token(gateway, account_path).await
}

async fn rotate_token(gateway: &Gateway, account_path: &str) -> Caller {
    let issued = gateway.admin().post(&format!("/operator/{account_path}/rotate"), "").await.ok();
    gateway.caller(text(&issued["token"]))
}

#[tokio::test]
async fn a_new_token_revives_nothing_that_a_revoked_reviewer_approved() {
    let rules = format_rule("payments", r#"text == "pay""#, "hold", "approvals = 2");
    let gateway = Setup::new().await.rules(&rules).start().await;
    let (agent, ann) = (gateway.agent(), gateway.new_reviewer("ann").await);
    let (sealed, voted) = (agent.ask("deploy").await, agent.ask("pay").await);
    approve_standing(&ann, &sealed, "action").await.ok();
    ann.approve(&voted).await.ok();
    gateway.cli(&["reviewers", "link", "ann", "--telegram", "7"]).await.ok();
    let count_links = async || gateway.database().count("accounts WHERE telegram_user = 7").await;

    rotate_token(&gateway, "reviewers/ann").await;
    assert_eq!(summarize(&agent.ask("deploy").await), "SEAL standing_approval");
    assert_eq!(count_links().await, 1);

    let ann = revoke_and_reissue(&gateway, "reviewers/ann").await;
    assert_eq!(summarize(&agent.ask("deploy").await), "HOLD_888 no_judge");
    assert_eq!(count_links().await, 0);
    redeem_task(&agent, &sealed).await.refused(409, "withdrawn");
    assert_eq!(gateway.admin().inspect(&voted).await["approvals"], json!([]));
    assert_eq!(gateway.admin().approve(&voted).await.ok()["state"], "held");
    assert_eq!(ann.approve(&voted).await.ok()["state"], "sealed");
    redeem_task(&agent, &voted).await.ok();
}

#[tokio::test]
async fn a_new_token_revives_no_receipt_or_standing_approval_of_a_revoked_agent() {
    let gateway = Gateway::start().await;
    let sealed = gateway.new_agent("bob").await.ask("deploy").await;
    approve_standing(&gateway.admin(), &sealed, "action").await.ok();
    let bob = revoke_and_reissue(&gateway, "agents/bob").await;
    redeem_task(&bob, &sealed).await.refused(409, "its agent was revoked");
    assert_eq!(summarize(&send_joining(&bob, "deploy").await), "HOLD_888 no_judge");
}

#[tokio::test]
async fn a_new_token_delivers_no_message_that_the_revoked_one_sent() {
    let gateway = Gateway::start().await;
    let (alice, bob) = gateway.friends().await;
    alice.tell("bob", "before").await;
    revoke_and_reissue(&gateway, "agents/alice").await.tell("bob", "after").await;
    assert_eq!(words(&bob.inbox("all=true").await), ["after"]);
    assert_eq!(words(list(&bob.get("/agents/me/messages").await.ok()["messages"])), ["after"]);
}

async fn hire_agent(gateway: &Gateway, name: &str) -> Reply {
    let hire = json!({"name": name, "description": "Books flights"});
    gateway.admin().post("/operator/hires", hire).await
}

#[tokio::test]
async fn approving_a_hire_lifts_no_suspension_by_an_admin() {
    let gateway = Gateway::start().await;
    let admin = gateway.admin();
    for (name, actions) in [("bob", &["suspend"][..]), ("cy", &["resume", "suspend"])] {
        let hire = hire_agent(&gateway, name).await.ok();
        for action in actions {
            admin.post(&format!("/operator/agents/{name}/{action}"), "").await.ok();
        }
        admin.approve(&json!({"id": hire["request"]})).await.ok();
        let agent = gateway.caller(text(&hire["token"]));
        agent.try_ask("work").await.refused(403, "suspended");
        admin.post(&format!("/operator/agents/{name}/resume"), "").await.ok();
        agent.try_ask("work").await.ok();
    }
}

#[tokio::test]
async fn a_hire_is_stored_whole_or_not_at_all() {
    let gateway = Gateway::start().await;
    let database = gateway.database();
    database.execute("ALTER TABLE tasks ADD CONSTRAINT injected CHECK (sender <> 'bob')").await;
    assert_eq!(hire_agent(&gateway, "bob").await.status, 500);
    assert_eq!(database.count("accounts WHERE name = 'bob'").await, 0);
    assert_eq!(database.activity().await, Vec::<Value>::new());

    database.execute("ALTER TABLE tasks DROP CONSTRAINT injected").await;
    hire_agent(&gateway, "bob").await.ok();
    for name in ["bob", "default"] {
        hire_agent(&gateway, name).await.refused(409, "is taken");
    }
    assert_eq!(
        each(&database.activity().await.into(), "/kind"),
        ["account_created", "persona_set", "ruled"]
    );
    gateway.cli(&["audit", "verify"]).await.ok();
}
