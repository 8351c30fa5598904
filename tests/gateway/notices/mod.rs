mod bot_api;
mod slack;
mod telegram;
mod webhook;

use crate::support::*;

async fn outbox_is_settled(database: &Database) {
    until("all that is due", async || database.count("outbox WHERE due_at <= now()").await == 0)
        .await;
}

/// Keeps every replica from posting to a chat until [`open_chat`], so that notices pile up.
async fn close_chat(database: &Database, chat: &str) {
    database
        .execute(&format!(
            "INSERT INTO turns VALUES ('{chat}', NULL, now() + interval '1 hour')
            ON CONFLICT (name) DO UPDATE SET holder = NULL, until = excluded.until"
        ))
        .await;
}

async fn open_chat(database: &Database, chat: &str) {
    database.execute(&format!("DELETE FROM turns WHERE name = '{chat}'")).await;
}
