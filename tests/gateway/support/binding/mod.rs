//! One client for every binding. Tests speak A2A 1.0 JSON, and this translates both ways.

mod grpc;
mod older;

use axum::http::Method;
use futures_util::StreamExt;
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::{Caller, Events, Reply, message, text};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Binding {
    JsonRpc,
    Rest,
    Grpc,
    V03,
    Aaa,
}

pub struct Client {
    pub binding: Binding,
    pub caller: Caller,
}

/// The `reason` of an error's `ErrorInfo`, after its code has been checked against the spec.
pub type Outcome<T> = Result<T, String>;

/// Reason, JSON-RPC code, HTTP status and gRPC code.
const ERRORS: [(&str, i64, u16, tonic::Code); 7] = [
    ("TASK_NOT_FOUND", -32001, 404, tonic::Code::NotFound),
    ("TASK_NOT_CANCELABLE", -32002, 400, tonic::Code::FailedPrecondition),
    ("UNSUPPORTED_OPERATION", -32004, 400, tonic::Code::FailedPrecondition),
    ("VERSION_NOT_SUPPORTED", -32009, 400, tonic::Code::FailedPrecondition),
    ("INVALID_PARAMS", -32602, 400, tonic::Code::InvalidArgument),
    ("UNAUTHENTICATED", 401, 401, tonic::Code::Unauthenticated),
    ("FORBIDDEN", 403, 403, tonic::Code::PermissionDenied),
];

fn codes_of(reason: &str) -> (i64, u16, tonic::Code) {
    let known = ERRORS.into_iter().find(|(name, ..)| *name == reason);
    known
        .map(|(_, rpc, http, grpc)| (rpc, http, grpc))
        .unwrap_or_else(|| panic!("unexpected {reason}"))
}

impl Client {
    pub async fn call(&self, operation: &str, params: Value) -> Outcome<Value> {
        self.call_as("1.0", operation, params).await
    }

    pub async fn call_as(&self, version: &str, operation: &str, params: Value) -> Outcome<Value> {
        if self.binding == Binding::Grpc {
            return grpc::call(&self.caller, version, operation, params).await;
        }
        let reply = Reply::to(self.request(version, operation, params)).await;
        if !reply.body["error"].is_null() {
            return Err(self.reason(&reply));
        }
        Ok(Self::unwrapped(self.binding, operation, reply.ok()))
    }

    pub async fn stream(&self, operation: &str, params: Value) -> Outcome<Events> {
        if self.binding == Binding::Grpc {
            return grpc::stream(&self.caller, operation, params).await;
        }
        let response = self.request("1.0", operation, params).send().await.unwrap();
        if response.headers()["content-type"] != "text/event-stream" {
            return Err(self.reason(&Reply::read(response).await));
        }
        let binding = self.binding;
        Ok(Events(
            Events::from_sse(response)
                .0
                .map(move |item| Self::unwrapped(binding, "stream", item))
                .boxed(),
        ))
    }

    pub async fn send(&self, message: Value) -> Outcome<Value> {
        Ok(self.call("SendMessage", json!({"message": message})).await?["task"].take())
    }

    pub async fn ask(&self, content: impl Into<Value>) -> Value {
        self.send(message(content)).await.unwrap()
    }

    fn request(&self, version: &str, operation: &str, params: Value) -> RequestBuilder {
        let version =
            if self.binding == Binding::V03 && version == "1.0" { "0.3" } else { version };
        let request = match self.binding {
            Binding::Rest => self.rest(operation, params),
            Binding::V03 | Binding::Aaa => older::request(self, operation, params),
            _ => self.caller.calling("/a2a", operation, params),
        };
        request.header("A2A-Version", version)
    }

    fn rest(&self, operation: &str, mut params: Value) -> RequestBuilder {
        let mut take = |field| {
            params.as_object_mut().unwrap().remove(field).map(|id| text(&id).to_owned()).unwrap()
        };
        let (method, path) = match operation {
            "SendMessage" => (Method::POST, "message:send".to_owned()),
            "SendStreamingMessage" => (Method::POST, "message:stream".to_owned()),
            "GetTask" => (Method::GET, format!("tasks/{}", take("id"))),
            "ListTasks" => (Method::GET, "tasks".to_owned()),
            "CancelTask" => (Method::POST, format!("tasks/{}:cancel", take("id"))),
            "SubscribeToTask" => (Method::POST, format!("tasks/{}:subscribe", take("id"))),
            "GetExtendedAgentCard" => (Method::GET, "extendedAgentCard".to_owned()),
            push => {
                let configs = format!("tasks/{}/pushNotificationConfigs", take("taskId"));
                match &push[..3] {
                    "Cre" => (Method::POST, configs),
                    "Lis" => (Method::GET, configs),
                    "Get" => (Method::GET, format!("{configs}/{}", take("id"))),
                    _ => (Method::DELETE, format!("{configs}/{}", take("id"))),
                }
            }
        };
        let request = self.caller.request(method.clone(), &format!("/a2a/rest/{path}"));
        if method == Method::POST { request.json(&params) } else { request.query(&params) }
    }

    fn unwrapped(binding: Binding, operation: &str, mut body: Value) -> Value {
        if binding == Binding::Rest {
            return body;
        }
        assert_eq!((&body["jsonrpc"], &body["id"]), (&json!("2.0"), &json!("r7")));
        let result = body["result"].take();
        if binding == Binding::JsonRpc { result } else { older::as_v1(binding, operation, result) }
    }

    fn reason(&self, reply: &Reply) -> String {
        let error = &reply.body["error"];
        let info = &error[if self.binding == Binding::Rest { "details" } else { "data" }][0];
        assert_eq!(info["@type"], "type.googleapis.com/google.rpc.ErrorInfo");
        let reason = text(&info["reason"]);
        let (rpc, http, _) = codes_of(reason);
        let expected = match self.binding {
            Binding::Rest => (http, i64::from(http)),
            Binding::JsonRpc | Binding::V03 if rpc < 0 => (200, rpc),
            _ => (http, rpc),
        };
        assert_eq!((reply.status.as_u16(), error["code"].as_i64().unwrap()), expected, "{reason}");
        reason.to_owned()
    }
}
