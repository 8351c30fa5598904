//! A Telegram bot: a message for each hold, with buttons, edited once the hold has ended.

mod presses;

use std::time::Duration;

use anyhow::Context;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

pub(super) use presses::hear_presses;

use super::chat::{Message, SlowDown};
use super::notice::Notice;
use super::{Courier, answer_to};
use crate::domain::text::quoted;
use crate::domain::{News, Secret};
use crate::outbound;
use crate::store::TelegramMessage;

const MAX_REPLY_BYTES: usize = 4 << 20;

pub struct Telegram {
    pub api: Url,
    pub token: Secret,
    pub chat_id: i64,
}

#[derive(Debug, thiserror::Error)]
#[error("Telegram answered {code}: {description}")]
struct Refused {
    code: u16,
    description: String,
}

impl Telegram {
    pub(super) async fn send(&self, courier: &Courier, message: Message<'_>) -> anyhow::Result<()> {
        match message {
            Message::One(notice) => {
                let mut request = Text::of(notice).to(self.chat_id);
                // A reminder has no buttons, so that a hold has only one message to edit.
                if notice.news != News::Opened {
                    return self.call(courier, "sendMessage", &request).await.map(drop);
                }
                request["reply_markup"] = json!({"inline_keyboard": [presses::buttons(notice)]});
                let sent = self.call(courier, "sendMessage", &request).await?;
                let message_id =
                    sent["message_id"].as_i64().context("Telegram gave no message id")?;
                let message = TelegramMessage { chat_id: self.chat_id, message_id };
                Ok(courier.store.remember_telegram_message(notice.id, message).await?)
            }
            Message::Many(digest) => {
                let text = Text::default()
                    .line(&digest.headline)
                    .quote(&digest.lines)
                    .line(digest.link.as_str());
                self.call(courier, "sendMessage", &text.to(self.chat_id)).await.map(drop)
            }
            Message::Edit(notice, message) => {
                // An edit that names no keyboard removes the old one.
                let mut request = Text::of(notice).to(message.chat_id);
                request["message_id"] = message.message_id.into();
                match self.call(courier, "editMessageText", &request).await {
                    // A 400 says that it was deleted, or has been edited already.
                    Err(error)
                        if error
                            .downcast_ref::<Refused>()
                            .is_none_or(|refused| refused.code != 400) =>
                    {
                        Err(error)
                    }
                    _ => Ok(courier.store.forget_telegram_message(notice.id).await?),
                }
            }
        }
    }

    async fn call(
        &self,
        courier: &Courier,
        method: &str,
        request: &Value,
    ) -> anyhow::Result<Value> {
        #[derive(Deserialize)]
        struct Reply {
            ok: bool,
            #[serde(default)]
            result: Value,
            #[serde(default)]
            description: String,
            #[serde(default)]
            parameters: Value,
        }
        let url = outbound::join(&self.api, [&format!("bot{}", self.token.expose()), method]);
        let response = answer_to(courier.trusted.post(url).json(request)).await?;
        let code = response.status().as_u16();
        let body = outbound::read_body(response, MAX_REPLY_BYTES).await.ok();
        let reply: Reply = body
            .and_then(|body| serde_json::from_slice(&body).ok())
            .with_context(|| format!("Telegram answered {code}, unreadably"))?;
        match (reply.ok, reply.parameters["retry_after"].as_u64()) {
            (true, _) => Ok(reply.result),
            (false, Some(seconds)) => Err(SlowDown(Duration::from_secs(seconds)).into()),
            (false, None) => Err(Refused { code, description: quoted(&reply.description) }.into()),
        }
    }
}

/// A message with no parse mode. What others wrote goes in `pre` entities, where Telegram finds
/// no mention, command or link.
#[derive(Default)]
struct Text {
    text: String,
    entities: Vec<Value>,
}

impl Text {
    fn of(notice: &Notice) -> Self {
        let text = Self::default().line(notice.headline()).quote(&notice.facts());
        // The link is text and not a button: Telegram refuses a button for a private address.
        match &notice.whole {
            Some(parts) => {
                parts.iter().fold(text, |text, (kind, part)| text.line(kind).quote(part))
            }
            None => text
                .line("The action cannot be shown whole here. It starts:")
                .quote(&notice.summary),
        }
        .line(notice.link.as_str())
    }

    fn line(mut self, own_words: &str) -> Self {
        self.text += own_words;
        self.text.push('\n');
        self
    }

    fn quote(mut self, text: &str) -> Self {
        let [offset, length] = [&self.text, text].map(|text| text.encode_utf16().count());
        self.entities.extend(
            (length > 0).then(|| json!({"type": "pre", "offset": offset, "length": length})),
        );
        self.line(text)
    }

    fn to(self, chat_id: i64) -> Value {
        json!({
            "chat_id": chat_id,
            "text": self.text.trim_end(),
            "entities": self.entities,
            "link_preview_options": {"is_disabled": true},
        })
    }
}
