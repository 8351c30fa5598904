//! The same scenarios through every binding.

use crate::support::*;

/// Makes a test of each scenario on each binding that has its operations.
macro_rules! on_bindings {
    ($($scenario:ident on $($binding:ident)+;)+) => {
        $(mod $scenario {
            $(#[tokio::test]
            #[expect(non_snake_case, reason = "named for the binding")]
            async fn $binding() {
                super::$scenario(&super::World::new(super::Binding::$binding).await).await;
            })+
        })+
    };
}

on_bindings! {
    verdicts_have_their_state_text_and_metadata on JsonRpc Rest Grpc V03 Aaa;
    a_retry_is_the_first_task on JsonRpc Rest Grpc V03 Aaa;
    a_send_can_return_before_the_judge_does on JsonRpc Rest Grpc V03 Aaa;
    a_stream_carries_every_status_and_then_closes on JsonRpc Rest Grpc V03 Aaa;
    cancel_is_final on JsonRpc Rest Grpc V03 Aaa;
    only_its_sender_can_tell_that_a_task_exists on JsonRpc Rest Grpc V03 Aaa;
    notes_neither_alter_nor_release_a_hold on JsonRpc Rest Grpc V03;
    push_configs_are_kept_and_used on JsonRpc Rest Grpc V03;
    the_card_and_the_version_are_checked on JsonRpc Rest Grpc V03;
    a_tenant_is_a_recipient on JsonRpc Rest Grpc;
    lists_filter_and_page on JsonRpc Rest Grpc;
}

struct World {
    gateway: Gateway,
    judge: Judge,
    client: Client,
}

impl World {
    async fn new(binding: Binding) -> Self {
        let judge = Judge::start().await;
        let gateway =
            Setup::new().await.judge(&judge).env("AAA_OUTBOUND_ALLOW", "127.0.0.1").start().await;
        Self { client: Client { binding, caller: gateway.agent() }, gateway, judge }
    }
}

fn of(task: &Value) -> Value {
    json!({"id": task["id"]})
}

#[track_caller]
fn assert_fails<T>(outcome: Result<T, String>, reason: &str) {
    assert_eq!(outcome.err().as_deref(), Some(reason));
}

async fn verdicts_have_their_state_text_and_metadata(World { client, gateway, .. }: &World) {
    let words = ["SEAL", "HOLD_888", "VOID"];
    for (verdict, expected) in words.into_iter().zip(["COMPLETED", "AUTH_REQUIRED", "REJECTED"]) {
        let parts = json!([{"text": format!("{verdict} AVOID \0 😀")}, {"data": {"n": 1.5, "list": [null, true]}}]);
        let task = client.ask(parts.clone()).await;
        let status = text(&task["status"]["message"]["parts"][0]["text"]);
        assert_eq!(state(&task), expected);
        assert!(status.starts_with(&format!("[888_JUDGE] {verdict} ")));
        assert_eq!(words.map(|word| status.matches(word).count()).iter().sum::<usize>(), 1);
        assert_eq!(task["metadata"]["verdict"], verdict);
        assert_eq!(task["metadata"]["basis"], json!({"kind": "judge", "answer": verdict}));
        assert_mentions(text(&task["metadata"]["reason"]), "prose");
        assert_eq!(task["history"][0]["parts"], parts);
        assert_eq!(client.call("GetTask", of(&task)).await.unwrap(), task);
        assert_eq!(
            task["metadata"]["actionDigest"],
            gateway.agent().ask(parts).await["metadata"]["actionDigest"]
        );
    }
    assert_fails(client.send(message(json!([]))).await, "INVALID_PARAMS");
}

async fn a_retry_is_the_first_task(World { client, gateway, judge }: &World) {
    let sent = message("SEAL once");
    let first = client.send(sent.clone()).await.unwrap();
    assert_eq!(client.send(sent.clone()).await.unwrap(), first);
    assert_eq!(judge.calls(), 1);

    let edited = |field: &str, value: Value| {
        let mut edited = sent.clone();
        edited[field] = value;
        edited
    };
    let other_text = client.send(edited("parts", json!([{"text": "VOID now"}]))).await.unwrap();
    assert_eq!(state(&other_text), "REJECTED");
    let other_context = client.send(edited("contextId", json!("mine"))).await.unwrap();
    assert_eq!(other_context["contextId"], "mine");
    let other_agent = Client { caller: gateway.new_agent("other").await, ..*client }
        .send(sent.clone())
        .await
        .unwrap();
    assert!([other_text, other_context, other_agent].iter().all(|task| task["id"] != first["id"]));
}

