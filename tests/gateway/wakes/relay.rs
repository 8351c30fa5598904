use super::*;

fn result(result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": "relay", "result": result})
}

fn error(code: i32) -> Response {
    axum::Json(
        json!({"jsonrpc": "2.0", "id": "relay", "error": {"code": code, "message": "ungoverned"}}),
    )
    .into_response()
}

fn task(state: &str, said: &str) -> Value {
    let status =
        json!({"state": format!("TASK_STATE_{state}"), "message": {"parts": [{"text": said}]}});
    json!({"id": "theirs", "contextId": "their-context", "status": status})
}

fn sent(task: Value) -> Response {
    axum::Json(result(json!({"task": task}))).into_response()
}

#[tokio::test]
async fn a_stream_with_comments_is_relayed_in_version_1_with_its_numbers_whole() {
    let stub = Stub::start(async |request: Received| {
        if request.headers.get("a2a-version").is_none_or(|version| version != "1.0") {
            return error(-32009);
        }
        let chunk = |text: &str, append: bool| {
            json!({"artifactUpdate": {"append": append, "artifact": {"artifactId": "a", "parts": [{"text": text}]}}})
        };
        let data = |item| format!("data: {}", result(item));
        event_stream([
            data(json!({"task": task("WORKING", "thinking")})),
            ": ping".to_owned(),
            data(chunk("po", false)),
            data(chunk("ng", true)),
            data(json!({"statusUpdate": {"taskId": "theirs", "status": {"state": "TASK_STATE_COMPLETED"}}})),
        ])
    })
    .await;
    let (gateway, alice, _) =
        waking(json!({"a2a": {"url": stub.url, "headers": {"x-key": "k"}}})).await;
    let numbers = r#"{"data":{"revision":1,"n":9007199254740993}}"#;
    let mut asked = message(json!([{"text": "/ping"}, numbers.parse::<Value>().unwrap()]));
    asked["metadata"] = json!({"note": "smuggled"});
    let task = alice.try_tell("bob", asked).await.ok()["task"].take();
    assert_eq!(replies(&alice.wait_for_state(&task, "COMPLETED").await), ["pong"]);

    let [request] = &stub.received()[..] else { panic!() };
    assert_mentions(&request.text, r#""n":9007199254740993"#);
    assert_mentions(&request.text, r#""revision":1}"#);
    assert!(request.headers["x-key"] == "k" && !request.text.contains("smuggled"));
    let first = text(&request.body["params"]["message"]["parts"][0]["text"]);
    assert!(first.starts_with("Message from the agent \"alice\"") && first.ends_with("│ /ping"));

    // A hold that was canceled is never relayed.
    gateway.cli(&["halt"]).await.ok();
    let held = alice.tell("bob", "held").await;
    alice.cancel(&held).await.ok();
    gateway.admin().approve(&held).await.refused(409, "canceled");
    until("an empty outbox", async || gateway.database().count("outbox").await == 0).await;
    assert_eq!(stub.received().len(), 1);
}

#[tokio::test]
async fn an_agent_that_asks_for_more_has_its_task_continued_by_that_sender_alone() {
    let stub = Stub::start(async |request: Received| {
        let message = &request.body["params"]["message"];
        match (text(&request.body["method"]), message["taskId"].as_str()) {
            ("SendStreamingMessage", _) => error(-32004),
            ("SendMessage", None) => sent(task("INPUT_REQUIRED", "Where to?")),
            ("SendMessage", _) => sent(task("WORKING", "booking")),
            _ => axum::Json(result(task("COMPLETED", "Booked"))).into_response(),
        }
    })
    .await;
    let (gateway, alice, _) = waking(json!({"a2a": {"url": stub.url, "verbatim": true}})).await;
    gateway.pair("default", "bob").await;
    let answer_to = async |sender: &Caller, words: &str| {
        let task = sender.try_tell("bob", in_context("trip", words)).await.ok()["task"].take();
        replies(&sender.wait_for_state(&task, "COMPLETED").await).concat()
    };
    assert_eq!(answer_to(&alice, "A flight").await, "Where to?");
    assert_eq!(answer_to(&gateway.agent(), "Paris").await, "Where to?");
    assert_eq!(answer_to(&alice, "Oslo").await, "Booked");
    assert_eq!(answer_to(&alice, "Another").await, "Where to?");

    let sends =
        stub.received().into_iter().filter(|request| request.body["method"] == "SendMessage");
    let messages: Value =
        sends.map(|mut request| request.body["params"]["message"].take()).collect();
    assert_eq!(each(&messages, "/parts/0/text"), ["A flight", "Paris", "Oslo", "Another"]);
    assert_eq!(
        Value::from(each(&messages, "/contextId")),
        json!([null, null, "their-context", "their-context"])
    );
}

#[tokio::test]
async fn a_continued_stream_that_opens_with_the_old_question_is_read_on() {
    let stub = Stub::start(async |request: Received| {
        let mut items = vec![json!({"task": task("INPUT_REQUIRED", "Where to?")})];
        if request.body["params"]["message"]["taskId"].is_string() {
            items.push(json!({"artifactUpdate": {"artifact": {"parts": [{"text": "Booked"}]}}}));
            items.push(json!({"statusUpdate": {"status": {"state": "TASK_STATE_COMPLETED"}}}));
        }
        event_stream(items.into_iter().map(|item| format!("data: {}", result(item))))
    })
    .await;
    let (_gateway, alice, _) = waking(json!({"a2a": {"url": stub.url}})).await;
    for expected in ["Where to?", "Booked"] {
        let task = alice.try_tell("bob", in_context("trip", "Oslo")).await.ok()["task"].take();
        assert_eq!(replies(&alice.wait_for_state(&task, "COMPLETED").await), [expected]);
    }
}

#[tokio::test]
async fn after_a_crash_the_agents_task_is_followed_and_not_sent_again() {
    let (finish, finished) = tokio::sync::watch::channel("WORKING");
    let stub = Stub::start(move |request: Received| {
        let now = task(*finished.borrow(), "done");
        let is_poll = request.body["method"] == "GetTask";
        async move { if is_poll { axum::Json(result(now)).into_response() } else { sent(now) } }
    })
    .await;
    let (mut gateway, alice, _) = waking(json!({"a2a": {"url": stub.url}})).await;
    let task = alice.tell("bob", "work").await;
    stub.wait_for(2).await;
    gateway.kill().await;
    gateway.database().execute("UPDATE outbox SET next_attempt_at = now()").await;
    finish.send_replace("COMPLETED");

    let gateway = gateway.setup.start().await;
    assert_eq!(replies(&alice.at(&gateway).wait_for_state(&task, "COMPLETED").await), ["done"]);
    assert_eq!(
        stub.received().iter().filter(|request| request.body["method"] != "GetTask").count(),
        1
    );
}

#[tokio::test]
async fn a_failure_ends_the_message_without_the_agents_words_and_a_cancel_is_passed_on() {
    let stub = Stub::start(async |request: Received| {
        match request.body["params"]["message"]["parts"][0]["text"].as_str() {
            Some("error") => error(-32603),
            Some("failed") => sent(task("FAILED", "ungoverned")),
            Some("junk") => "ungoverned".into_response(),
            Some("denied") => (StatusCode::UNAUTHORIZED, "ungoverned").into_response(),
            _ => sent(task("WORKING", "")),
        }
    })
    .await;
    let (_gateway, alice, _) = waking(json!({"a2a": {"url": stub.url, "verbatim": true}})).await;
    for (words, cause) in [
        ("error", "-32603"),
        ("failed", "task failed"),
        ("junk", "not A2A"),
        ("denied", "HTTP 401"),
    ] {
        let reason = failure_of(&alice, words).await;
        assert!(reason.contains(cause) && !reason.contains("ungoverned"), "{reason}");
    }
    let endless = alice.tell("bob", "endless").await;
    stub.wait_for(6).await;
    alice.cancel(&endless).await.ok();
    until("the cancel", async || stub.received().pop().unwrap().body["method"] == "CancelTask")
        .await;
}
