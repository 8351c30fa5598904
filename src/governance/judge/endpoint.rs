//! One JSON call to a judge.

use reqwest::{Client, RequestBuilder};
use serde::Serialize;
use serde::de::DeserializeOwned;
use url::Url;

use super::{Failure, JudgeSettings};
use crate::domain::{Outage, Secret, json};
use crate::outbound::{self, BodyError};
use crate::telemetry::traces;

/// arifOS answers with about 40 KB, and can echo the candidate several times over.
const MAX_REPLY_BYTES: usize = 4 << 20;

pub(super) struct Endpoint {
    client: Client,
    url: Url,
    pub(super) api_key: Option<Secret>,
}

impl Endpoint {
    pub(super) fn new(settings: &JudgeSettings, path: &str) -> reqwest::Result<Self> {
        // People paste the full address as often as the base.
        let complete = settings.url.path().ends_with(&format!("/{path}"));
        let url =
            if complete { settings.url.clone() } else { outbound::join(&settings.url, [path]) };
        Ok(Self { client: outbound::client().build()?, url, api_key: settings.api_key.clone() })
    }

    pub(super) fn post(&self, body: &impl Serialize) -> RequestBuilder {
        let mut request = self.client.post(self.url.clone()).json(body);
        if let Some(parent) = traces::traceparent() {
            request = request.header(traces::HEADER, parent);
        }
        match &self.api_key {
            Some(key) => request.bearer_auth(key.expose()),
            None => request,
        }
    }
}

pub(super) async fn reply<T: DeserializeOwned>(request: RequestBuilder) -> Result<T, Failure> {
    let response = request.send().await.map_err(broken)?;
    if !response.status().is_success() {
        return Err(Failure::new(Outage::ErrorReply, format!("HTTP {}", response.status())));
    }
    let body =
        outbound::read_body(response, MAX_REPLY_BYTES).await.map_err(|error| match error {
            BodyError::TooLarge(_) => Failure::new(Outage::OversizedReply, error.to_string()),
            BodyError::Broken(error) => broken(error),
        })?;
    // Serde would also read a struct from an array, and so take `["SEAL"]` for a verdict.
    let object = json::check(&body).ok().filter(|text| text.trim_start().starts_with('{'));
    // The parser's own message is dropped: it may quote the reply, which holds a token.
    object
        .and_then(|text| serde_json::from_str(text).ok())
        .ok_or_else(|| Failure::new(Outage::UnreadableReply, "the reply is not the expected JSON"))
}

fn broken(error: reqwest::Error) -> Failure {
    let outage = if error.is_timeout() { Outage::Timeout } else { Outage::Unreachable };
    Failure::new(outage, outbound::describe(error))
}