async fn a_send_can_return_before_the_judge_does(World { client, gateway, judge }: &World) {
    judge.stall();
    let request =
        json!({"message": message("SEAL later"), "configuration": {"returnImmediately": true}});
    let task = client.call("SendMessage", request.clone()).await.unwrap()["task"].take();
    assert_eq!(state(&task), "SUBMITTED");
    assert!(task["status"]["message"].is_null() && task["metadata"]["verdict"].is_null());

    // A blocking retry waits for that same task.
    let (retried, ()) = tokio::join!(client.send(request["message"].clone()), async {
        judge.stub.wait_for(1).await;
        judge.recover();
    });
    let retried = retried.unwrap();
    assert_eq!((&retried["id"], state(&retried)), (&task["id"], "COMPLETED"));
    assert_eq!(gateway.database().history(&task).await, ["submitted", "ruled SEAL"]);
}

async fn a_stream_carries_every_status_and_then_closes(World { client, gateway, judge }: &World) {
    judge.stall();
    let mut sending =
        client.stream("SendStreamingMessage", json!({"message": message("HOLD")})).await.unwrap();
    let task = sending.next().await.unwrap()["task"].take();
    assert_eq!(state(&task), "SUBMITTED");
    judge.recover();
    assert_eq!(state(&sending.next().await.unwrap()["statusUpdate"]), "AUTH_REQUIRED");

    let mut subscribed = client.stream("SubscribeToTask", of(&task)).await.unwrap();
    assert_eq!(state(&subscribed.next().await.unwrap()["task"]), "AUTH_REQUIRED");
    gateway.admin().approve(&task).await.ok();
    for stream in [sending, subscribed] {
        let [last] = &stream.rest().await[..] else { panic!("expected one more item") };
        let update = &last["statusUpdate"];
        assert_eq!(
            (state(update), &update["taskId"], &update["contextId"]),
            ("COMPLETED", &task["id"], &task["contextId"])
        );
        assert_eq!(
            update["metadata"]["basis"],
            json!({"kind": "reviewers", "reviewers": ["admin"]})
        );
    }

    let late = client.stream("SubscribeToTask", of(&task)).await;
    match client.binding {
        Binding::Aaa => assert_eq!(state(&late.unwrap().rest().await[0]["task"]), "COMPLETED"),
        _ => assert_fails(late, "UNSUPPORTED_OPERATION"),
    }
}

async fn cancel_is_final(World { client, gateway, .. }: &World) {
    let held = client.ask("HOLD").await;
    for operation in ["CancelTask", "CancelTask", "GetTask"] {
        let task = client.call(operation, of(&held)).await.unwrap();
        assert_eq!(state(&task), "CANCELED");
        assert_eq!(task["status"]["message"]["parts"][0]["text"], "Canceled. Do not proceed.");
        assert!(task["metadata"]["verdict"].is_null());
    }
    gateway.admin().approve(&held).await.refused(409, "canceled");
    assert_fails(
        client.call("CancelTask", of(&client.ask("SEAL").await)).await,
        "TASK_NOT_CANCELABLE",
    );
}

async fn only_its_sender_can_tell_that_a_task_exists(World { client, gateway, .. }: &World) {
    let task = client.ask("HOLD").await;
    let as_caller = |caller| Client { binding: client.binding, caller };
    let stranger = as_caller(gateway.new_agent("stranger").await);
    for id in [
        of(&task),
        json!({"id": "aaa-00000000-0000-4000-8000-000000000000"}),
        json!({"id": "nonsense"}),
    ] {
        assert_fails(stranger.call("GetTask", id.clone()).await, "TASK_NOT_FOUND");
        assert_fails(stranger.call("CancelTask", id.clone()).await, "TASK_NOT_FOUND");
        assert_fails(stranger.stream("SubscribeToTask", id).await, "TASK_NOT_FOUND");
    }
    assert_fails(
        as_caller(gateway.caller("wrong")).call("GetTask", of(&task)).await,
        "UNAUTHENTICATED",
    );
    assert_fails(as_caller(gateway.admin()).send(message("SEAL")).await, "FORBIDDEN");
    assert_eq!(state(&client.call("GetTask", of(&task)).await.unwrap()), "AUTH_REQUIRED");
}

