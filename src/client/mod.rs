//! The gateway's API as the CLI calls it.

mod agent;
mod messages;

use std::sync::Arc;
use std::time::Duration;

use reqwest::{Method, RequestBuilder, Response, StatusCode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

pub use agent::AgentTask;
pub use messages::{INBOX_PAGE, MessageFilter, Outgoing};

use crate::domain::Secret;
use crate::outbound;

/// Longer than the gateway takes over any one answer.
const SILENCE_LIMIT: Duration = Duration::from_secs(120);

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("cannot reach the gateway at {origin} (AAA_URL): {cause}")]
    Unreachable { origin: String, cause: String },
    #[error("{message} ({reason})")]
    Refused { status: StatusCode, reason: String, message: String },
    #[error("the answer is not the gateway's: {0}")]
    Unreadable(#[from] serde_json::Error),
}

impl ClientError {
    /// Whether the same request may succeed later.
    fn is_passing(&self) -> bool {
        match self {
            Self::Unreachable { .. } => true,
            Self::Refused { status, .. } => {
                status.is_server_error() || *status == StatusCode::TOO_MANY_REQUESTS
            }
            Self::Unreadable(_) => false,
        }
    }
}

pub type Result<T> = std::result::Result<T, ClientError>;

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    base: Url,
    token: Option<Secret>,
    precondition: Option<Precondition>,
}

/// Returns the reason why the listener at the client's URL must not be sent a request now.
type Precondition = Arc<dyn Fn() -> std::result::Result<(), String> + Send + Sync>;

impl Client {
    pub fn new(base: Url, token: Option<Secret>) -> reqwest::Result<Self> {
        let builder = outbound::client().read_timeout(SILENCE_LIMIT);
        // Reading the system's certificates would take longer than the rest of a local command.
        let builder = if base.scheme() == "http" { builder.tls_certs_only([]) } else { builder };
        Ok(Self { http: builder.build()?, base, token, precondition: None })
    }

    /// Checked before each request, because a command that waits can outlive the gateway.
    pub fn with_precondition(self, precondition: Precondition) -> Self {
        Self { precondition: Some(precondition), ..self }
    }

    pub async fn get<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &impl Serialize,
    ) -> Result<T> {
        self.answer(self.request(Method::GET, path).query(query)).await
    }

    pub async fn post<T: DeserializeOwned>(
        &self,
        path: &[&str],
        body: &impl Serialize,
    ) -> Result<T> {
        self.with_body(Method::POST, path, body).await
    }

    pub async fn with_body<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &[&str],
        body: &impl Serialize,
    ) -> Result<T> {
        self.answer(self.request(method, path).json(body)).await
    }

    /// A POST with nothing to say beyond its path.
    pub async fn act<T: DeserializeOwned>(&self, path: &[&str]) -> Result<T> {
        self.answer(self.request(Method::POST, path)).await
    }

    /// Gives `read` each line of a streamed answer, as it comes.
    pub async fn lines(
        &self,
        path: &[&str],
        query: &impl Serialize,
        mut read: impl FnMut(&str) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let mut response = self.send(self.request(Method::GET, path).query(query)).await?;
        let mut unread = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.unreachable(error))? {
            let rest = chunk.iter().rev().take_while(|byte| **byte != b'\n').count();
            unread.extend(&chunk);
            if rest < chunk.len() {
                let whole = unread.len() - rest;
                str::from_utf8(&unread[..whole])?.lines().try_for_each(&mut read)?;
                unread.drain(..whole);
            }
        }
        Ok(())
    }

    fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let request = self.http.request(method, outbound::join(&self.base, path.iter().copied()));
        match &self.token {
            Some(token) => request.bearer_auth(token.expose()),
            None => request,
        }
    }

    async fn answer<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        let body =
            self.send(request).await?.bytes().await.map_err(|error| self.unreachable(error))?;
        Ok(serde_json::from_slice(&body)?)
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response> {
        if let Some(Err(cause)) = self.precondition.as_ref().map(|check| check()) {
            let origin = self.base.origin().ascii_serialization();
            return Err(ClientError::Unreachable { origin, cause });
        }
        let response = request.send().await.map_err(|error| self.unreachable(error))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let body: Value = response.json().await.unwrap_or_default();
        let message = body["error"]["message"].as_str().or(status.canonical_reason());
        // What stands in front of the gateway gives only a status.
        let reason = body["error"]["details"][0]["reason"].as_str();
        let reason = reason.map_or_else(|| format!("HTTP {}", status.as_u16()), str::to_owned);
        Err(ClientError::Refused {
            status,
            reason,
            message: message.unwrap_or("refused").to_owned(),
        })
    }

    fn unreachable(&self, error: reqwest::Error) -> ClientError {
        let mut cause = anyhow::Error::from(error.without_url()).root_cause().to_string();
        if cause.contains("peer certificate") {
            cause += ". To trust a private CA, set SSL_CERT_FILE to its certificate";
        } else if cause.contains("HTTP version") {
            cause += ". If it serves TLS, start the URL with https://";
        }
        ClientError::Unreachable { origin: self.base.origin().ascii_serialization(), cause }
    }
}
