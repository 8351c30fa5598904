//! No message is the gateway's own fault, and gRPC can give back whatever any binding stored.

use a2a_pb::{proto, protojson};
use prost::Message;
use serde_json::json;

use super::transcode::{Inbound, Outbound};
use crate::api::a2a::SendRequest;
use crate::domain::{Json, Part, json};
use crate::service::ErrorKind;
use crate::testing::fuzz::{Fuzzer, JSON_WORDS};

#[test]
fn a_request_is_transcoded_or_refused_as_the_callers_fault() {
    let parts = [
        json!([{"text": "hi", "metadata": {"a": [1, 2.5, null, {"b": true}]}}]),
        json!([{"data": {"tool": "pay", "args": {"n": 1e15}}}, {"raw": "aGk=", "filename": "a"}]),
    ];
    let samples = parts.map(|parts| {
        let request = json!({
            "message": {"messageId": "m", "role": "ROLE_USER", "parts": parts},
            "configuration": {"historyLength": 1, "taskPushNotificationConfig": {"url": "u"}},
        });
        serde_json::from_value::<protojson::SendMessageRequest>(request).unwrap().encode_to_vec()
    });
    let words =
        "\0 \u{1} \u{7f} \u{8}\0 \n\0 \u{12}\0 \"\0 *\0 2\0 \u{11}\0\0\0\0\0\0\u{7f}\u{7f} é";
    Fuzzer { samples: &samples.each_ref().map(Vec::as_slice), words, cases: 3000 }.run(|input| {
        let text =
            proto::SendMessageRequest::decode(input)?.into_json().inspect_err(|refusal| {
                assert_eq!(refusal.kind, ErrorKind::Invalid, "{refusal}");
            })?;
        json::parse::<SendRequest>(text.as_bytes())?;
        anyhow::Ok(())
    });
}

#[test]
fn any_stored_parts_can_be_read_over_grpc() {
    let samples: [&[u8]; 2] = [
        br#"[{"data":{"a":[1,-2.5,9007199254740993,null,{"b":"c"}]},"metadata":{"d":1e3}}]"#,
        br#"[{"data":null},{"raw":"aGk=","filename":"a"},{"text":"\u0000"}]"#,
    ];
    Fuzzer { samples: &samples, words: JSON_WORDS, cases: 2000 }.run(|input| {
        let parts: Vec<Part> = json::parse(input)?;
        let stored = Json::of(&parts).unwrap();
        let reply = format!(r#"{{"task":{{"history":[{{"parts":{}}}]}}}}"#, stored.text());
        let reply = proto::SendMessageResponse::from_json(&reply);
        let read = proto::SendMessageResponse::decode(&*reply.unwrap().encode_to_vec()).unwrap();
        let Some(proto::send_message_response::Payload::Task(task)) = read.payload else {
            panic!("the task is gone");
        };
        let with_content = task.history[0].parts.iter().filter(|part| part.content.is_some());
        assert_eq!(with_content.count(), parts.len());
        serde_json::Result::Ok(())
    });
}
