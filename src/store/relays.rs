//! Where each conversation with an outside agent stands.

use super::error::in_time;
use super::{Result, Store};
use crate::domain::Digest;

/// The outside agent's own ids.
#[derive(Debug, Clone, Default)]
pub struct Thread {
    pub context_id: Option<String>,
    /// Its task that waits for more input.
    pub task_id: Option<String>,
}

impl Store {
    pub async fn thread(&self, conversation: Digest) -> Result<Thread> {
        let query =
            sqlx::query_as("SELECT context_id, task_id FROM relays WHERE conversation = $1");
        let found = in_time(query.bind(conversation.0).fetch_optional(&self.pool)).await?;
        let (context_id, task_id) = found.unwrap_or_default();
        let text = |id: Option<Vec<u8>>| String::from_utf8(id?).ok();
        Ok(Thread { context_id: text(context_id), task_id: text(task_id) })
    }

    /// Also forgets some conversations that have been silent for 30 days.
    pub async fn set_thread(&self, conversation: Digest, thread: &Thread) -> Result<()> {
        let query = sqlx::query(
            "WITH forgotten AS (
                DELETE FROM relays WHERE conversation = ANY(array(
                    SELECT conversation FROM relays
                    WHERE used_at < now() - interval '30 days' AND conversation <> $1
                    LIMIT 10 FOR UPDATE SKIP LOCKED))
            )
            INSERT INTO relays (conversation, context_id, task_id) VALUES ($1, $2, $3)
            ON CONFLICT (conversation) DO UPDATE SET context_id = $2, task_id = $3, used_at = now()",
        )
        .bind(conversation.0)
        .bind(thread.context_id.as_deref().map(str::as_bytes))
        .bind(thread.task_id.as_deref().map(str::as_bytes));
        in_time(query.execute(&self.pool)).await.map(drop)
    }
}
