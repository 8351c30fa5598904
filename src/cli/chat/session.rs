//! What the session files hold. The first fields of each record are the original script's.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::domain::text::quoted;
use crate::domain::{Invalid, Name, Phase, TaskId};

const ASKS_FOR_REPLY: [&str; 2] = ["please reply to sessionid ", " via a2a-chatting"];

/// Safe both as a file's name and as an A2A context id.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct SessionId(String);

impl SessionId {
    /// The name of the index, which no session may have.
    pub const INDEX: &str = "sessions";

    pub fn random() -> Self {
        Self(uuid::Builder::from_random_bytes(rand::random()).into_uuid().to_string())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The words that ask for a reply in this session.
    pub fn phrase(&self) -> String {
        ASKS_FOR_REPLY.join(&self.0)
    }
}

impl FromStr for SessionId {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let well_formed = text.len() <= 64
            && text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "._:-".contains(c))
            && !text.eq_ignore_ascii_case(Self::INDEX);
        let refusal = || Invalid(format!("{} is not a session id", quoted(text)));
        well_formed.then(|| Self(text.to_owned())).ok_or_else(refusal)
    }
}

impl TryFrom<String> for SessionId {
    type Error = Invalid;

    fn try_from(text: String) -> Result<Self, Invalid> {
        text.parse()
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A line of `sessions.jsonl`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    pub session_id: SessionId,
    pub agent_id: String,
    #[serde(default)]
    pub topic: String,
    #[serde(default)]
    pub created_at: String,
    /// Whose it is, by gateway name. One from the original script is its first user's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<Name>,
    /// Other conversations, in which a reply to this session has been asked for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<Conversation>,
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

impl Session {
    pub fn new(session_id: SessionId, agent_id: String, topic: String, owner: Name) -> Self {
        Self {
            session_id,
            agent_id,
            topic,
            created_at: crate::cli::output::time(jiff::Timestamp::now()),
            owner: Some(owner),
            children: Vec::new(),
            unknown: Map::new(),
        }
    }

    pub fn is_open_to(&self, agent: &Name) -> bool {
        self.owner.as_ref().is_none_or(|owner| owner == agent)
    }

    pub fn ensure_open_to(&self, agent: &Name) -> anyhow::Result<()> {
        anyhow::ensure!(
            self.is_open_to(agent),
            "the session {} is {}'s, and you are taken for {agent}: say who you are with --as",
            self.session_id,
            Name::list(&self.owner)
        );
        Ok(())
    }
}

/// Anyone may use any context id, so it names a conversation only together with the peer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Conversation {
    pub peer: Name,
    pub context_id: SessionId,
}

/// A line of `<session id>.jsonl`: a message and its first reply, or a message alone.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Exchange {
    pub timestamp: String,
    pub to_message: Option<String>,
    pub incoming_message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub peer: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to_id: Option<TaskId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub incoming_id: Option<TaskId>,
    /// Of the message sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<Phase>,
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

/// The last record that `is_it`, or else a new one at the end.
pub fn last_or_new<T>(
    records: &mut Vec<T>,
    is_it: impl Fn(&T) -> bool,
    new: impl FnOnce() -> T,
) -> &mut T {
    let index = records.iter().rposition(is_it).unwrap_or_else(|| {
        records.push(new());
        records.len() - 1
    });
    &mut records[index]
}
