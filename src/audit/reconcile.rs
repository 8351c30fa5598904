//! Whether a stored task is what the log says it is.

use serde::Deserialize;

use crate::domain::{Digest, Fingerprint, Phase, Request};
use crate::store::{Pairing, StoredRow};

/// As much of an event's `task` as the check needs.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct LoggedTask {
    sender: String,
    action_digest: Digest,
    state: Phase,
    stored: Digest,
    stored_before: Option<Digest>,
}

/// How a task differs from the log, if it does.
pub fn mismatch(pairing: &Pairing) -> Option<&'static str> {
    let Some(row) = &pairing.stored else { return Some("it is in the log but is not stored") };
    let mut last: Option<LoggedTask> = None;
    for event in &pairing.events {
        // Reads the task's object alone, and leaves the rest of the event unread.
        let object = format!("{{{event}");
        let Ok(task) = LoggedTask::deserialize(&mut serde_json::Deserializer::from_str(&object))
        else {
            return Some("one of its events cannot be read");
        };
        // The gateway logs whatever it builds on, so a forgery does not fade with the next change.
        if task.stored_before != last.map(|last| last.stored) {
            return Some("it was changed between two of its events, or one is repeated");
        }
        last = Some(task);
    }
    let Some(last) = last else { return Some("it is stored but is not in the log") };
    let same = Fingerprint::of(row.request, row.progress).whole == last.stored
        && (row.sender, row.phase, row.is_open)
            == (last.sender.as_str(), last.state.as_str(), last.state.is_open());
    if same {
        None
    } else if holds_action(row, &last) {
        Some("its verdict or its history is not the one in the log")
    } else {
        Some("its action is not the one in the log")
    }
}

fn holds_action(row: &StoredRow, logged: &LoggedTask) -> bool {
    let request = serde_json::from_str::<Request>(row.request);
    row.sender == logged.sender
        && request.is_ok_and(|request| request.action.digest() == Ok(logged.action_digest))
}
