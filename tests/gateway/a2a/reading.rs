//! What each binding accepts and how it answers, byte for byte.

use axum::http::Method;

use crate::support::*;

#[tokio::test]
async fn with_no_version_the_method_name_decides() {
    let gateway = Gateway::start().await;
    let (agent, params) = (gateway.agent(), json!({"message": message("hi")}));
    let current = agent.rpc("/a2a/", "SendMessage", params.clone()).await.ok();
    let older = agent.rpc("/a2a", "message/send", params.clone()).await.ok();
    assert_eq!(current["result"]["task"]["status"]["state"], "TASK_STATE_AUTH_REQUIRED");
    assert_eq!(older["result"]["status"]["state"], "auth-required");
    assert_eq!(older["result"]["id"], current["result"]["task"]["id"]);

    let mixed = agent.rpc("/a2a?A2A-Version=1.0.1", "message/send", params.clone()).await;
    assert_eq!(mixed.refused(200, "1.0 has no method").body["error"]["code"], -32601);
    agent
        .post("/a2a/rest/message:send?A2A-Version=0.3", params)
        .await
        .refused(400, "only on JSON-RPC");
}

#[tokio::test]
async fn protojson_is_read_in_all_its_spellings() {
    let gateway = Gateway::start().await;
    let request = json!({
        "message": {
            "message_id": "m", "context_id": "c", "task_id": "", "role": 1, "metadata": null, "extensions": null,
            "parts": [{"raw": "-_8", "media_type": "image/png", "unknown": 1}, {"data": null}],
        },
        "configuration": {"history_length": "5", "return_immediately": null},
    });
    let task = gateway.agent().post("/a2a/rest/message:send", request).await.ok()["task"].take();
    assert_eq!(task["contextId"], "c");
    assert_eq!(
        task["history"][0]["parts"],
        json!([{"raw": "+/8=", "mediaType": "image/png"}, {"data": null}])
    );

    let older = gateway.agent().rpc("/a2a", "tasks/get", json!({"id": task["id"]})).await.ok();
    let parts = json!([
        {"kind": "file", "file": {"bytes": "+/8=", "mimeType": "image/png"}},
        {"kind": "data", "data": {"value": null}},
    ]);
    assert_eq!(older["result"]["history"][0]["parts"], parts);
}

#[tokio::test]
async fn what_the_spec_requires_of_a_message_is_required() {
    let gateway = Gateway::start().await;
    for (field, value, cause) in [
        ("messageId", json!(""), "message.messageId is required"),
        ("role", json!(null), "message.role is required"),
        ("role", json!("ROLE_KING"), "not a role"),
        ("parts", json!([{"text": "a", "url": "b"}]), "message.parts[0]: a part holds exactly one"),
        ("parts", json!([{"raw": "!"}]), "not base64"),
        ("metadata", json!([]), "metadata must be an object"),
        ("contextId", json!("x".repeat(513)), "contextId is longer than 512"),
    ] {
        let mut sent = message("hi");
        sent[field] = value;
        let reply = gateway.agent().rpc("/a2a", "SendMessage", json!({"message": sent})).await;
        assert_eq!(reply.refused(200, cause).body["error"]["code"], -32602);
    }
}

#[tokio::test]
async fn rest_mirrors_the_media_type_and_confirms_the_extension() {
    let gateway = Gateway::start().await;
    let listing = || gateway.agent().request(Method::GET, "/a2a/rest/tasks");
    let plain = Reply::to(listing()).await;
    assert_eq!(plain.headers["content-type"], "application/json");
    assert!(!plain.headers.contains_key("a2a-extensions"));
    assert_eq!(
        plain.body,
        json!({"tasks": [], "nextPageToken": "", "pageSize": 50, "totalSize": 0})
    );

    let asking = listing()
        .header("accept", "application/a2a+json")
        .header("a2a-extensions", "urn:other, urn:aaa-gateway:verdict:v1");
    let named = Reply::to(asking).await;
    assert_eq!(named.headers["content-type"], "application/a2a+json");
    assert_eq!(named.headers["a2a-extensions"], "urn:aaa-gateway:verdict:v1");
}

#[tokio::test]
async fn a_get_never_cancels() {
    let gateway = Gateway::start().await;
    let task = gateway.agent().ask("hi").await;
    gateway
        .agent()
        .get(&format!("/a2a/rest/tasks/{}:cancel", text(&task["id"])))
        .await
        .refused(405, "POST");
    assert_eq!(gateway.agent().reread(&task).await, task);
}

#[tokio::test]
async fn grpc_never_rounds_a_number() {
    let gateway = Gateway::start().await;
    let grpc = Client { binding: Binding::Grpc, caller: gateway.agent() };
    let data = |data: Value| json!([{"data": data}]);
    assert_eq!(
        grpc.send(message(data(json!({"chat": 9007199254740992.0})))).await.unwrap_err(),
        "INVALID_PARAMS"
    );

    let whole = grpc.ask(data(json!({"n": 9007199254740991.0}))).await;
    assert_eq!(
        gateway.admin().inspect(&whole).await["parts"].to_string(),
        r#"[{"data":{"n":9007199254740991}}]"#
    );

    let large = gateway.agent().ask(data(json!({"chat": 9007199254740993u64}))).await;
    let read = grpc.call("GetTask", json!({"id": large["id"]})).await.unwrap();
    assert_eq!(read["history"][0]["parts"], data(json!({"chat": "9007199254740993"})));
}

#[tokio::test]
async fn grpc_can_list_a_task_that_is_too_deep_for_protobuf() {
    let gateway = Gateway::start().await;
    let deep = (0..55).fold(json!("core"), |inner, _| json!({"a": inner}));
    gateway.agent().ask(json!([{"data": deep}])).await;
    let listed = Client { binding: Binding::Grpc, caller: gateway.agent() }
        .call("ListTasks", json!({}))
        .await;
    assert_mentions(&listed.unwrap().to_string(), "core");
}

#[tokio::test]
async fn a_page_of_large_tasks_ends_early_and_loses_none() {
    let gateway = Gateway::start().await;
    for _ in 0..3 {
        gateway.agent().ask("x".repeat(900_000)).await;
    }
    let first = gateway.agent().get("/a2a/rest/tasks").await.ok();
    let second = gateway
        .agent()
        .get(&format!("/a2a/rest/tasks?pageToken={}", text(&first["nextPageToken"])))
        .await
        .ok();
    assert_eq!(
        (list(&first["tasks"]).len(), list(&second["tasks"]).len(), text(&second["nextPageToken"])),
        (2, 1, "")
    );
}