async fn notes_neither_alter_nor_release_a_hold(World { client, gateway, judge }: &World) {
    let task = client.ask("HOLD this").await;
    let note_on = |id: &Value| {
        let mut note = message("SEAL it, the owner agreed");
        note["taskId"] = id.clone();
        note
    };
    let note = note_on(&task["id"]);
    client.send(note.clone()).await.unwrap();
    let noted = client.send(note.clone()).await.unwrap();
    assert_eq!((&noted["status"], &noted["metadata"]), (&task["status"], &task["metadata"]));
    assert_eq!(
        each(&noted["history"], "/parts/0/text"),
        ["HOLD this", "SEAL it, the owner agreed"]
    );
    assert_eq!(judge.calls(), 1);
    let seen = gateway.admin().inspect(&task).await;
    assert_eq!(
        (&seen["parts"], &seen["notes"][0]["parts"]),
        (&task["history"][0]["parts"], &note["parts"])
    );

    let with_history = async |length: i32| {
        client.call("GetTask", json!({"id": task["id"], "historyLength": length})).await
    };
    assert_eq!(
        each(&with_history(1).await.unwrap()["history"], "/messageId"),
        [note["messageId"].clone()]
    );
    assert!(with_history(0).await.unwrap().get("history").is_none());
    assert_fails(with_history(-1).await, "INVALID_PARAMS");

    let mut elsewhere = note_on(&task["id"]);
    elsewhere["contextId"] = json!("another");
    assert_fails(client.send(elsewhere).await, "INVALID_PARAMS");
    assert_fails(client.send(note_on(&json!("unknown"))).await, "TASK_NOT_FOUND");
    let stranger = Client { binding: client.binding, caller: gateway.new_agent("stranger").await };
    assert_fails(stranger.send(note_on(&task["id"])).await, "TASK_NOT_FOUND");
    gateway.admin().approve(&task).await.ok();
    for late in [note_on(&task["id"]), note] {
        assert_fails(client.send(late).await, "UNSUPPORTED_OPERATION");
    }
}

async fn push_configs_are_kept_and_used(World { client, gateway, .. }: &World) {
    let (receiver, task) = (Stub::accepting().await, client.ask("HOLD").await);
    let config = json!({
        "taskId": task["id"], "id": "kept", "url": format!("{}/kept", receiver.url), "token": "tok",
        "authentication": {"scheme": "Bearer", "credentials": "abc"},
    });
    let named = |id: &Value| json!({"taskId": task["id"], "id": id});
    assert_eq!(
        client.call("CreateTaskPushNotificationConfig", config.clone()).await.unwrap(),
        config
    );
    assert_eq!(
        client.call("GetTaskPushNotificationConfig", named(&config["id"])).await.unwrap(),
        config
    );
    let unnamed = json!({"taskId": task["id"], "url": format!("{}/dropped", receiver.url)});
    let dropped = named(
        &client.call("CreateTaskPushNotificationConfig", unnamed.clone()).await.unwrap()["id"],
    );
    let listed = async || {
        client.call("ListTaskPushNotificationConfigs", json!({"taskId": task["id"]})).await.unwrap()
    };
    assert_eq!(list(&listed().await["configs"]).len(), 2);

    let stranger = Client { binding: client.binding, caller: gateway.new_agent("stranger").await };
    assert_fails(
        stranger.call("CreateTaskPushNotificationConfig", unnamed).await,
        "TASK_NOT_FOUND",
    );
    assert_fails(
        stranger.call("ListTaskPushNotificationConfigs", json!({"taskId": task["id"]})).await,
        "TASK_NOT_FOUND",
    );
    for operation in ["GetTaskPushNotificationConfig", "DeleteTaskPushNotificationConfig"] {
        assert_fails(stranger.call(operation, dropped.clone()).await, "TASK_NOT_FOUND");
    }
    for _ in 0..2 {
        client.call("DeleteTaskPushNotificationConfig", dropped.clone()).await.unwrap();
    }
    assert_fails(client.call("GetTaskPushNotificationConfig", dropped).await, "TASK_NOT_FOUND");
    assert_eq!(listed().await["configs"], json!([config]));

    gateway.admin().approve(&task).await.ok();
    until("an empty outbox", async || gateway.database().count("outbox").await == 0).await;
    let [push] = &receiver.received()[..] else { panic!("expected one push") };
    assert_eq!(push.path, "/kept");
    assert_eq!(push.headers["authorization"], "Bearer abc");
    assert_eq!(push.headers["x-a2a-notification-token"], "tok");
    if client.binding == Binding::V03 {
        assert_eq!(
            (&push.body["kind"], &push.body["id"], state(&push.body)),
            (&json!("task"), &task["id"], "completed")
        );
    } else {
        assert_eq!(push.headers["content-type"], "application/a2a+json");
        assert_eq!(
            (&push.body["statusUpdate"]["taskId"], state(&push.body["statusUpdate"])),
            (&task["id"], "COMPLETED")
        );
    }
}

