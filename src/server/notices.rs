//! The settings that say where reviewers are told of holds.

use std::time::Duration;

use anyhow::{Context, anyhow};
use jiff::SignedDuration;
use url::Url;

use super::secrets::{given_secret, secret_url};
use super::settings::ensure_secure;
use crate::delivery::{Destinations, Slack, Telegram, Webhook};
use crate::domain::{Secret, duration};
use crate::outbound::parse_url;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Notices")]
pub struct NoticeSettings {
    /// The token of a Telegram bot that nothing else uses
    #[arg(long, env = "AAA_TELEGRAM_TOKEN")]
    telegram_token: Option<Secret>,
    /// The number of the chat that it posts holds to
    #[arg(long, env = "AAA_TELEGRAM_CHAT_ID", allow_negative_numbers = true)]
    telegram_chat_id: Option<i64>,
    /// Telegram's Bot API, or a server of your own
    #[arg(long, env = "AAA_TELEGRAM_API_URL", default_value = "https://api.telegram.org", value_parser = parse_url)]
    telegram_api_url: Url,
    /// A Slack incoming webhook to post holds to
    #[arg(long, env = "AAA_SLACK_WEBHOOK_URL")]
    slack_webhook_url: Option<Secret>,
    /// A webhook of your own to post holds to
    #[arg(long, env = "AAA_WEBHOOK_URL")]
    webhook_url: Option<Secret>,
    /// The Standard Webhooks secret that signs what it is sent
    #[arg(long, env = "AAA_WEBHOOK_SECRET")]
    webhook_secret: Option<Secret>,
    /// Also send it the audit log's checkpoint, at most this often
    #[arg(long, env = "AAA_WEBHOOK_CHECKPOINTS", value_parser = duration::parse)]
    webhook_checkpoints: Option<SignedDuration>,
}

impl NoticeSettings {
    pub(super) fn destinations(&self, plain_http: bool) -> anyhow::Result<Destinations> {
        let telegram = match (
            given_secret("AAA_TELEGRAM_TOKEN", self.telegram_token.as_ref())?,
            self.telegram_chat_id,
        ) {
            (Some(token), Some(chat_id)) => {
                ensure_secure("AAA_TELEGRAM_API_URL", &self.telegram_api_url, Some(plain_http))?;
                Some(Telegram { api: self.telegram_api_url.clone(), token, chat_id })
            }
            (None, None) => None,
            _ => {
                return Err(anyhow!("AAA_TELEGRAM_TOKEN and AAA_TELEGRAM_CHAT_ID need each other"));
            }
        };
        let slack = secret_url("AAA_SLACK_WEBHOOK_URL", self.slack_webhook_url.as_ref())?
            .map(|url| Slack { url });
        let secret = given_secret("AAA_WEBHOOK_SECRET", self.webhook_secret.as_ref())?;
        let webhook = match (secret_url("AAA_WEBHOOK_URL", self.webhook_url.as_ref())?, secret) {
            (Some(url), secret) => {
                let signed =
                    secret.context("it is not set").and_then(|secret| Webhook::new(url, &secret));
                Some(signed.context("AAA_WEBHOOK_URL needs an AAA_WEBHOOK_SECRET such as whsec_$(openssl rand -base64 32)")?)
            }
            (None, None) if self.webhook_checkpoints.is_none() => None,
            (None, _) => {
                return Err(anyhow!(
                    "AAA_WEBHOOK_SECRET and AAA_WEBHOOK_CHECKPOINTS need AAA_WEBHOOK_URL"
                ));
            }
        };
        Ok(Destinations { telegram, slack, webhook })
    }

    pub(super) fn checkpoint_interval(&self) -> Option<Duration> {
        self.webhook_checkpoints.map(SignedDuration::unsigned_abs)
    }
}
