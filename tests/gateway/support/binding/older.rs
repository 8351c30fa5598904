//! Translation to and from 0.3 and the AAA dialect, checking their spelling on the way.

use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::{Binding, Client};
use crate::support::{list, text};

pub fn request(client: &Client, operation: &str, mut params: Value) -> RequestBuilder {
    if let Some(message) = params.get_mut("message") {
        message["kind"] = json!("message");
        message["role"] = json!("user");
        for part in message["parts"].as_array_mut().unwrap() {
            tag(part);
        }
    }
    if let Some(given) = params.get_mut("configuration") {
        let mut older = json!({"blocking": given["returnImmediately"] != true, "historyLength": given["historyLength"]});
        if let Some(config) = given.get("taskPushNotificationConfig") {
            older["pushNotificationConfig"] = push_config(config);
        }
        *given = older;
    }
    let ids = json!({"id": params["taskId"], "pushNotificationConfigId": params["id"]});
    let task = format!("/a2a/tasks/{}", params["id"].as_str().unwrap_or_default());
    let (method, aaa_path, params) = match operation {
        "SendMessage" => ("message/send", "/a2a/message/send".into(), params),
        "SendStreamingMessage" => ("message/stream", "/a2a/message/stream".into(), params),
        "GetTask" => ("tasks/get", task, params),
        "CancelTask" => ("tasks/cancel", task + "/cancel", params),
        "SubscribeToTask" => ("tasks/resubscribe", task + "/subscribe", params),
        "GetExtendedAgentCard" => ("agent/getAuthenticatedExtendedCard", task, params),
        "CreateTaskPushNotificationConfig" => {
            let nested =
                json!({"taskId": params["taskId"], "pushNotificationConfig": push_config(&params)});
            ("tasks/pushNotificationConfig/set", task, nested)
        }
        "GetTaskPushNotificationConfig" => ("tasks/pushNotificationConfig/get", task, ids),
        "ListTaskPushNotificationConfigs" => ("tasks/pushNotificationConfig/list", task, ids),
        "DeleteTaskPushNotificationConfig" => ("tasks/pushNotificationConfig/delete", task, ids),
        _ => panic!("0.3 has no {operation}"),
    };
    client.caller.calling(
        if client.binding == Binding::Aaa { &aaa_path } else { "/a2a" },
        method,
        params,
    )
}

/// The fields of a file part in 1.0, and inside `file` before it.
const FILE_FIELDS: [(&str, &str); 4] =
    [("raw", "bytes"), ("url", "uri"), ("filename", "name"), ("mediaType", "mimeType")];

fn tag(part: &mut Value) {
    let kind = ["text", "data"].into_iter().find(|kind| !part[kind].is_null()).unwrap_or("file");
    part["kind"] = json!(kind);
    for (newer, older) in FILE_FIELDS.into_iter().filter(|_| kind == "file") {
        if let Some(value) = part.as_object_mut().unwrap().remove(newer) {
            part["file"][older] = value;
        }
    }
}

fn untag(part: &mut Value) {
    let fields = part.as_object_mut().unwrap();
    let kind = fields.remove("kind").unwrap();
    assert!(!fields[text(&kind)].is_null());
    let file = fields.remove("file").unwrap_or_default();
    for (newer, older) in FILE_FIELDS {
        fields.extend(file.get(older).map(|value| (newer.to_owned(), value.clone())));
    }
}

fn push_config(flat: &Value) -> Value {
    let mut config = json!({"id": flat["id"], "url": flat["url"], "token": flat["token"]});
    if let Some(given) = flat.get("authentication") {
        config["authentication"] =
            json!({"schemes": [given["scheme"]], "credentials": given["credentials"]});
    }
    config
}

pub fn as_v1(binding: Binding, operation: &str, mut result: Value) -> Value {
    match (operation, result["kind"].as_str()) {
        ("stream", Some("status-update")) => {
            let ends = ["completed", "rejected", "voided", "canceled"]
                .contains(&text(&result["status"]["state"]));
            assert_eq!(result["final"], ends);
            json!({"statusUpdate": task(binding, result)})
        }
        ("stream", Some("task")) if binding == Binding::Aaa => {
            json!({"task": task(binding, result["task"].take())})
        }
        ("stream" | "SendMessage", Some("task")) => json!({"task": task(binding, result)}),
        ("GetTask" | "CancelTask", Some("task")) => task(binding, result),
        ("CreateTaskPushNotificationConfig" | "GetTaskPushNotificationConfig", None) => {
            flat(&result)
        }
        ("ListTaskPushNotificationConfigs", None) => {
            json!({"configs": list(&result).iter().map(flat).collect::<Vec<_>>()})
        }
        ("DeleteTaskPushNotificationConfig" | "GetExtendedAgentCard", None) => result,
        _ => panic!("{result} is no answer to {operation}"),
    }
}

fn flat(nested: &Value) -> Value {
    let mut config = nested["pushNotificationConfig"].clone();
    config["taskId"] = nested["taskId"].clone();
    if let Some(given) = config.get_mut("authentication") {
        *given = json!({"scheme": given["schemes"][0], "credentials": given["credentials"]});
    }
    config
}

fn task(binding: Binding, mut task: Value) -> Value {
    let state = match (binding, text(&task["status"]["state"])) {
        (_, "submitted") => "SUBMITTED",
        (_, "completed") => "COMPLETED",
        (_, "canceled") => "CANCELED",
        (Binding::V03, "auth-required") | (Binding::Aaa, "pending-human-review") => "AUTH_REQUIRED",
        (Binding::V03, "rejected") | (Binding::Aaa, "voided") => "REJECTED",
        (_, other) => panic!("{other} is not a state of {binding:?}"),
    };
    task["status"]["state"] = json!(format!("TASK_STATE_{state}"));
    for message in task.get_mut("history").and_then(Value::as_array_mut).into_iter().flatten() {
        assert_eq!((&message["kind"], &message["role"]), (&json!("message"), &json!("user")));
        message["parts"].as_array_mut().unwrap().iter_mut().for_each(untag);
    }
    task
}
