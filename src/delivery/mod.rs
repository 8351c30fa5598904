//! Everything that the gateway sends outward. One worker drains the outbox, and each kind of
//! destination has a file.

mod capacity;
mod chat;
mod hire;
mod notice;
mod push;
mod retry;
mod slack;
mod telegram;
mod wake;
mod webhook;
mod worker;

use std::sync::Arc;

use anyhow::{Context, anyhow};
use reqwest::{Client, RequestBuilder, Response};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

pub use slack::Slack;
pub use telegram::Telegram;
pub use webhook::Webhook;

use crate::domain::{Channel, Job};
use crate::outbound::{self, AddressGuard};
use crate::service::Service;
use crate::store::{Claimed, Store};
use worker::{ATTEMPT_DEADLINE, Fate};

/// The operator's own destinations.
#[derive(Default)]
pub struct Destinations {
    pub telegram: Option<Telegram>,
    pub slack: Option<Slack>,
    pub webhook: Option<Webhook>,
}

impl Destinations {
    pub fn channels(&self) -> Vec<Channel> {
        let set = [
            self.telegram.as_ref().map(|_| Channel::Telegram),
            self.slack.as_ref().map(|_| Channel::Slack),
            self.webhook.as_ref().map(|_| Channel::Webhook),
        ];
        set.into_iter().flatten().collect()
    }
}

/// What destinations need in order to send.
pub struct Courier {
    store: Arc<Store>,
    service: Arc<Service>,
    destinations: Destinations,
    guard: AddressGuard,
    /// For URLs that agents gave.
    guarded: Client,
    /// For the operator's own.
    trusted: Client,
}

impl Courier {
    pub fn new(
        store: Arc<Store>,
        service: Arc<Service>,
        destinations: Destinations,
        guard: AddressGuard,
    ) -> reqwest::Result<Self> {
        let guarded =
            outbound::client().dns_resolver(guard.clone()).pool_max_idle_per_host(32).build()?;
        Ok(Self {
            store,
            service,
            destinations,
            guard,
            guarded,
            trusted: outbound::client().build()?,
        })
    }

    /// Works until `stop`, then finishes the attempts under way.
    pub async fn run(self, stop: CancellationToken) {
        let courier = Arc::new(self);
        tokio::join!(worker::run(courier.clone(), &stop), telegram::hear_presses(&courier, &stop));
    }

    /// Sends a job that goes by itself. Notices for a chat go together, in `chat`.
    async fn send(&self, claimed: &Claimed) -> Fate {
        let webhook = || {
            self.destinations.webhook.as_ref().context("AAA_WEBHOOK_URL is not set on this replica")
        };
        match &claimed.job {
            Job::Push { task, target, step } => {
                in_time(push::send(self, *task, target, *step)).await
            }
            Job::Notice { channel: Channel::Webhook, task, news } => {
                in_time(async { webhook()?.send_notice(self, *task, *news).await }).await
            }
            Job::Notice { channel: Channel::Telegram | Channel::Slack, .. } => {
                Fate::Failed("a chat's notice is sent only in that chat's turn".to_owned())
            }
            Job::Checkpoint => in_time(async { webhook()?.send_checkpoint(self).await }).await,
            Job::Hired { task } => in_time(hire::send(self, *task)).await,
            Job::Unanswered { task } => in_time(wake::fail_unanswered(self, *task)).await,
            // A run takes as long as it takes. Boxed, since it is far larger than the others.
            Job::Wake { task, stage } => {
                let fate = Box::pin(wake::send(self, claimed, *task, stage)).await;
                fate.unwrap_or_else(|error| Fate::of(Err(error)))
            }
        }
    }
}

async fn in_time(sending: impl Future<Output = anyhow::Result<()>>) -> Fate {
    Fate::of(timeout(ATTEMPT_DEADLINE, sending).await.unwrap_or_else(|late| Err(late.into())))
}

/// Sends a request. The error holds no URL, since those of Slack and Telegram are secrets.
async fn answer_to(request: RequestBuilder) -> anyhow::Result<Response> {
    request.send().await.map_err(|error| anyhow!(outbound::describe(error)))
}

fn accepted(response: &Response) -> anyhow::Result<()> {
    anyhow::ensure!(response.status().is_success(), "the receiver answered {}", response.status());
    Ok(())
}
