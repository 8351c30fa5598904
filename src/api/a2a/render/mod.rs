//! What callers get, in each dialect.

mod part;
mod push;
mod task;

use serde::Serialize;

pub(super) use push::WirePushConfig;
pub use task::{OVER_BUDGET, WireTask};

use super::Dialect;
use crate::domain::{PushTarget, Task, json};
use crate::service::{Error, Result};
use task::{WireArtifactUpdate, WireUpdate};

pub fn encode(value: &impl Serialize) -> Result<String> {
    json::text_of(value).map_err(Error::internal)
}

/// 1.0 wraps what 0.3 tags.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
enum Payload<'a> {
    Task(WireTask<'a>),
    StatusUpdate(WireUpdate<'a>),
    ArtifactUpdate(WireArtifactUpdate<'a>),
}

/// The answer to a send.
pub(super) fn sent(task: &Task, dialect: Dialect, history_length: Option<usize>) -> Result<String> {
    let task = WireTask::new(task, dialect, history_length);
    if dialect == Dialect::V1 { encode(&Payload::Task(task)) } else { encode(&task) }
}

/// The first item of a stream.
pub(super) fn snapshot(
    task: &Task,
    dialect: Dialect,
    history_length: Option<usize>,
) -> Result<String> {
    #[derive(Serialize)]
    struct Nested<'a> {
        kind: &'static str,
        task: WireTask<'a>,
    }
    match dialect {
        Dialect::Aaa => {
            encode(&Nested { kind: "task", task: WireTask::new(task, dialect, history_length) })
        }
        Dialect::V1 | Dialect::V03 => sent(task, dialect, history_length),
    }
}

/// The items that tell a stream of a new status: the replies that came with it, and then itself.
pub(super) fn updates(task: &Task, dialect: Dialect) -> Vec<Result<String>> {
    let artifacts = task.progress.replies.iter().map(|reply| {
        let update = WireArtifactUpdate::new(task, reply, dialect);
        if dialect == Dialect::V1 {
            encode(&Payload::ArtifactUpdate(update))
        } else {
            encode(&update)
        }
    });
    artifacts.chain([update(task, dialect)]).collect()
}

pub(super) fn update(task: &Task, dialect: Dialect) -> Result<String> {
    let update = WireUpdate::new(task, dialect);
    if dialect == Dialect::V1 { encode(&Payload::StatusUpdate(update)) } else { encode(&update) }
}

/// The media type and body that tell a webhook of the task's status.
pub fn push_notification(task: &Task, target: &PushTarget) -> Result<(&'static str, String)> {
    Ok(match (target.version == Dialect::V1.version(), task.progress.replies.is_empty()) {
        (true, true) => ("application/a2a+json", update(task, Dialect::V1)?),
        // A push is one item, and only a task carries both the status and the answer.
        (true, false) => ("application/a2a+json", sent(task, Dialect::V1, Some(0))?),
        (false, _) => ("application/json", sent(task, Dialect::V03, Some(0))?),
    })
}
