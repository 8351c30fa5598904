//! Messages through each wire format.

use crate::support::*;

#[tokio::test]
async fn a_blocking_send_returns_the_reply_and_never_a_seal() {
    let gateway = Setup::new().await.rules(SEAL_ALL).env("AAA_REPLY_WAIT", "50s").start().await;
    let (alice, bob) = gateway.friends().await;
    let request = || json!({"message": message("ping")});
    for sending in [
        alice.calling("/agents/bob/a2a", "SendMessage", request()),
        alice.calling("/agents/BOB/a2a/", "message/send", request()),
        alice.posting("/a2a/rest/bob/message:send", request()),
    ] {
        let answering = async { bob.answer(&bob.next_message().await, "pong").await.ok() };
        let (sent, _) = tokio::join!(Reply::to(sending), answering);
        assert!(sent.text.contains("pong") && !sent.text.contains("SEAL"), "{}", sent.text);
    }
    // Its sender had each reply already.
    assert!(alice.inbox("all=true").await.is_empty());
    let listed = alice.get("/a2a/rest/bob/tasks?status=TASK_STATE_COMPLETED&includeArtifacts=true");
    let listed = listed.await.ok();
    assert_eq!(each(&listed["tasks"], "/artifacts/0/parts/0/text"), ["pong"; 3]);

    let id = text(&listed["tasks"][0]["id"]);
    alice.get(&format!("/receipts/{id}")).await.refused(409, "sealed");
    alice.get(&format!("/a2a/tasks/{id}")).await.refused(404, "no such task");
    alice.post(&format!("/a2a/tasks/{id}/cancel"), "").await.refused(404, "no such task");
    let addressed = json!({"tenant": "bob", "message": message("ping")});
    alice.rpc("/a2a/message/send", "SendMessage", addressed.clone()).await.refused(400, "verdicts");
    alice.rpc("/agents/default/a2a", "SendMessage", addressed).await.refused(200, "tenant");
}

#[tokio::test]
async fn a_blocking_send_gives_up_waiting_and_leaves_the_message_on_its_way() {
    let gateway = Setup::new().await.env("AAA_REPLY_WAIT", "100ms").start().await;
    let (alice, _) = gateway.friends().await;
    let sent = alice.post("/a2a/rest/bob/message:send", json!({"message": message("ping")})).await;
    let task = sent.ok()["task"].take();
    assert_eq!(state(&task), "WORKING");
    let mut note = message("and another thing");
    note["taskId"] = task["id"].clone();
    alice.try_tell("bob", note).await.refused(400, "same context");
}

#[tokio::test]
async fn a_stream_and_a_webhook_follow_a_message_from_pairing_to_reply() {
    let hook = Stub::accepting().await;
    let gateway = Setup::new().await.env("AAA_OUTBOUND_ALLOW", "127.0.0.1").start().await;
    let (alice, bob) = (gateway.new_agent("alice").await, gateway.new_agent("bob").await);
    let configuration = json!({"taskPushNotificationConfig": {"url": hook.url}});
    let request = json!({"message": message("ping"), "configuration": configuration});
    let stream = alice.posting("/a2a/rest/bob/message:stream", request).send().await.unwrap();
    gateway.pair("alice", "bob").await;
    bob.answer(&bob.next_message().await, "pong").await.ok();

    let [first, sent, reply, last] = &Events::from_sse(stream).rest().await[..] else { panic!() };
    let states = [&first["task"], &sent["statusUpdate"], &last["statusUpdate"]].map(state);
    assert_eq!(states, ["AUTH_REQUIRED", "WORKING", "COMPLETED"]);
    assert_eq!(reply["artifactUpdate"]["artifact"]["parts"][0]["text"], "pong");
    let pushes = hook.wait_for(3).await;
    assert_eq!(state(&pushes[1].body["statusUpdate"]), "WORKING");
    assert_eq!(replies(&pushes[2].body["task"]), ["pong"]);
}

#[tokio::test]
async fn openclaws_channel_hears_of_a_hold_or_a_refusal_as_an_error() {
    let (gateway, _judge) = Gateway::with_judge().await;
    let (alice, _) = gateway.friends().await;
    let send = async |path: &str, words: &str| {
        let request =
            json!({"message": message(words), "configuration": {"returnImmediately": true}});
        alice.rpc(path, "SendMessage", request).await
    };
    assert_eq!(
        send("/a2a/openclaw", "SEAL it").await.ok()["result"]["task"]["metadata"]["verdict"],
        "SEAL"
    );
    send("/a2a/openclaw", "VOID it")
        .await
        .refused(200, "VOID: this is refused. Do not proceed. Task aaa-");
    let held = send("/a2a/openclaw", "HOLD it").await.refused(200, "HOLD_888: ");
    assert_mentions(&held.text, text(&gateway.holds().await[0]["id"]));
    assert_eq!(
        state(&send("/agents/bob/a2a/openclaw", "hi").await.ok()["result"]["task"]),
        "WORKING"
    );
    send("/agents/default/a2a/openclaw", "hi").await.refused(200, "pairing request");
    send("/agents/nobody/a2a/openclaw", "hi").await.refused(200, "no agent nobody");
}
