//! The Telegram message of each open hold, kept so that it can be edited once that is decided.

use super::error::in_time;
use super::{Result, Store};
use crate::domain::TaskId;

#[derive(Debug, Clone, Copy, sqlx::FromRow)]
pub struct TelegramMessage {
    pub chat_id: i64,
    pub message_id: i64,
}

impl Store {
    pub async fn remember_telegram_message(
        &self,
        task: TaskId,
        message: TelegramMessage,
    ) -> Result<()> {
        let query = sqlx::query(
            "INSERT INTO telegram_messages (task_id, chat_id, message_id) VALUES ($1, $2, $3)
            ON CONFLICT (task_id) DO UPDATE SET chat_id = $2, message_id = $3",
        );
        in_time(
            query.bind(task.0).bind(message.chat_id).bind(message.message_id).execute(&self.pool),
        )
        .await
        .map(drop)
    }

    /// The messages of those of these tasks that have one.
    pub async fn telegram_messages(
        &self,
        tasks: &[TaskId],
    ) -> Result<Vec<(TaskId, TelegramMessage)>> {
        let query = sqlx::query_as(
            "SELECT task_id, chat_id, message_id FROM telegram_messages WHERE task_id = ANY($1)",
        );
        let found = in_time(
            query.bind(tasks.iter().map(|task| task.0).collect::<Vec<_>>()).fetch_all(&self.pool),
        )
        .await?;
        Ok(found
            .into_iter()
            .map(|(id, chat_id, message_id)| (TaskId(id), TelegramMessage { chat_id, message_id }))
            .collect())
    }

    pub async fn forget_telegram_message(&self, task: TaskId) -> Result<()> {
        in_time(
            sqlx::query("DELETE FROM telegram_messages WHERE task_id = $1")
                .bind(task.0)
                .execute(&self.pool),
        )
        .await
        .map(drop)
    }
}
