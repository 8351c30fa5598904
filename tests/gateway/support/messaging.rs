//! Shorthands for agents that write to each other.

use axum::http::Method;
use serde_json::{Value, json};

use super::{Caller, Gateway, Reply, eventually, list, message, text};

impl Gateway {
    pub async fn pair(&self, a: &str, b: &str) {
        self.admin().post("/operator/pairings", json!({"agents": [a, b]})).await.ok();
    }

    /// The agents `alice` and `bob`, paired.
    pub async fn friends(&self) -> (Caller, Caller) {
        let both = (self.new_agent("alice").await, self.new_agent("bob").await);
        self.pair("alice", "bob").await;
        both
    }

    pub async fn holds(&self) -> Vec<Value> {
        list(&self.admin().get("/operator/holds").await.ok()["holds"]).to_vec()
    }
}

impl Caller {
    /// The same caller at another replica, or after a restart.
    pub fn at(&self, gateway: &Gateway) -> Self {
        gateway.caller(&self.token)
    }

    /// Sends a whole message without waiting.
    pub async fn try_tell(&self, recipient: &str, message: Value) -> Reply {
        let configuration = json!({"returnImmediately": true});
        let request =
            json!({"tenant": recipient, "message": message, "configuration": configuration});
        self.post("/a2a/rest/message:send", request).await
    }

    pub async fn tell(&self, recipient: &str, content: impl Into<Value>) -> Value {
        self.try_tell(recipient, message(content)).await.ok()["task"].take()
    }

    pub async fn inbox(&self, query: &str) -> Vec<Value> {
        list(&self.get(&format!("/agents/me/inbox?{query}")).await.ok()["messages"]).to_vec()
    }

    /// Waits for one message, and leases it.
    pub async fn next_message(&self) -> Value {
        eventually("a message", async || self.inbox("wait=5&limit=1&lease=3600").await.pop()).await
    }

    pub async fn answer(&self, message: &Value, words: &str) -> Reply {
        let reply = json!({"parts": [{"text": words}], "messageId": "reply"});
        self.post(&format!("/agents/me/inbox/{}/reply", text(&message["id"])), reply).await
    }

    pub async fn set_persona(&self, change: Value) -> Reply {
        Reply::to(self.request(Method::PATCH, "/agents/me/persona").json(&change)).await
    }

    /// The task once it is in the A2A state with this name, such as `COMPLETED`.
    pub async fn wait_for_state(&self, task: &Value, wanted: &str) -> Value {
        eventually(wanted, async || {
            Some(self.reread(task).await).filter(|now| state(now) == wanted)
        })
        .await
    }
}

#[track_caller]
pub fn state(task: &Value) -> &str {
    text(&task["status"]["state"]).trim_start_matches("TASK_STATE_")
}

/// The first text of each message or artifact.
#[track_caller]
pub fn words(items: &[Value]) -> Vec<&str> {
    items.iter().map(|item| text(&item["parts"][0]["text"])).collect()
}

#[track_caller]
pub fn replies(task: &Value) -> Vec<&str> {
    task["artifacts"].as_array().map(|artifacts| words(artifacts)).unwrap_or_default()
}
