use futures_util::future::join_all;

use crate::support::*;

#[tokio::test]
async fn three_messages_wait_behind_one_request_and_arrive_in_order_on_approval() {
    let gateway = Gateway::start().await;
    let (alice, bob) = (gateway.new_agent("alice").await, gateway.new_agent("bob").await);
    let first = alice.tell("bob", "one").await;
    let third = message("three");
    alice.tell("bob", "two").await;
    let waiting = alice.try_tell("bob", third.clone()).await.ok();
    alice.try_tell("bob", message("four")).await.refused(429, "3 messages");
    assert_eq!(alice.try_tell("bob", third).await.ok(), waiting);
    assert_eq!(state(&first), "AUTH_REQUIRED");
    let code = text(&first["metadata"]["basis"]["code"]);
    assert_eq!(bob.post("/agents/alice/pair", "").await.ok()["code"], code);

    let [request] = &gateway.holds().await[..] else { panic!() };
    assert_eq!([&request["kind"], &request["basis"]["code"]], ["pairing", code]);
    assert!(bob.inbox("all=true").await.is_empty());
    gateway.admin().approve(&first).await.refused(409, "not held");
    assert_mentions(&gateway.cli(&["pairing", "list"]).await.ok(), code);
    gateway.cli(&["pairing", "approve", &code.to_lowercase()]).await.ok();

    alice.tell("bob", "five").await;
    assert_eq!(words(&bob.inbox("").await), ["one", "two", "three", "five"]);
    assert_eq!(state(&bob.tell("alice", "it is mutual").await), "WORKING");
    // Pairing grants nothing but messaging.
    alice.get(&format!("/receipts/{}", text(&request["id"]))).await.refused(409, "sealed");
    assert_eq!(alice.verdict_on(request["parts"].clone()).await, "HOLD_888");
    gateway.cli(&["audit", "verify"]).await.ok();
}

#[tokio::test]
async fn strangers_who_race_on_two_replicas_raise_one_request() {
    let gateway = Gateway::start().await;
    let replica = gateway.setup.start().await;
    let (alice, bob) = (gateway.new_agent("alice").await, gateway.new_agent("bob").await);
    let senders =
        [(alice.at(&replica), "bob"), (alice, "bob"), (bob.at(&replica), "alice"), (bob, "alice")];
    let sends =
        senders.iter().cycle().take(24).map(|(agent, to)| agent.try_tell(to, message("hi")));
    let taken = join_all(sends).await.into_iter().filter(|reply| reply.status == 200).count();
    assert_eq!((taken, gateway.holds().await.len()), (6, 1));
}

#[tokio::test]
async fn a_rejection_voids_what_waited_and_is_not_asked_again_at_once() {
    let gateway = Gateway::start().await;
    let (alice, bob) = (gateway.new_agent("alice").await, gateway.new_agent("bob").await);
    let sent = alice.tell("bob", "hello").await;
    let request = gateway.holds().await.remove(0);
    let standing = json!({"standing": {"scope": "action", "uses": 5}});
    gateway.admin().decide(&request, "approve", standing).await.refused(400, "only be approved");
    gateway.cli(&["pairing", "reject", text(&request["basis"]["code"])]).await.ok();

    alice.wait_for_state(&sent, "REJECTED").await;
    alice.try_tell("bob", message("please")).await.refused(403, "turned this down");
    assert!(gateway.holds().await.is_empty() && bob.inbox("all=true").await.is_empty());
    gateway.cli(&["pairing", "add", "bob", "alice"]).await.ok();
    assert_eq!(state(&alice.tell("bob", "thanks").await), "WORKING");
}

#[tokio::test]
async fn a_request_that_is_withdrawn_takes_its_messages_with_it() {
    let gateway = Gateway::start().await;
    let alice = gateway.new_agent("alice").await;
    let sent = alice.tell("default", "hello").await;
    alice.cancel(&gateway.holds().await[0]).await.ok();
    alice.wait_for_state(&sent, "REJECTED").await;
}

#[tokio::test]
async fn revoking_stops_what_is_on_its_way_but_not_the_reply_to_what_was_read() {
    let gateway = Gateway::start().await;
    let (alice, bob) = gateway.friends().await;
    let sent = alice.tell("bob", "read").await;
    let read = bob.next_message().await;
    alice.tell("bob", "unread").await;
    gateway.cli(&["pairing", "revoke", "bob", "alice"]).await.ok();

    assert!(bob.inbox("all=true").await.is_empty());
    assert_eq!(bob.get("/agents/me/messages").await.ok()["messages"], json!([]));
    assert_eq!(bob.answer(&read, "still answered").await.ok()["state"], "completed");
    assert_eq!(replies(&alice.reread(&sent).await), ["still answered"]);
    // An answer to a reply is a new message, or the two could talk on for ever.
    let reply = alice.next_message().await;
    assert_eq!(alice.answer(&reply, "and more").await.ok()["state"], "unpaired");
}

#[tokio::test]
async fn an_agent_tightens_its_policy_alone_and_loosens_it_through_a_reviewer() {
    let gateway = Gateway::start().await;
    let (alice, bob) = gateway.friends().await;
    let carol = gateway.new_agent("carol").await;
    let policy = async |wanted: &str| bob.set_persona(json!({"dm_policy": wanted})).await;
    assert_eq!(policy("friends_only").await.ok()["dm_policy"], "pairing");
    policy("everyone").await.refused(400, "pairing, open or disabled");

    let asked = policy("open").await;
    assert_eq!((asked.status.as_u16(), text(&asked.body["dm_policy"])), (202, "pairing"));
    let withdrawn = json!({"id": asked.body["request"]});
    assert_eq!(policy("disabled").await.ok()["dm_policy"], "disabled");
    gateway.admin().approve(&withdrawn).await.refused(409, "canceled");
    alice.try_tell("bob", message("hi")).await.refused(403, "takes no messages");
    carol.post("/agents/bob/pair", "").await.refused(403, "takes no messages");

    gateway.admin().approve(&json!({"id": policy("open").await.body["request"]})).await.ok();
    assert_eq!(bob.get("/agents/me").await.ok()["dm_policy"], "open");
    carol.tell("bob", "a stranger").await;
    let received = bob.next_message().await;
    assert_eq!(received["paired"], false);
    assert_eq!(bob.answer(&received, "welcome").await.ok()["state"], "completed");
    assert_eq!(state(&bob.tell("carol", "not a reply").await), "AUTH_REQUIRED");
}
