//! Testing an agent's URL with a request that starts no run.

use std::time::Duration;

use reqwest::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::auth::as_admin;
use super::{Error, ErrorKind, Result, Service};
use crate::domain::wake::{Transport, Wake};
use crate::domain::{AccountKind, Name, Principal};
use crate::outbound;

const DEADLINE: Duration = Duration::from_secs(10);
const MAX_REPLY_BYTES: usize = 64 * 1024;

/// A check that could not be made counts as failed.
#[derive(Debug, Default, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Probe {
    pub reachable: bool,
    pub credential_accepted: bool,
    pub expected_format: bool,
    /// The outcome in words, with what to do about it.
    pub detail: String,
}

impl Probe {
    pub fn passed(&self) -> bool {
        self.reachable && self.credential_accepted && self.expected_format
    }
}

impl Service {
    pub async fn test_agent(&self, caller: &Principal, agent: &Name) -> Result<Probe> {
        as_admin(caller)?;
        let wake = self.account(AccountKind::Agent, agent).await?.wake.ok_or_else(|| {
            Error::new(ErrorKind::Conflict, format!("{agent} has no URL: it reads its inbox"))
        })?;
        let body = match &wake {
            Wake::Openclaw(_) => json!({}),
            Wake::A2a(relay) => {
                let params =
                    json!({"id": "no-such-task", "tenant": relay.tenant.as_deref().unwrap_or("")});
                json!({"jsonrpc": "2.0", "id": "test", "method": "GetTask", "params": params})
            }
        };
        let client = outbound::client().timeout(DEADLINE).build().map_err(Error::internal)?;
        let request = outbound::request(&client, &wake.endpoint()).header("A2A-Version", "1.0");
        Ok(match request.json(&body).send().await {
            Ok(response) => {
                let status = response.status();
                let reply =
                    outbound::read_body(response, MAX_REPLY_BYTES).await.unwrap_or_default();
                read(&wake, status, &serde_json::from_slice(&reply).unwrap_or_default())
            }
            Err(error) => {
                let detail = format!("The URL cannot be reached: {}.", outbound::describe(error));
                Probe { detail, ..Probe::default() }
            }
        })
    }
}

/// Each kind of server refuses an empty request in its own way, and only after the credential.
fn read(wake: &Wake, status: StatusCode, reply: &Value) -> Probe {
    let refused = status == StatusCode::BAD_REQUEST;
    let (expected_format, what) = match wake {
        Wake::A2a(_) => (reply["error"]["code"] == -32001, "an A2A 1.0 JSON-RPC endpoint"),
        Wake::Openclaw(agent) if agent.stream_transport == Transport::Sse => (
            refused && reply["error"]["message"].is_string(),
            "OpenClaw's /v1/responses with gateway.http.endpoints.responses.enabled",
        ),
        Wake::Openclaw(_) => {
            (refused && reply["ok"] == false, "OpenClaw's /hooks/agent with hooks.enabled")
        }
    };
    let denied = matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN);
    let detail = match (denied, expected_format) {
        (true, _) => format!("The credential is refused, with HTTP {}.", status.as_u16()),
        (_, false) => format!("It answered HTTP {}, and not as {what} does.", status.as_u16()),
        (_, true) => "It is reachable, accepts the credential and answers as expected.".to_owned(),
    };
    let credential_accepted = !denied && (expected_format || status.is_success());
    Probe {
        reachable: true,
        credential_accepted,
        expected_format: expected_format && !denied,
        detail,
    }
}
