use futures_util::{StreamExt, stream};

use crate::support::*;

const RPC_PATHS: [(&str, u16); 2] = [("/a2a/message/send", 400), ("/a2a", 200)];

fn send_of(parts: &str) -> String {
    format!(
        r#"{{"jsonrpc":"2.0","id":7,"method":"SendMessage","params":{{"message":{{"messageId":"m","role":"user","parts":{parts}}}}}}}"#
    )
}

#[tokio::test]
async fn a_bad_request_gets_a_json_error_that_names_the_cause() {
    let gateway = Gateway::start().await;
    let deep = format!(r#"[{{"data":{}{}}}]"#, "[".repeat(100_000), "]".repeat(100_000));
    for (body, code, id, cause) in [
        (r#"{"jsonrpc":"#.to_owned(), -32700, json!(null), "EOF while parsing"),
        (String::new(), -32700, json!(null), "empty"),
        (send_of(&deep), -32700, json!(null), "deeper than 64"),
        (
            send_of(r#"[{"data":{"to":"me","to":"you"}}]"#),
            -32700,
            json!(null),
            r#"duplicate key "to""#,
        ),
        (send_of(r#"[{"text":"\ud800"}]"#), -32700, json!(null), "escape"),
        (r#"{"id":7,"method":"SendMessage"}"#.to_owned(), -32600, json!(7), r#"jsonrpc "2.0""#),
        (r#"{"jsonrpc":"2.0","method":"SendMessage"}"#.to_owned(), -32600, json!(null), "as id"),
        (format!("[{}]", send_of(r#"[{"text":"a"}]"#)), -32600, json!(null), "batches"),
        (
            r#"{"jsonrpc":"2.0","id":7,"method":"SendMessage"}"#.to_owned(),
            -32602,
            json!(7),
            "missing field `message`",
        ),
        (send_of("[]"), -32602, json!(7), "parts is empty"),
        (send_of(r#"[{"text":5}]"#), -32602, json!(7), "message.parts[0].text"),
        (
            send_of(&format!("[{}]", [r#"{"text":"a"}"#; 1001].join(","))),
            -32602,
            json!(7),
            "at most 1000 parts",
        ),
    ] {
        for (path, status) in RPC_PATHS {
            let reply = gateway.agent().post(path, &body).await.refused(status, cause);
            assert_eq!(
                (&reply.body["error"]["code"], &reply.body["id"]),
                (&json!(code), &id),
                "{cause}"
            );
        }
    }
    gateway.agent().get("/nowhere").await.refused(404, "no such route");
    gateway.agent().get("/a2a/message/send").await.refused(405, "HTTP method");
    assert_eq!(gateway.database().count("tasks").await, 0);
}

#[tokio::test]
async fn a_body_may_be_four_mebibytes_and_no_more() {
    let gateway = Gateway::start().await;
    let of_size = |size: usize| {
        send_of(&format!(
            r#"[{{"text":"{}"}}]"#,
            "x".repeat(size - send_of(r#"[{"text":""}]"#).len())
        ))
    };
    gateway.agent().post("/a2a", of_size(4 << 20)).await.ok();
    for path in ["/a2a", "/a2a/message/send", "/a2a/rest/message:send"] {
        gateway.agent().post(path, of_size((4 << 20) + 1)).await.refused(413, "4 MiB");
    }
    gateway.agent().post("/a2a", of_size(20 << 20)).await.refused(413, "4 MiB");
}

#[tokio::test]
async fn nul_emoji_key_order_and_long_numbers_come_back_intact() {
    let gateway = Gateway::start().await;
    let data = r#"{"z":"a\u0000😀","u":18446744073709551615,"i":-9223372036854775807,"wei":100000000000000000001,"f":1.50}"#;
    let parts = format!(r#"[{{"text":"\u0000😀"}},{{"data":{data}}}]"#);
    let body = format!(
        "\u{feff}{}\r\n",
        send_of(&parts).replace(r#""role""#, r#""contextId":"c\u0000","role""#)
    );
    let task = gateway.agent().post("/a2a", body).await.ok()["result"]["task"].take();
    let id = text(&task["id"]);
    assert_mentions(&gateway.agent().get(&format!("/a2a/rest/tasks/{id}")).await.text, &parts);
    assert_mentions(&gateway.agent().get("/a2a/rest/tasks?contextId=c%00").await.text, &parts);
    assert_mentions(&gateway.agent().get(&format!("/a2a/tasks/{id}")).await.text, data);
    assert_mentions(&gateway.admin().get("/operator/holds").await.text, &parts);
    assert_mentions(&gateway.cli(&["holds", "show", id, "--json"]).await.ok(), &parts);
}

#[tokio::test]
async fn an_agent_has_at_most_a_thousand_open_holds_across_replicas() {
    let setup = Setup::new()
        .await
        .env("AAA_RATE_LIMIT", 0)
        .rules("[[rule]]\nname = 'ping'\nwhen = 'text == \"ping\"'\nthen = 'seal'");
    let replicas = [setup.start().await, setup.start().await];
    let agents = replicas.each_ref().map(Gateway::agent);
    let retried = json!({"message": message("first")});
    let first = agents[0].post("/a2a/rest/message:send", &retried).await.ok();
    let flood =
        stream::iter(0..1050).map(|index| agents[index % 2].try_ask("deploy")).buffer_unordered(64);
    let accepted = flood.filter(|reply| std::future::ready(reply.status == 200)).count().await;
    assert_eq!((accepted, setup.database().count("tasks").await), (999, 1000));

    assert!(
        agents[1]
            .try_ask("deploy")
            .await
            .refused(429, "1000 open holds")
            .headers
            .contains_key("retry-after")
    );
    assert_eq!(agents[1].post("/a2a/rest/message:send", &retried).await.ok(), first);
    assert_eq!(agents[1].verdict_on("ping").await, "SEAL");
    assert_eq!(replicas[0].new_agent("other").await.verdict_on("deploy").await, "HOLD_888");
    agents[0].cancel(&first["task"]).await.ok();
    assert_eq!(agents[1].verdict_on("deploy").await, "HOLD_888");
}

#[tokio::test]
async fn the_rate_limit_is_for_each_caller() {
    let gateway = Setup::new().await.env("AAA_RATE_LIMIT", 2).start().await;
    let (other, agent) = (gateway.new_agent("other").await, gateway.agent());
    let limited = eventually("the limit", async || {
        Some(agent.rpc("/a2a", "ListTasks", json!({})).await).filter(|reply| reply.status != 200)
    })
    .await;
    assert_eq!(limited.refused(429, "2 requests a second").headers["retry-after"], "1");
    other.ask("deploy").await;
}
