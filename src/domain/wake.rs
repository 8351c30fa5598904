//! How the gateway calls an agent that does not poll its inbox.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use serde_with::skip_serializing_none;
use url::Url;

use super::text::quoted;
use super::{Digest, Invalid, Name, Secret, Task};

/// The gateway sets these: they carry the message, or decide whose session it lands in.
const OWN_FIELDS: [&str; 7] =
    ["input", "message", "stream", "sessionKey", "idempotencyKey", "user", "previous_response_id"];

pub type Headers = BTreeMap<String, Secret>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Wake {
    Openclaw(Box<OpenClaw>),
    A2a(Box<Relay>),
}

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct OpenClaw {
    pub url: Url,
    #[serde(default)]
    pub stream_transport: Transport,
    pub method: Option<String>,
    #[serde(default)]
    pub headers: Headers,
    pub webhook_auth_header: Option<Secret>,
    #[serde(default)]
    pub payload_template: Map<String, Value>,
    pub aoa_api_url: Option<Url>,
    pub company_id: Option<String>,
    /// Which of OpenClaw's agents to wake.
    pub agent_id: Option<String>,
    #[serde(default)]
    pub hook_include_session_key: bool,
    /// Zero is no limit.
    #[serde(default)]
    pub timeout_sec: u32,
    #[serde(default)]
    pub session_key_strategy: SessionStrategy,
    pub session_key: Option<String>,
    /// Whether senders share sessions, and so can learn what the others wrote.
    #[serde(default)]
    pub share_sessions: bool,
    /// Who may wake it. For None, see [`Wake::admits`].
    pub senders: Option<BTreeSet<Name>>,
    pub hire_approved_callback_url: Option<Url>,
    pub hire_approved_callback_method: Option<String>,
    pub hire_approved_callback_auth_header: Option<Secret>,
    #[serde(default)]
    pub hire_approved_callback_headers: Headers,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    #[default]
    Sse,
    Webhook,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SessionStrategy {
    #[default]
    Fixed,
    /// One session for each context.
    Issue,
    /// One for each task.
    Run,
}

/// An outside A2A 1.0 agent, on JSON-RPC.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Relay {
    pub url: Url,
    #[serde(default)]
    pub headers: Headers,
    pub tenant: Option<String>,
    #[serde(default)]
    pub timeout_sec: u32,
    /// Passes text on without its frame, for a program that is not a model.
    #[serde(default)]
    pub verbatim: bool,
}

/// Where one request goes, and as whom.
pub struct Endpoint<'a> {
    pub url: &'a Url,
    pub method: Option<&'a str>,
    headers: &'a Headers,
    authorization: Option<&'a Secret>,
}

impl Wake {
    pub fn endpoint(&self) -> Endpoint<'_> {
        match self {
            Self::Openclaw(agent) => agent.endpoint(),
            Self::A2a(agent) => agent.endpoint(),
        }
    }

    pub fn hire_callback(&self) -> Option<Endpoint<'_>> {
        let Self::Openclaw(agent) = self else { return None };
        Some(Endpoint {
            url: agent.hire_approved_callback_url.as_ref()?,
            method: agent.hire_approved_callback_method.as_deref(),
            headers: &agent.hire_approved_callback_headers,
            authorization: agent.hire_approved_callback_auth_header.as_ref(),
        })
    }

    pub fn timeout_sec(&self) -> u32 {
        match self {
            Self::Openclaw(agent) => agent.timeout_sec,
            Self::A2a(agent) => agent.timeout_sec,
        }
    }

    /// A stream runs as OpenClaw's owner, so there a sender has to be named.
    pub fn admits(&self, sender: &Name) -> bool {
        match self {
            Self::Openclaw(agent) => match &agent.senders {
                Some(senders) => senders.contains(sender),
                None => agent.stream_transport == Transport::Webhook,
            },
            Self::A2a(_) => true,
        }
    }

    pub fn admits_nobody(&self) -> bool {
        let Self::Openclaw(agent) = self else { return false };
        agent.senders.as_ref().map_or(agent.stream_transport == Transport::Sse, BTreeSet::is_empty)
    }

    /// Messages with one lane run one at a time, in order.
    pub fn lane(&self, message: &Task) -> String {
        let session = match self {
            Self::Openclaw(agent) => {
                agent.session_of(message).unwrap_or_else(|| message.id.to_string())
            }
            Self::A2a(_) => format!("{} {}", message.sender(), message.context_id()),
        };
        format!("wake {}", Digest::of(format!("{} {session}", self.endpoint().url)))
    }

    pub fn check(&self) -> Result<(), Invalid> {
        [self.endpoint()].iter().chain(&self.hire_callback()).try_for_each(Endpoint::check)?;
        match self {
            Self::Openclaw(agent) => agent.check(),
            Self::A2a(_) => Ok(()),
        }
    }

    /// The same settings with no secret in them.
    pub fn redacted(&self) -> Self {
        let mut shown = self.clone();
        let secrets: Vec<&mut Secret> = match &mut shown {
            Self::A2a(agent) => agent.headers.values_mut().collect(),
            Self::Openclaw(agent) => (agent.headers.values_mut())
                .chain(agent.hire_approved_callback_headers.values_mut())
                .chain(&mut agent.webhook_auth_header)
                .chain(&mut agent.hire_approved_callback_auth_header)
                .collect(),
        };
        secrets.into_iter().for_each(|secret| *secret = Secret::new(Secret::HIDDEN));
        shown
    }
}

