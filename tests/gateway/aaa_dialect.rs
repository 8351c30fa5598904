//! The requests that the AAA dialect's clients send, and what they read from the replies.

use axum::http::Method;

use crate::support::*;

const SEND: &str = "/a2a/message/send";
const PUBLISHED_SEND: &str = r#"{
    "jsonrpc": "2.0", "id": 1, "method": "SendMessage",
    "params": {"message": {
        "role": "user", "parts": [{"kind": "text", "text": "test task: hello world"}],
        "messageId": "test-123", "taskId": "test-task-001", "contextId": "test-context-001"
    }}
}"#;

async fn with_dev_tokens(
    gateway: &Gateway,
    method: Method,
    path: &str,
    body: &'static str,
) -> Value {
    let request = gateway
        .caller("aaa-a2a-token-dev")
        .request(method, path)
        .header("x-a2a-key", "aaa-a2a-apikey-dev");
    Reply::to(
        request.header("A2A-Version", "1.0").header("content-type", "application/json").body(body),
    )
    .await
    .ok()
}

#[tokio::test]
async fn a_newcomers_first_hold_is_approved_across_a_crash() {
    let setup = Setup::bare().await;
    let mut gateway = setup.start_with(&["--dev"]).await;
    for fact in [&gateway.url, "ARIFOS_JUDGE_URL", "holds list"] {
        assert_mentions(&gateway.banner, fact);
    }
    let task = with_dev_tokens(&gateway, Method::POST, SEND, PUBLISHED_SEND).await["result"].take();
    assert_eq!(task["status"]["state"], "pending-human-review");
    assert_eq!(task["history"][0]["taskId"], "test-task-001");

    gateway.kill().await;
    gateway = setup.start_with(&["--dev"]).await;
    let id = text(&task["id"]);
    assert_mentions(&gateway.cli(&["holds", "list"]).await.ok(), id);
    gateway.cli(&["holds", "approve", id]).await.ok();

    let polled = with_dev_tokens(&gateway, Method::GET, &format!("/a2a/tasks/{id}"), "").await;
    for reading in [&polled, &polled["result"]] {
        assert_eq!(
            (&reading["id"], &reading["status"]["state"]),
            (&task["id"], &json!("completed"))
        );
        assert!(
            text(&reading["status"]["message"]["parts"][0]["text"]).starts_with("[888_JUDGE] SEAL")
        );
    }
    gateway.terminate();
    gateway.exited_cleanly().await;
}

#[tokio::test]
async fn a_send_has_this_shape() {
    let gateway = Gateway::start().await;
    let reply = gateway.agent().post(SEND, PUBLISHED_SEND).await;
    let task = &reply.body["result"];
    let varying = [
        (&task["id"], "ID"),
        (&task["status"]["timestamp"], "TIME"),
        (&task["metadata"]["expiresAt"], "TIME"),
    ];
    let stable = varying
        .iter()
        .fold(reply.text.clone(), |all, (value, name)| all.replace(text(value), name));
    insta::assert_json_snapshot!(stable.parse::<Value>().unwrap());
}

#[tokio::test]
async fn get_and_cancel_work_on_the_send_path() {
    let gateway = Gateway::start().await;
    let agent = gateway.agent();
    let task = agent.post(SEND, PUBLISHED_SEND).await.ok()["result"].take();
    assert_eq!(agent.rpc(SEND, "GetTask", json!({"id": task["id"]})).await.ok()["result"], task);
    let canceled =
        agent.rpc(SEND, "CancelTask", json!({"id": task["id"]})).await.ok()["result"].take();
    assert_eq!((&canceled["id"], &canceled["status"]["state"]), (&task["id"], &json!("canceled")));
    agent
        .rpc(SEND, "Frobnicate", json!({}))
        .await
        .refused(404, "SendMessage, GetTask and CancelTask");
}

#[tokio::test]
async fn a_client_with_no_message_id_makes_a_new_task_each_time_and_polls_by_post() {
    let gateway = Gateway::start().await;
    let agent = gateway.agent();
    let params =
        json!({"message": {"role": "user", "parts": [{"text": "no kind"}]}, "agent_id": "hermes"});
    let first = agent.rpc(SEND, "message/send", params.clone()).await.ok()["result"].take();
    let second = agent.rpc(SEND, "message/send", params).await.ok()["result"].take();
    assert_ne!(first["id"], second["id"]);
    assert!(text(&first["id"]).starts_with("aaa-") && text(&first["id"]).len() == 40);

    let path = format!("/a2a/tasks/{}", text(&first["id"]));
    let polled = agent.rpc(&path, "tasks/get", json!({"taskId": first["id"]})).await.ok();
    assert_eq!(polled, json!({"jsonrpc": "2.0", "id": "r7", "result": first}));
    let with_envelope =
        agent.request(Method::GET, &path).body(r#"{"jsonrpc":"2.0","id":0,"method":"x"}"#);
    assert_eq!(Reply::to(with_envelope).await.ok()["id"], 0);
}

#[tokio::test]
async fn cancel_and_subscribe_need_no_body() {
    let gateway = Gateway::start().await;
    let (agent, task) = (gateway.agent(), gateway.agent().ask("deploy").await);
    let path = format!("/a2a/tasks/{}", text(&task["id"]));
    let events = Events::from_sse(
        agent.request(Method::GET, &format!("{path}/subscribe")).send().await.unwrap(),
    );
    let result = agent.post(&format!("{path}/cancel"), "").await.ok()["result"].take();
    assert_eq!(
        (&result["success"], &result["task"]["status"]["state"]),
        (&json!(true), &json!("canceled"))
    );
    assert_eq!(each(&events.rest().await.into(), "/result/kind"), ["task", "status-update"]);
    assert_eq!(
        agent.post("/a2a/tasks/test-task-001/cancel", "").await.refused(404, "no such task").body["error"]
            ["code"],
        -32001
    );
}
