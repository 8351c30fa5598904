//! A Slack incoming webhook. It can only post, so reviewers get a link.

use std::time::Duration;

use reqwest::StatusCode;
use reqwest::header::RETRY_AFTER;
use serde_json::{Value, json};
use url::Url;

use super::chat::{Message, SlowDown};
use super::{Courier, accepted, answer_to};

/// Slack refuses a section of more than 3,000 characters.
const SECTION_CHARS: usize = 2900;

pub struct Slack {
    pub url: Url,
}

impl Slack {
    pub(super) async fn send(&self, courier: &Courier, message: Message<'_>) -> anyhow::Result<()> {
        let (headline, texts, link) = match message {
            Message::One(notice) => (
                notice.headline().to_owned(),
                vec![notice.facts(), format!("Action: {}", notice.summary)],
                notice.link.clone(),
            ),
            Message::Many(digest) => (digest.headline, vec![digest.lines], digest.link),
            Message::Edit(..) => return Ok(()),
        };
        let marked_up = |text: String| json!({"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": true}});
        let mut blocks = vec![marked_up(format!("*{headline}*"))];
        blocks.extend(texts.iter().map(|text| plain_section(text)));
        blocks.push(marked_up(format!("<{}|Open in the console>", escaped(link.as_str()))));
        // `text` is what a notification shows. Slack reads it as markup, so it holds only our words.
        let body = json!({"text": headline, "blocks": blocks, "unfurl_links": false, "unfurl_media": false});

        let response = answer_to(courier.trusted.post(self.url.clone()).json(&body)).await?;
        if response.status() == StatusCode::TOO_MANY_REQUESTS {
            let seconds = response
                .headers()
                .get(RETRY_AFTER)
                .and_then(|value| value.to_str().ok()?.parse().ok());
            return Err(SlowDown(Duration::from_secs(seconds.unwrap_or(30))).into());
        }
        accepted(&response)
    }
}

fn plain_section(text: &str) -> Value {
    let text = escaped(text);
    let text = crate::domain::text::shortened(&text, SECTION_CHARS);
    json!({"type": "section", "text": {"type": "plain_text", "text": text, "emoji": false}})
}

/// The three characters with which Slack writes mentions and links.
fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