impl OpenClaw {
    pub fn endpoint(&self) -> Endpoint<'_> {
        Endpoint {
            url: &self.url,
            method: self.method.as_deref(),
            headers: &self.headers,
            authorization: self.webhook_auth_header.as_ref(),
        }
    }

    /// The key of the session that a message runs in. None leaves OpenClaw to make a new one.
    pub fn session_of(&self, message: &Task) -> Option<String> {
        if self.stream_transport == Transport::Webhook && !self.hook_include_session_key {
            return None;
        }
        // OpenClaw folds a key's case and splits it at colons.
        let label = |text: &str| match text.contains(|c: char| c == ':' || c.is_ascii_uppercase()) {
            true => format!("_{:.32}", Digest::of(text).to_string()),
            false => text.to_owned(),
        };
        let mut key = self.session_key.clone().unwrap_or_else(|| "aoa".to_owned());
        if !self.share_sessions {
            key = format!("{key}:{}", label(message.sender().as_str()));
        }
        key = match self.session_key_strategy {
            SessionStrategy::Fixed => key,
            SessionStrategy::Issue => format!("{key}:issue:{}", label(&message.context_id())),
            SessionStrategy::Run => format!("{key}:run:{}", message.id),
        };
        // With several agents, a stream's key must name one.
        Some(match (&self.agent_id, self.stream_transport) {
            (Some(agent), Transport::Sse) if !key.starts_with("agent:") => {
                format!("agent:{agent}:{key}")
            }
            _ => key,
        })
    }

    fn check(&self) -> Result<(), Invalid> {
        if let Some(field) = OWN_FIELDS.iter().find(|own| self.payload_template.contains_key(**own))
        {
            return Err(Invalid(format!("payloadTemplate cannot set {field}: the gateway does")));
        }
        let labels = [
            ("sessionKey", &self.session_key),
            ("agentId", &self.agent_id),
            ("companyId", &self.company_id),
        ];
        for (field, text) in labels {
            let is_label = |text: &String| {
                (1..=128).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_graphic())
            };
            if !text.iter().all(is_label) {
                return Err(Invalid(format!(
                    "{field} is 1 to 128 ASCII characters with no spaces"
                )));
            }
        }
        Ok(())
    }
}

impl Relay {
    pub fn endpoint(&self) -> Endpoint<'_> {
        Endpoint { url: &self.url, method: None, headers: &self.headers, authorization: None }
    }
}

impl Endpoint<'_> {
    /// Of two with one name the later stands.
    pub fn headers(&self) -> impl Iterator<Item = (&str, &Secret)> {
        let named = self.headers.iter().map(|(name, value)| (name.as_str(), value));
        named.chain(self.authorization.map(|value| ("Authorization", value)))
    }

    fn check(&self) -> Result<(), Invalid> {
        if !["http", "https"].contains(&self.url.scheme()) || self.url.authority().contains('@') {
            return Err(Invalid::new(
                "a URL starts with http:// or https://, and has no user: put credentials in headers",
            ));
        }
        let is_known = |method: &str| {
            ["POST", "PUT", "PATCH"].iter().any(|known| known.eq_ignore_ascii_case(method))
        };
        if !self.method.is_none_or(is_known) {
            return Err(Invalid::new("a method is POST, PUT or PATCH"));
        }
        for (name, value) in self.headers() {
            let is_token = !name.is_empty()
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
            if !is_token || !value.expose().bytes().all(|byte| (b' '..=b'~').contains(&byte)) {
                return Err(Invalid(format!(
                    "the header {} must be printable ASCII",
                    quoted(name)
                )));
            }
            if value.expose() == Secret::HIDDEN {
                return Err(Invalid(format!(
                    "the header {} needs its real value again",
                    quoted(name)
                )));
            }
        }
        Ok(())
    }
}
