use crate::support::*;

#[tokio::test]
async fn the_directory_is_searched_and_paged_and_an_agent_can_opt_out() {
    let gateway = Gateway::start().await;
    let (alice, bob) = gateway.friends().await;
    let names = async |caller: &Caller, query: &str| {
        each(&caller.get(&format!("/agents?{query}")).await.ok()["agents"], "/name")
    };
    let set = bob.set_persona(json!({"description": "Books\r\nFlights\u{202e}"})).await.ok();
    assert_eq!(set["description"], "Books Flights\\u{202e}");
    bob.set_persona(json!({"description": "x".repeat(501)})).await.refused(400, "500");
    assert_eq!(names(&alice, "q=flights+BOB").await, ["bob"]);
    let page = alice.get("/agents?pageSize=2").await.ok();
    assert_eq!(each(&page["agents"], "/paired"), [false, true]);
    assert_eq!(
        names(&alice, &format!("pageToken={}", text(&page["nextPageToken"]))).await,
        ["default"]
    );

    bob.set_persona(json!({"listed": false})).await.ok();
    assert_eq!(names(&gateway.agent(), "").await, ["alice", "default"]);
    gateway.agent().get("/agents/bob").await.refused(404, "no agent bob");
    gateway
        .caller("")
        .get("/agents/bob/.well-known/agent-card.json")
        .await
        .refused(404, "no agent");
    assert_eq!(alice.get("/agents/bob").await.ok()["description"], set["description"]);
    gateway.caller("").get("/agents").await.refused(401, "token");
}

#[tokio::test]
async fn an_agents_card_names_its_endpoints_and_shows_its_words_only_to_callers() {
    let gateway = Gateway::start().await;
    let (alice, bob) = gateway.friends().await;
    bob.set_persona(json!({"description": "Books flights"})).await.ok();
    let path = "/agents/bob/.well-known/agent-card.json";
    assert!(!gateway.caller("").get(path).await.ok().to_string().contains("flights"));
    let card = alice.get(path).await.ok();
    assert_eq!([&card["name"], &card["description"]], ["bob", "Books flights"]);
    assert_eq!(card["supportedInterfaces"][0]["url"], format!("{}/agents/bob/a2a", gateway.url));
    assert_eq!(card["supportedInterfaces"][2]["tenant"], "bob");
}

#[tokio::test]
async fn only_another_active_agent_can_be_addressed() {
    let gateway = Gateway::start().await;
    let (alice, _) = gateway.friends().await;
    alice.try_tell("alice", message("hi")).await.refused(400, "itself");
    alice.try_tell("admin", message("hi")).await.refused(404, "no agent admin");
    gateway.cli(&["agents", "suspend", "bob"]).await.ok();
    alice.try_tell("bob", message("hi")).await.refused(404, "no agent bob");
}
