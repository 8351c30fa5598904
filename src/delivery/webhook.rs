//! The operator's own webhook, signed as Standard Webhooks specifies.

use anyhow::{Context, ensure};
use jiff::Timestamp;
use reqwest::header::CONTENT_TYPE;
use serde_json::{Value, json};
use standardwebhooks::{HEADER_WEBHOOK_ID, HEADER_WEBHOOK_SIGNATURE, HEADER_WEBHOOK_TIMESTAMP};
use url::Url;

use super::notice::Notice;
use super::{Courier, accepted, answer_to};
use crate::domain::redaction::redact_json;
use crate::domain::{Digest, Json, News, Secret, TaskId};

/// The base64 of 24 bytes, the least that the specification allows.
const SHORTEST_SECRET: usize = 32;

pub struct Webhook {
    url: Url,
    signer: standardwebhooks::Webhook,
}

impl Webhook {
    pub fn new(url: Url, secret: &Secret) -> anyhow::Result<Self> {
        ensure!(
            secret.expose().trim_start_matches("whsec_").len() >= SHORTEST_SECRET,
            "it is too short"
        );
        Ok(Self {
            url,
            signer: standardwebhooks::Webhook::new(secret.expose())
                .ok()
                .context("it is not base64")?,
        })
    }

    /// A program wants every hold, so there are no digests, and `opened` goes even if late.
    pub(super) async fn send_notice(
        &self,
        courier: &Courier,
        id: TaskId,
        news: News,
    ) -> anyhow::Result<()> {
        let task = courier.service.task_to_tell_of(id).await?;
        let notice = Notice::of(courier, &task, news);
        let kind = match news {
            News::Opened => "hold.opened",
            News::Expiring if notice.is_stale() => return Ok(()),
            News::Expiring => "hold.expiring",
            News::Closed => "hold.closed",
        };
        let basis = Json::of(&task.state().grounds().map(|grounds| &grounds.basis))?;
        let hold_rules = Json::of(&task.state().list_hold_rules())?;
        let data = json!({
            "id": id,
            "kind": task.request.purpose.kind(),
            "sender": notice.agent,
            "recipient": task.request.action.recipient,
            "summary": notice.summary,
            "redacted": notice.has_redaction,
            // With the digest, the receiver could test guesses at a redacted password.
            "actionDigest": (!notice.has_redaction).then_some(task.request.digest),
            "state": task.state().phase(),
            "verdict": task.state().verdict(),
            "basis": redact_json(&basis),
            "holdRules": redact_json(&hold_rules),
            "expiresAt": notice.expires_at,
            "url": notice.link,
        });
        self.post(courier, &format!("{id} {kind}"), kind, data).await
    }

    pub(super) async fn send_checkpoint(&self, courier: &Courier) -> anyhow::Result<()> {
        let Some(block) = courier.store.last_block().await? else { return Ok(()) };
        let data = json!({"checkpoint": block.checkpoint, "size": block.size});
        self.post(courier, &block.checkpoint, "audit.checkpoint", data).await
    }

    /// The id comes from `subject`, so that every retry has the same.
    async fn post(
        &self,
        courier: &Courier,
        subject: &str,
        kind: &str,
        data: Value,
    ) -> anyhow::Result<()> {
        let (id, now) =
            (format!("msg_{}", const_hex::encode(&Digest::of(subject).0[..16])), Timestamp::now());
        let body = json!({"type": kind, "timestamp": now, "data": data}).to_string();
        let request = (courier.trusted.post(self.url.clone()))
            .header(CONTENT_TYPE, "application/json")
            .header(
                HEADER_WEBHOOK_SIGNATURE,
                self.signer.sign(&id, now.as_second(), body.as_bytes())?,
            )
            .header(HEADER_WEBHOOK_ID, id)
            .header(HEADER_WEBHOOK_TIMESTAMP, now.as_second());
        accepted(&answer_to(request.body(body)).await?)
    }
}
