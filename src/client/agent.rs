//! An agent's calls, over standard A2A.

use std::time::Duration;

use aws_lc_rs::hmac;
use reqwest::{Method, RequestBuilder};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Client, ClientError, Result};
use crate::api::receipts::{IDEMPOTENCY_KEY, Issued, Redeem, Redeemed};
use crate::domain::{Basis, Json, Name, Part, TaskId, Verdict};

const ATTEMPTS: u32 = 3;
const RETRY_PAUSE: Duration = Duration::from_secs(1);

/// An A2A task: all of its JSON, and the fields that the CLI reads.
pub struct AgentTask {
    pub json: Json,
    pub id: TaskId,
    pub context_id: String,
    state: String,
    pub has_replies: bool,
    pub metadata: Metadata,
}

#[derive(Deserialize)]
pub struct Metadata {
    pub recipient: Option<Name>,
    pub verdict: Option<Verdict>,
    pub basis: Option<Basis>,
    pub reason: Option<String>,
    pub suggestion: Option<Vec<Part>>,
}

impl AgentTask {
    fn read(json: Json) -> Result<Self> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Fields {
            id: TaskId,
            context_id: String,
            status: Status,
            artifacts: Option<Vec<IgnoredAny>>,
            metadata: Metadata,
        }
        #[derive(Deserialize)]
        struct Status {
            state: String,
        }
        let Fields { id, context_id, status, artifacts, metadata } =
            serde_json::from_str(json.text())?;
        let has_replies = artifacts.is_some_and(|replies| !replies.is_empty());
        Ok(Self { json, id, context_id, state: status.state, has_replies, metadata })
    }

    /// A2A's word for it, such as `COMPLETED`.
    pub fn state(&self) -> &str {
        self.state.trim_start_matches("TASK_STATE_")
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.state(), "COMPLETED" | "REJECTED" | "CANCELED" | "FAILED")
    }
}

/// Not `json!`, which would round the large numbers in a data part.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct WireMessage<'a> {
    message_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    context_id: Option<&'a str>,
    role: &'a str,
    parts: &'a [Part],
}

impl<'a> WireMessage<'a> {
    /// It always has an id, which makes it safe to send again.
    pub(super) fn new(parts: &'a [Part], id: Option<String>, context_id: Option<&'a str>) -> Self {
        Self { message_id: id.unwrap_or_else(random_id), context_id, role: "ROLE_USER", parts }
    }
}

impl Client {
    /// An HMAC of `message`, keyed with this client's token.
    pub fn compute_mac(&self, message: &[u8]) -> hmac::Tag {
        let token = self.token.as_ref().map_or("", |token| token.expose());
        hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, token.as_bytes()), message)
    }

    pub async fn ask(
        &self,
        parts: &[Part],
        message_id: Option<String>,
        join: bool,
    ) -> Result<AgentTask> {
        let rest = json!({"metadata": {"join": join}});
        self.send_task(WireMessage::new(parts, message_id, None), rest, false).await
    }

    /// Starts a task, with `rest` as the request's other fields. Of a stream, only the first event
    /// is read.
    pub(super) async fn send_task(
        &self,
        message: WireMessage<'_>,
        rest: Value,
        as_stream: bool,
    ) -> Result<AgentTask> {
        #[derive(Serialize)]
        struct Request<'a> {
            message: WireMessage<'a>,
            #[serde(flatten)]
            rest: Value,
        }
        #[derive(Deserialize)]
        struct Sent {
            task: Json,
        }
        let body = Request { message, rest };
        let request = |verb| self.request(Method::POST, &["a2a", "rest", verb]).json(&body);
        let sent: Sent = if as_stream {
            repeat(async || self.first_event(request("message:stream")).await).await?
        } else {
            self.persist(|| request("message:send")).await?
        };
        AgentTask::read(sent.task)
    }

    pub async fn receipt(&self, id: TaskId) -> Result<Issued> {
        self.persist(|| self.request(Method::GET, &["receipts", &id.to_string()])).await
    }

    pub async fn redeem(
        &self,
        receipt: String,
        parts: &[Part],
        key: Option<String>,
    ) -> Result<Redeemed> {
        let (body, key) =
            (Redeem { receipt, parts: Json::of(&parts)? }, key.unwrap_or_else(random_id));
        self.persist(|| {
            self.request(Method::POST, &["receipts", "redeem"])
                .header(IDEMPOTENCY_KEY, &key)
                .json(&body)
        })
        .await
    }

    /// Makes a request that is safe to repeat, and repeats it through a brief outage.
    pub(super) async fn persist<T: DeserializeOwned>(
        &self,
        request: impl Fn() -> RequestBuilder,
    ) -> Result<T> {
        repeat(async || self.answer(request()).await).await
    }

    async fn first_event<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        let (mut stream, mut read) = (self.send(request).await?, Vec::new());
        while let Some(chunk) = stream.chunk().await.map_err(|error| self.unreachable(error))? {
            read.extend(&chunk);
            let mut lines = read.split_inclusive(|byte| *byte == b'\n');
            if let Some(data) = lines.find_map(|l| l.strip_prefix(b"data:")?.strip_suffix(b"\n")) {
                return Ok(serde_json::from_slice(data)?);
            }
        }
        Err(ClientError::Unreadable(serde::de::Error::custom("its stream is empty")))
    }

    pub async fn task(&self, id: TaskId) -> Result<AgentTask> {
        AgentTask::read(self.get(&["a2a", "rest", "tasks", &id.to_string()], &()).await?)
    }

    pub async fn cancel(&self, id: TaskId) -> Result<AgentTask> {
        AgentTask::read(self.act(&["a2a", "rest", "tasks", &format!("{id}:cancel")]).await?)
    }

    /// The task once it has ended. A hold may last days, so this outlasts restarts and outages,
    /// telling `on_outage` of each.
    pub async fn ended(&self, id: TaskId, on_outage: impl Fn(&ClientError)) -> Result<AgentTask> {
        let mut reported = false;
        loop {
            let followed = self.follow(id).await;
            match self.task(id).await {
                Ok(task) if task.has_ended() => return Ok(task),
                Ok(_) => reported &= followed.is_err(),
                Err(error) if !error.is_passing() => return Err(error),
                Err(error) if !std::mem::replace(&mut reported, true) => on_outage(&error),
                Err(_) => {}
            }
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }

    /// Returns when the task's stream closes. What it carried is not read: the task itself is.
    async fn follow(&self, id: TaskId) -> Result<()> {
        let request =
            self.request(Method::GET, &["a2a", "rest", "tasks", &format!("{id}:subscribe")]);
        let mut stream = self.send(request).await?;
        while stream.chunk().await.map_err(|error| self.unreachable(error))?.is_some() {}
        Ok(())
    }
}

async fn repeat<T>(attempt: impl AsyncFn() -> Result<T>) -> Result<T> {
    for _ in 1..ATTEMPTS {
        match attempt().await {
            Err(error) if error.is_passing() => tokio::time::sleep(RETRY_PAUSE).await,
            answer => return answer,
        }
    }
    attempt().await
}

pub(super) fn random_id() -> String {
    const_hex::encode(rand::random::<[u8; 16]>())
}
