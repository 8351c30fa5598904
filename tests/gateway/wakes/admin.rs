use super::*;

#[tokio::test]
async fn secrets_are_written_and_never_read_back_and_only_by_an_admin() {
    let gateway = Gateway::start().await;
    let bob = gateway.new_agent("bob").await;
    let settings = json!({
        "url": "http://127.0.0.1:1/", "headers": {"x-key": "hush1"}, "webhookAuthHeader": "hush2",
        "hireApprovedCallbackAuthHeader": "hush3", "hireApprovedCallbackHeaders": {"x-key": "hush4"},
    });
    let file = gateway
        .setup
        .write("wake.json", format!("\u{feff}{:#}\r\n", json!({"openclaw": settings})));
    let shown = gateway.cli(&["agents", "wake", "bob", "--set", &file]).await;
    assert_mentions(&shown.stderr, "Nobody can wake it");
    let shown = shown.ok();
    let events = format!("{:?}", gateway.database().events().await);
    assert!(
        shown.contains("[secret]") && ![&shown, &events].iter().any(|text| text.contains("hush"))
    );
    set_wake(&gateway, shown.parse().unwrap()).await.refused(400, "real value");
    for caller in [bob, gateway.new_reviewer("rita").await] {
        caller.get("/operator/agents/bob/wake").await.refused(403, "admin");
        caller.post("/operator/agents/bob/test", "").await.refused(403, "admin");
    }
    for (field, value, cause) in [
        ("url", json!("http://me:hush@127.0.0.1:1/"), "no user"),
        ("streamTransport", json!("ws"), "`sse` or `webhook`"),
        ("headers", json!({"a": "b\r\nc: d"}), "printable"),
        ("payloadTemplate", json!({"sessionKey": "main"}), "cannot set sessionKey"),
        ("sender", json!([]), "unknown field"),
    ] {
        let mut settings = settings.clone();
        settings[field] = value;
        set_wake(&gateway, json!({"openclaw": settings})).await.refused(400, cause);
    }
    assert_mentions(&gateway.cli(&["agents", "wake", "bob", "--clear"]).await.ok(), "not woken");
}

#[tokio::test]
async fn the_test_tells_an_unreachable_url_from_a_bad_credential_and_a_wrong_format() {
    let stub = Stub::start(async |request: Received| match request.path.as_str() {
        _ if !request.headers.contains_key("authorization") => {
            StatusCode::UNAUTHORIZED.into_response()
        }
        "/hooks/agent" => (StatusCode::BAD_REQUEST, r#"{"ok": false}"#).into_response(),
        _ => "<html>".into_response(),
    })
    .await;
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let gateway = Gateway::start().await;
    gateway.new_agent("bob").await;
    assert_mentions(&gateway.cli(&["agents", "test", "bob"]).await.stderr, "reads its inbox");
    let hook = format!("{}/hooks/agent", stub.url);
    for (url, key, passed) in [
        (format!("http://{closed}"), Some("k"), 0),
        (hook.clone(), None, 1),
        (stub.url.clone(), Some("k"), 2),
        (hook, Some("k"), 3),
    ] {
        let settings = json!({"url": url, "streamTransport": "webhook", "webhookAuthHeader": key});
        set_wake(&gateway, json!({"openclaw": settings})).await.ok();
        let ran = gateway.cli(&["agents", "test", "bob", "--json"]).await;
        let checks = ["reachable", "credentialAccepted", "expectedFormat"]
            .map(|check| ran.json()[check] == true);
        assert_eq!(
            (checks, ran.code == 0),
            ([passed > 0, passed > 1, passed > 2], passed == 3),
            "{ran:?}"
        );
    }
}

#[tokio::test]
async fn a_hire_is_inactive_until_approved_and_then_its_server_is_told() {
    let stub = Stub::accepting().await;
    let gateway = Gateway::start().await;
    let settings = json!({
        "url": stub.url, "companyId": "acme", "hireApprovedCallbackUrl": format!("{}/hired", stub.url),
        "hireApprovedCallbackMethod": "PUT", "hireApprovedCallbackAuthHeader": "Bearer c",
        "hireApprovedCallbackHeaders": {"x-team": "ops"},
    });
    let file = gateway.setup.write("wake.json", json!({"openclaw": settings}).to_string());
    let hire = async |name: &str| {
        let arguments = ["agents", "hire", name, "--description", "Books flights", "--wake", &file];
        (gateway.caller(gateway.cli(&arguments).await.ok().trim()), gateway.holds().await.remove(0))
    };
    let (refused, request) = hire("eve").await;
    gateway.admin().reject(&request).await.ok();
    let (bob, request) = hire("bob").await;
    assert_mentions(&request["parts"].to_string(), "Books flights");
    bob.try_ask("work").await.refused(403, "suspended");
    gateway.agent().try_tell("bob", message("hi")).await.refused(404, "no agent");

    gateway.new_reviewer("rita").await.approve(&request).await.ok();
    assert_eq!(bob.get("/agents/me").await.ok()["description"], "Books flights");
    refused.try_ask("work").await.refused(403, "suspended");
    let [call] = &stub.wait_for(1).await[..] else { panic!() };
    assert_eq!([&call.headers["authorization"], &call.headers["x-team"]], ["Bearer c", "ops"]);
    assert_eq!(
        ["agentId", "companyId", "approvedBy"].map(|field| text(&call.body[field])),
        ["bob", "acme", "rita"]
    );
    assert!(
        call.path == "/hired"
            && call.body["approvedAt"].is_string()
            && !call.text.contains(&bob.token)
    );
}
