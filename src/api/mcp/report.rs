//! What a model reads. A peer's words are in it only framed, and never in the JSON.

use rmcp::model::ContentBlock;
use serde_json::json;

use crate::api::a2a::{Dialect, WireTask, encode};
use crate::domain::{Task, framed};
use crate::service::{Mail, Result};

/// The task as A2A gives it, and then a block for each reply.
pub(super) fn task(task: &Task) -> Result<Vec<ContentBlock>> {
    let mut summary = WireTask::new(task, Dialect::V1, Some(0));
    summary.artifacts = None;
    let replies = task.addressee().into_iter().flat_map(|peer| {
        task.progress.replies.iter().map(move |reply| {
            let head = json!({"taskId": reply.id, "from": peer, "inReplyTo": task.id});
            format!("{head}\n{}", framed(peer, &reply.parts))
        })
    });
    let blocks = [encode(&summary)?].into_iter().chain(replies);
    Ok(blocks.map(ContentBlock::text).collect())
}

/// A block for each message: a line of JSON, and the text.
pub(super) fn inbox(mail: &[Mail]) -> Vec<ContentBlock> {
    if mail.is_empty() {
        return vec![ContentBlock::text("The inbox is empty.")];
    }
    let block = |Mail { task, .. }: &Mail| {
        let head = json!({
            "taskId": task.id,
            "from": task.sender(),
            "contextId": task.context_id(),
            "inReplyTo": task.request.purpose.in_reply_to(),
        });
        ContentBlock::text(format!("{head}\n{}", framed(task.sender(), &task.request.action.parts)))
    };
    mail.iter().map(block).collect()
}
