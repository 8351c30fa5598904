//! Plain HTTP as one caller, with shorthands for the commonest requests.

use axum::http::{HeaderMap, Method, StatusCode};
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::{PATIENCE, assert_mentions, eventually, text};

#[derive(Clone)]
pub struct Caller {
    pub http: reqwest::Client,
    pub base: String,
    /// Empty for a caller who sends none.
    pub token: String,
}

#[derive(Debug)]
pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub text: String,
    pub body: Value,
}

/// A 1.0 message with a new id. A string is one text part, and a list is the parts.
pub fn message(content: impl Into<Value>) -> Value {
    let content = content.into();
    let parts = if content.is_string() { json!([{"text": content}]) } else { content };
    json!({"messageId": format!("m-{}", rand::random::<u64>()), "role": "ROLE_USER", "parts": parts})
}

pub fn tool_call(tool: &str, args: Value) -> Value {
    json!([{"data": {"tool": tool, "args": args}}])
}

impl Caller {
    pub fn new(base: &str, token: &str) -> Self {
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).read_timeout(PATIENCE);
        Self { http: http.build().unwrap(), base: base.to_owned(), token: token.to_owned() }
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.http.request(method, format!("{}{path}", self.base));
        if self.token.is_empty() { request } else { request.bearer_auth(&self.token) }
    }

    pub async fn get(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: impl ToString) -> Reply {
        Reply::to(self.posting(path, body)).await
    }

    pub fn posting(&self, path: &str, body: impl ToString) -> RequestBuilder {
        self.request(Method::POST, path)
            .header("content-type", "application/json")
            .body(body.to_string())
    }

    pub fn calling(&self, path: &str, method: &str, params: Value) -> RequestBuilder {
        self.posting(
            path,
            json!({"jsonrpc": "2.0", "id": "r7", "method": method, "params": params}),
        )
    }

    pub async fn rpc(&self, path: &str, method: &str, params: Value) -> Reply {
        Reply::to(self.calling(path, method, params)).await
    }

    pub async fn try_ask(&self, content: impl Into<Value>) -> Reply {
        self.post("/a2a/rest/message:send", json!({"message": message(content)})).await
    }

    /// The task that asking for a verdict gives.
    pub async fn ask(&self, content: impl Into<Value>) -> Value {
        self.try_ask(content).await.ok()["task"].take()
    }

    pub async fn ask_without_waiting(&self, content: &str) -> Value {
        let request =
            json!({"message": message(content), "configuration": {"returnImmediately": true}});
        self.post("/a2a/rest/message:send", request).await.ok()["task"].take()
    }

    pub async fn verdict_on(&self, content: impl Into<Value>) -> Value {
        self.ask(content).await["metadata"]["verdict"].take()
    }

    /// The task as it is now.
    pub async fn reread(&self, task: &Value) -> Value {
        self.get(&format!("/a2a/rest/tasks/{}", text(&task["id"]))).await.ok()
    }

    pub async fn wait_for_verdict(&self, task: &Value, verdict: &str) -> Value {
        eventually(verdict, async || {
            Some(self.reread(task).await).filter(|now| now["metadata"]["verdict"] == verdict)
        })
        .await
    }

    pub async fn cancel(&self, task: &Value) -> Reply {
        self.post(&format!("/a2a/rest/tasks/{}:cancel", text(&task["id"])), "").await
    }

    pub async fn decide(&self, task: &Value, decision: &str, body: Value) -> Reply {
        self.post(&format!("/operator/tasks/{}/{decision}", text(&task["id"])), body).await
    }

    pub async fn approve(&self, task: &Value) -> Reply {
        self.decide(task, "approve", json!({})).await
    }

    pub async fn reject(&self, task: &Value) -> Reply {
        self.decide(task, "reject", json!({})).await
    }

    /// The task as a reviewer sees it.
    pub async fn inspect(&self, task: &Value) -> Value {
        self.get(&format!("/operator/tasks/{}", text(&task["id"]))).await.ok()
    }
}

impl Reply {
    pub async fn to(request: RequestBuilder) -> Self {
        Self::read(request.send().await.unwrap()).await
    }

    pub async fn read(response: reqwest::Response) -> Self {
        let (status, headers) = (response.status(), response.headers().clone());
        let text = response.text().await.unwrap();
        Self { status, headers, body: text.parse().unwrap_or_default(), text }
    }

    #[track_caller]
    pub fn ok(self) -> Value {
        assert!(
            self.status == StatusCode::OK && self.body["error"].is_null(),
            "{}: {}",
            self.status,
            self.text
        );
        self.body
    }

    /// Asserts a JSON error with this status, whose message names the cause.
    #[track_caller]
    pub fn refused(self, status: u16, cause: &str) -> Self {
        assert_eq!(self.status, status, "{}", self.text);
        assert_mentions(text(&self.body["error"]["message"]), cause);
        assert!(self.body["result"].is_null());
        self
    }
}
