//! Whatever is sent, the dialects agree on it: one task, one digest, one verdict, the same parts.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::support::*;

const CASES: usize = 40;
const BINDINGS: [Binding; 5] =
    [Binding::JsonRpc, Binding::Rest, Binding::Grpc, Binding::V03, Binding::Aaa];
const RULES: &str = r#"rule = [
    { name = "one", when = 'size(parts) == 1', then = "seal" },
    { name = "odd", when = 'parts.exists(part, has(part.url) && has(part.filename))', then = "void" },
    { name = "pay", when = 'tool == "pay" && args.amount > 1000', then = "hold" },
]"#;

fn any_text() -> impl Strategy<Value = String> {
    prop::collection::vec(any::<char>(), 0..8).prop_map(String::from_iter)
}

/// Numbers stay below 2^53, and fractions exact, as gRPC needs.
fn any_value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        (0..2000i64).prop_map(Value::from),
        (1 - (1i64 << 53)..1 << 53).prop_map(Value::from),
        any::<i32>().prop_map(|whole| Value::from(f64::from(whole) + 0.25)),
        any_text().prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::btree_map(any_text(), inner, 0..3).prop_map(Value::from_iter),
        ]
    })
}

/// The parts that every dialect can spell: in 0.3, data is an object and only files have labels.
fn any_part() -> impl Strategy<Value = Value> {
    let object =
        || prop::collection::btree_map(any_text(), any_value(), 1..3).prop_map(Value::from_iter);
    let file = prop_oneof![
        any::<Vec<u8>>().prop_map(|bytes| json!({"raw": STANDARD.encode(bytes)})),
        "https://[a-z]{1,5}\\.example/\\PC{0,5}".prop_map(|url| json!({"url": url})),
    ];
    let label = || prop::option::of("\\PC{1,6}".prop_map(Value::from));
    let content = prop_oneof![
        any_text().prop_map(|text| json!({"text": text})),
        object().prop_map(|data| json!({"data": data})),
        any_value().prop_map(|amount| tool_call("pay", json!({"amount": amount}))[0].take()),
        (file, label(), label()).prop_map(|(file, name, media_type)| {
            with(with(file, "filename", name), "mediaType", media_type)
        }),
    ];
    (content, prop::option::of(object()))
        .prop_map(|(part, metadata)| with(part, "metadata", metadata))
}

fn with(mut part: Value, field: &str, value: Option<Value>) -> Value {
    part.as_object_mut().unwrap().extend(value.map(|value| (field.to_owned(), value)));
    part
}

/// What must not depend on the dialect, with `2.0` and `2` as one number.
fn essence(task: &Value) -> String {
    let metadata = ["verdict", "basis", "rule", "actionDigest"].map(|key| &task["metadata"][key]);
    let said = &task["status"]["message"]["parts"][0]["text"];
    let essence = json!([task["status"]["state"], said, metadata, task["history"][0]["parts"]]);
    aaa_gateway::domain::json::canonical(&essence).unwrap()
}

#[tokio::test]
async fn a_message_means_the_same_in_every_dialect() {
    let gateway = Setup::new().await.rules(RULES).start().await;
    let clients = BINDINGS.map(|binding| Client { binding, caller: gateway.agent() });
    let (mut runner, mut verdicts) = (TestRunner::deterministic(), Vec::new());
    for case in 0..CASES {
        let parts =
            prop::collection::vec(any_part(), 1..4).new_tree(&mut runner).unwrap().current();
        let sent = message(parts.clone());
        let first = clients[case % clients.len()].send(sent.clone()).await.unwrap();
        let mut as_sent = first.clone();
        as_sent["history"][0]["parts"] = parts.clone().into();
        for client in &clients {
            let retried = client.send(sent.clone()).await.unwrap();
            let read = client.call("GetTask", json!({"id": first["id"]})).await.unwrap();
            let afresh = client.ask(parts.clone()).await;
            assert_eq!(retried["id"], first["id"], "{:?} on {sent}", client.binding);
            for task in [retried, read, afresh] {
                assert_eq!(essence(&task), essence(&as_sent), "{:?}", client.binding);
            }
        }
        verdicts.push(first["metadata"]["verdict"].clone());
    }
    for verdict in ["SEAL", "HOLD_888", "VOID"] {
        assert!(verdicts.contains(&json!(verdict)), "no case was {verdict}");
    }
}
