//! Verdicts a second. Every reply is checked, and the committed rows are counted afterwards.

use axum::Router;
use axum::serve::ListenerExt;
use tokio::net::TcpListener;

use crate::load::{Load, Measured};
use crate::support::{AGENT_TOKEN, Database, Gateway};
use crate::{peers, report_memory, setup, stop};

pub const RULE: &str =
    "[[rule]]\nname = 'routine'\nwhen = 'text.startsWith(\"Deploy\")'\nthen = 'seal'";
pub const SEALED: &str = "[888_JUDGE] SEAL";
pub const SMALL: usize = 220;

/// The gateway beside the official servers.
pub async fn compare() {
    let judge = start_instant_judge().await;
    let rust = peers::rust().await;
    let report = |case: &str, measured: &Measured| {
        let ratio = measured.per_second / rust.per_second;
        println!("{case:<44}{measured}   {ratio:.2} of the Rust server");
    };
    report("official Rust server, in memory", &rust);

    let gateway = by_rule().await;
    report_memory("memory, idle", &gateway, "VmRSS");
    report("send, rule", &sends(&gateway, "/a2a", 64, SMALL).await);
    stop(gateway).await;

    let by_judge = setup().await.env("ARIFOS_JUDGE_URL", &judge);
    let gateway = by_judge.env("ARIFOS_JUDGE_PROTOCOL", "http").start().await;
    report("send, instant judge", &sends(&gateway, "/a2a", 64, SMALL).await);
    report_memory("memory, at most under that load", &gateway, "VmHWM");
    stop(gateway).await;

    report("official Python server, on Postgres", &peers::python().await);
}

pub async fn by_rule() -> Gateway {
    setup().await.rules(RULE).start().await
}

pub async fn run() {
    let report = |case: &str, measured: &Measured| println!("{case:<44}{measured}");
    for (case, path, connections, bytes) in [
        ("send, rule, AAA dialect", "/a2a/message/send", 64, SMALL),
        ("send, rule, one connection", "/a2a", 1, SMALL),
        ("send, rule, 64 KB, 8 connections", "/a2a", 8, 64_000),
        ("send, rule, 4 MB, one connection", "/a2a", 1, 4_000_000),
    ] {
        let gateway = by_rule().await;
        report(case, &sends(&gateway, path, connections, bytes).await);
        stop(gateway).await;
    }

    let gateway = by_rule().await;
    let (agent, mut ids) = (gateway.agent(), Vec::new());
    for _ in 0..1000 {
        ids.push(agent.ask(text_of(SMALL)).await["id"].take());
    }
    let get = |number| {
        let id = &ids[number as usize % ids.len()];
        format!(r#"{{"jsonrpc":"2.0","id":1,"method":"GetTask","params":{{"id":{id}}}}}"#)
    };
    report("GetTask", &sealing(&gateway.url, &get).measure().await);
    let ask = |number| ask_over_mcp(&format!("{} {number}", text_of(SMALL)));
    report(
        "send, rule, MCP",
        &Load { path: "/mcp", ..sealing(&gateway.url, &ask) }.measure().await,
    );
    stop(gateway).await;
}

/// The usual load: one agent on 64 connections, and every reply a SEAL.
pub fn sealing<'a>(url: &'a str, body: &'a dyn Fn(u64) -> String) -> Load<'a> {
    Load { url, path: "/a2a", connections: 64, tokens: &[AGENT_TOKEN], body, expected: SEALED }
}

pub async fn load(url: &str, path: &str, connections: usize, bytes: usize) -> Measured {
    Load { path, connections, ..sealing(url, &send_of(text_of(bytes))) }.measure().await
}

pub async fn sends(gateway: &Gateway, path: &str, connections: usize, bytes: usize) -> Measured {
    let measured = load(&gateway.url, path, connections, bytes).await;
    assert_sealed(gateway, measured.answered).await;
    measured
}

pub async fn assert_sealed(gateway: &Gateway, answered: u64) {
    let database = Database::private(&gateway.setup.data_dir());
    let logged =
        r#"audit_log, string_to_table(events, E'\n') event WHERE event LIKE '%"verdict":"SEAL"%'"#;
    for committed in ["tasks WHERE phase = 'sealed'", logged] {
        assert_eq!(database.count(committed).await.unsigned_abs(), answered, "{committed}");
    }
}

pub fn text_of(bytes: usize) -> String {
    const SENTENCE: &str = "Deploy the billing service to the staging cluster and run its checks. ";
    let mut text = SENTENCE.repeat(bytes.div_ceil(SENTENCE.len()));
    text.truncate(bytes);
    text
}

/// Each send has an id and an action of its own.
pub fn send_of(text: String) -> impl Fn(u64) -> String {
    move |number| {
        format!(
            r#"{{"jsonrpc":"2.0","id":{number},"method":"SendMessage","params":{{"message":{{"messageId":"message-{number}","role":"ROLE_USER","parts":[{{"text":"{text} job{number}"}}]}}}}}}"#
        )
    }
}

pub fn ask_over_mcp(text: &str) -> String {
    format!(
        r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{{"name":"ask_verdict","arguments":{{"text":"{text}"}}}}}}"#
    )
}

async fn start_instant_judge() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let judge = Router::new().fallback(async |_: axum::body::Bytes| r#"{"verdict":"SEAL"}"#);
    tokio::spawn(async {
        axum::serve(listener.tap_io(|stream| stream.set_nodelay(true).unwrap()), judge).await
    });
    url
}
