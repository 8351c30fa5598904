mod binding;
mod caller;
mod connection;
mod database;
mod events;
mod gateway;
mod link;
mod messaging;
mod postgres;
mod stub;

use std::time::{Duration, Instant};

pub use axum::http::StatusCode;
pub use serde_json::{Value, json};

pub use binding::{Binding, Client};
pub use caller::{Caller, Reply, message, tool_call};
pub use connection::Connection;
pub use database::Database;
pub use events::Events;
pub use gateway::{ADMIN_TOKEN, AGENT_TOKEN, Gateway, Ran, Setup};
pub use link::{Link, LinkState};
pub use messaging::{replies, state, words};
pub use postgres::TestPostgres;
pub use stub::{Judge, Received, Stub};

pub const SEAL_ALL: &str = "[[rule]]\nname = 'all'\nwhen = 'true'\nthen = 'seal'";

/// Two rules that both hold a call of the tool `exec`.
pub const TWO_HOLD_RULES: &str = r#"
[[rule]]
name = "commands"
when = 'tool == "exec"'
then = "hold"
reason = "Any command."

[[rule]]
name = "production"
when = 'tool == "exec"'
then = "hold"
reason = "It touches production."
"#;

/// Far longer than anything should take, so that only a real fault reaches it.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Waits until `probe` finds what it looks for.
pub async fn eventually<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = probe().await {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

pub async fn until(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    eventually(what, async || holds().await.then_some(())).await;
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string"))
}

#[track_caller]
pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is not a list"))
}

/// One field of each item of a list.
#[track_caller]
pub fn each(items: &Value, pointer: &str) -> Vec<Value> {
    list(items).iter().map(|item| item.pointer(pointer).cloned().unwrap_or_default()).collect()
}

#[track_caller]
pub fn assert_mentions(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in: {text}");
}
