//! An agent's calls to other agents.

use std::time::Duration;

use jiff::Timestamp;
use reqwest::{Method, StatusCode};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use super::agent::{WireMessage, random_id};
use super::{AgentTask, Client, ClientError, Result};
use crate::api::agents::MessageView;
use crate::api::agents::directory::AgentEntry;
use crate::domain::{Name, Part, TaskId};

/// The most that the gateway gives at once.
pub const INBOX_PAGE: usize = 100;
const LONGEST_POLL_SECONDS: u128 = 60;

pub struct Outgoing<'a> {
    pub to: &'a Name,
    pub parts: &'a [Part],
    pub context_id: Option<&'a str>,
    pub message_id: Option<String>,
    /// The caller will follow the task, so its first reply is not to come to the inbox as well.
    pub followed: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct MessageFilter<'a> {
    pub peer: Option<&'a Name>,
    pub context_id: Option<&'a str>,
    pub since: Option<Timestamp>,
}

impl<'a> MessageFilter<'a> {
    pub fn conversation(peer: &'a Name, context_id: &'a str) -> Self {
        Self { peer: Some(peer), context_id: Some(context_id), since: None }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<T> {
    #[serde(rename = "messages", alias = "agents")]
    items: Vec<T>,
    next_page_token: Option<String>,
}

impl Client {
    pub async fn own_name(&self) -> Result<Name> {
        #[derive(Deserialize)]
        struct Me {
            name: Name,
        }
        Ok(self.get::<Me>(&["agents", "me"], &()).await?.name)
    }

    /// An agent's entry in the directory, if the caller may see one.
    pub async fn entry(&self, name: &Name) -> Result<Option<AgentEntry>> {
        match self.get(&["agents", name.as_str()], &()).await {
            Err(ClientError::Refused { status: StatusCode::NOT_FOUND, .. }) => Ok(None),
            found => found.map(Some),
        }
    }

    pub async fn directory(&self, query: &str) -> Result<Vec<AgentEntry>> {
        self.every_page(&["agents"], &[("q", query)]).await
    }

    /// What the caller sent and received, oldest first.
    pub async fn messages(&self, filter: MessageFilter<'_>) -> Result<Vec<MessageView>> {
        self.every_page(&["agents", "me", "messages"], &filter).await
    }

    /// Returns once the message is stored, so that no outage during a wait hides that it was sent.
    pub async fn send_message(&self, message: Outgoing<'_>) -> Result<AgentTask> {
        let Outgoing { to, parts, context_id, message_id, followed } = message;
        let rest = serde_json::json!({"tenant": to, "configuration": {"returnImmediately": true}});
        self.send_task(WireMessage::new(parts, message_id, context_id), rest, followed).await
    }

    /// The oldest messages in the inbox. It leases none, so it takes none from another reader.
    pub async fn look_in_inbox(&self, wait: Duration) -> Result<Vec<MessageView>> {
        let wait = wait.as_millis().div_ceil(1000).min(LONGEST_POLL_SECONDS) as u8;
        let query = serde_json::json!({"all": true, "lease": 0, "limit": INBOX_PAGE, "wait": wait});
        let request = || self.request(Method::GET, &["agents", "me", "inbox"]).query(&query);
        Ok(self.persist::<Page<_>>(request).await?.items)
    }

    pub async fn acknowledge(&self, id: TaskId) -> Result<()> {
        let path = ["agents", "me", "inbox", &id.to_string(), "ack"];
        self.persist::<IgnoredAny>(|| self.request(Method::POST, &path)).await.map(drop)
    }

    pub async fn reply(
        &self,
        id: TaskId,
        parts: &[Part],
        message_id: Option<String>,
    ) -> Result<MessageView> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Reply<'a> {
            parts: &'a [Part],
            message_id: String,
        }
        let body = Reply { parts, message_id: message_id.unwrap_or_else(random_id) };
        let path = ["agents", "me", "inbox", &id.to_string(), "reply"];
        self.persist(|| self.request(Method::POST, &path).json(&body)).await
    }

    async fn every_page<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &impl Serialize,
    ) -> Result<Vec<T>> {
        let (mut items, mut token) = (Vec::new(), None);
        loop {
            let paging = [("pageSize", Some("100")), ("pageToken", token.as_deref())];
            let request = self.request(Method::GET, path).query(query).query(&paging);
            let page: Page<T> = self.answer(request).await?;
            items.extend(page.items);
            token = page.next_page_token.filter(|token| !token.is_empty());
            if token.is_none() {
                return Ok(items);
            }
        }
    }
}
