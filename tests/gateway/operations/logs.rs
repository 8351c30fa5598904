//! Logs and traces.

use std::sync::Arc;

use axum::body::Bytes;
use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;

use super::stop;
use crate::support::*;

const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4737";

async fn ask_with(agent: &Caller, headers: &[(&str, &str)]) -> Reply {
    let request =
        agent.posting("/a2a/rest/message:send", json!({"message": message("SEAL private")}));
    Reply::to(headers.iter().fold(request, |request, (name, value)| request.header(*name, *value)))
        .await
}

fn lines(gateway: &Gateway) -> Vec<Value> {
    gateway.log().lines().map(|line| line.parse().unwrap()).collect()
}

#[tokio::test]
async fn every_answer_has_an_id_and_by_default_nothing_is_logged_or_traced() {
    let (gateway, judge) = Gateway::with_judge().await;
    let (agent, parent) = (gateway.agent(), format!("00-{TRACE}-00f067aa0ba902b7-01"));
    let id = async |given| {
        ask_with(&agent, &[("x-request-id", given), ("traceparent", &parent)]).await.headers["x-request-id"].clone()
    };
    assert_eq!(id("from-the.proxy_1").await, "from-the.proxy_1");
    let made = [id("").await, id("a \"quote\"").await];
    assert!(made[0] != made[1] && made.iter().all(|id| id.len() == 16));
    assert!(!gateway.log().contains("from-the.proxy_1"));
    assert!(!judge.stub.received()[0].headers.contains_key("traceparent"));
}

#[tokio::test]
async fn a_json_log_ties_what_happened_to_its_request() {
    let judge = Judge::start().await;
    let setup = Setup::new().await.judge(&judge).env("AAA_LOG_FORMAT", "JSON");
    judge.fail();
    let quiet = setup.clone().env("RUST_LOG", "warn").start().await;
    let reply = ask_with(&quiet.agent(), &[]).await;
    let warning = lines(&quiet).into_iter().find(|line| line["span"].is_object()).unwrap();
    assert_mentions(text(&warning["message"]), "the judge is unavailable");
    assert_eq!(warning["span"]["request_id"], reply.headers["x-request-id"].to_str().unwrap());
    assert!(!quiet.log().contains("answered"));

    let verbose = setup.env("AAA_LOG_REQUESTS", true).start().await;
    ask_with(&verbose.agent(), &[("x-request-id", "r1")]).await.ok();
    verbose.caller("").get("/console/sign-in?link=private").await;
    let line = lines(&verbose).into_iter().find(|line| line["message"] == "answered").unwrap();
    assert_eq!(
        json!([line["span"]["request_id"], line["request"], line["caller"], line["status"]]),
        json!(["r1", "POST /a2a/rest/message:send", "default", 200])
    );
    assert!(!verbose.log().contains("private") && !verbose.log().contains(AGENT_TOKEN));
}

#[tokio::test]
async fn a_trace_runs_from_the_caller_to_the_judge_and_reaches_the_collector() {
    let exported = Arc::<Mutex<Vec<u8>>>::default();
    let record = exported.clone();
    let collect = axum::routing::post(async move |body: Bytes| record.lock().extend(body));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let collector = format!("http://{}", listener.local_addr().unwrap());
    let _serving = AbortOnDropHandle::new(tokio::spawn(
        axum::serve(listener, axum::Router::new().route("/v1/traces", collect)).into_future(),
    ));
    let judge = Judge::start().await;
    let setup = Setup::new().await.judge(&judge).env("OTEL_BSP_SCHEDULE_DELAY", 20);
    let setup = setup.env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector);
    let gateway = setup.start().await;

    let parent = format!("00-{TRACE}-00f067aa0ba902b7-01");
    ask_with(&gateway.agent(), &[("traceparent", &parent), ("tracestate", "say=seal")]).await.ok();
    let headers = &judge.stub.received()[0].headers;
    let passed: Vec<&str> = headers["traceparent"].to_str().unwrap().split('-').collect();
    assert_eq!((passed[1], headers.get("tracestate")), (TRACE, None));

    let has = |part: &[u8]| memchr::memmem::find(&exported.lock(), part).is_some();
    let ids = [TRACE, "00f067aa0ba902b7", passed[2]].map(|id| const_hex::decode(id).unwrap());
    until("both spans", async || ids.iter().all(|id| has(id))).await;
    assert!(has(b"POST /a2a/rest/") && has(b"judge") && has(b"aaa-gateway"));
    assert!(!has(b"private") && !has(AGENT_TOKEN.as_bytes()));
    stop(gateway).await;

    let unheard = setup
        .clone()
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("{collector}/wrong"))
        .start()
        .await;
    assert_eq!(unheard.agent().verdict_on("SEAL").await, "SEAL");
    unheard.logged("not taking traces").await;
    let grpc = setup.env("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc").run(&["serve"]).await;
    assert_mentions(&grpc.stderr, "must be http/protobuf");
}