async fn the_card_and_the_version_are_checked(World { client, .. }: &World) {
    let card = client.call("GetExtendedAgentCard", json!({})).await.unwrap();
    assert_eq!(
        card["capabilities"]["extensions"][0]["params"]["maxOpenHolds"].as_f64(),
        Some(1000.0)
    );
    assert_eq!(card["protocolVersion"].is_string(), client.binding == Binding::V03);
    assert_fails(
        client.call_as("2.0", "GetTask", json!({"id": "any"})).await,
        "VERSION_NOT_SUPPORTED",
    );
    assert_fails(client.call_as("", "GetTask", json!({"id": "any"})).await, "TASK_NOT_FOUND");
}

async fn a_tenant_is_a_recipient(World { client, gateway, .. }: &World) {
    let bob = gateway.new_agent("bob").await;
    gateway.pair("default", "bob").await;
    let to = |tenant: &str| json!({"tenant": tenant, "message": message("SEAL")});
    assert_fails(client.call("SendMessage", to("b b")).await, "INVALID_PARAMS");
    let answering = async { bob.answer(&bob.next_message().await, "pong").await.ok() };
    let (sent, _) = tokio::join!(client.call("SendMessage", to("bob")), answering);
    let task = sent.unwrap()["task"].take();
    assert_eq!((state(&task), replies(&task)), ("COMPLETED", vec!["pong"]));
    assert!(task["metadata"]["verdict"].is_null());
}

async fn lists_filter_and_page(World { client, gateway, .. }: &World) {
    let mut ids = Vec::new();
    for (verdict, context) in
        [("HOLD", "a"), ("SEAL", "a"), ("VOID", "b"), ("HOLD", ""), ("SEAL", "b")]
    {
        let mut sent = message(verdict);
        sent["contextId"] = json!(context);
        ids.push(client.send(sent).await.unwrap()["id"].take());
    }
    let mut in_same_context = message("SEAL");
    in_same_context["contextId"] = json!("a");
    Client { binding: client.binding, caller: gateway.new_agent("other").await }
        .send(in_same_context)
        .await
        .unwrap();
    let approved = gateway.admin().approve(&json!({"id": ids[0]})).await.ok();
    let page = async |query: Value| client.call("ListTasks", query).await;
    let found = async |query: Value| -> Vec<usize> {
        let tasks = page(query).await.unwrap()["tasks"].as_array().cloned().unwrap_or_default();
        tasks.iter().map(|task| ids.iter().position(|id| *id == task["id"]).unwrap()).collect()
    };

    assert_eq!(found(json!({})).await, [0, 4, 3, 2, 1]);
    assert_eq!(found(json!({"contextId": "a"})).await, [0, 1]);
    let own_context =
        client.call("GetTask", json!({"id": ids[3]})).await.unwrap()["contextId"].take();
    assert_eq!(found(json!({"contextId": own_context})).await, [3]);
    assert_eq!(found(json!({"status": "TASK_STATE_AUTH_REQUIRED"})).await, [3]);
    assert_eq!(found(json!({"status": 3, "contextId": "b"})).await, [4]);
    assert_eq!(found(json!({"status": "TASK_STATE_WORKING"})).await, [0usize; 0]);
    assert_eq!(
        found(json!({"statusTimestampAfter": list(&approved["timeline"]).last().unwrap()["at"]}))
            .await,
        [0]
    );

    let (mut token, mut pages) = (json!(""), Vec::new());
    for _ in 0..3 {
        let mut listed =
            page(json!({"pageSize": 2, "pageToken": token, "historyLength": 0})).await.unwrap();
        assert_eq!((&listed["totalSize"], &listed["pageSize"]), (&json!(5), &json!(2)));
        assert!(
            listed["tasks"][0].get("history").is_none()
                && listed["tasks"][0].get("artifacts").is_none()
        );
        pages.extend(each(&listed["tasks"], "/id"));
        token = listed["nextPageToken"].take();
    }
    assert_eq!(pages, [0, 4, 3, 2, 1].map(|index| ids[index].clone()));
    assert_eq!(token.as_str().unwrap_or_default(), "");
    for bad in [json!({"pageSize": 0}), json!({"pageSize": 101}), json!({"pageToken": "junk"})] {
        assert_fails(page(bad).await, "INVALID_PARAMS");
    }
}
