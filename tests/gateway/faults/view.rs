//! As much of the gateway's answers as is checked, borrowed from their text.

use jiff::Timestamp;
use serde::Deserialize;

use super::ledger::{Phase, Sighting};

#[derive(Debug, Deserialize)]
pub struct TextPart<'a> {
    pub text: &'a str,
}

/// The task in the answer to a send, or to a decision that came too late.
#[derive(Deserialize)]
pub struct Wrapped<T> {
    pub task: T,
}

/// A task as A2A shows it.
#[derive(Deserialize)]
pub struct WireTask<'a> {
    id: &'a str,
    status: WireStatus,
    metadata: Metadata<'a>,
    #[serde(default)]
    pub artifacts: Vec<Artifact<'a>>,
}

#[derive(Deserialize)]
struct WireStatus {
    state: Phase,
    timestamp: Timestamp,
}

#[derive(Deserialize)]
struct Metadata<'a> {
    #[serde(rename = "actionDigest")]
    digest: &'a str,
}

#[derive(Deserialize)]
pub struct Artifact<'a> {
    #[serde(borrow)]
    pub parts: [TextPart<'a>; 1],
}

impl WireTask<'_> {
    pub fn sighting(&self) -> Sighting<'_> {
        let WireStatus { state, timestamp } = self.status;
        Sighting { id: self.id, digest: self.metadata.digest, phase: state, at: timestamp }
    }
}

/// A task as a reviewer is shown it.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StoredTask<'a> {
    pub id: &'a str,
    pub kind: &'a str,
    pub sender: &'a str,
    pub recipient: Option<&'a str>,
    pub parts: [TextPart<'a>; 1],
    action_digest: &'a str,
    pub state: Phase,
    pub redeemed_by: Option<&'a str>,
    pub approvals: Vec<Approval<'a>>,
    pub timeline: Vec<Status<'a>>,
}

#[derive(Debug, Deserialize)]
pub struct Approval<'a> {
    pub reviewer: &'a str,
}

#[derive(Debug, Deserialize)]
pub struct Status<'a> {
    at: Timestamp,
    pub state: Phase,
    #[serde(default, borrow)]
    pub basis: Basis<'a>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Basis<'a> {
    pub kind: &'a str,
    pub rule: &'a str,
    pub reviewers: Vec<&'a str>,
}

impl StoredTask<'_> {
    pub fn status(&self) -> &Status<'_> {
        self.timeline.last().unwrap()
    }

    pub fn sighting(&self) -> Sighting<'_> {
        let (phase, at) = (self.state, self.status().at);
        Sighting { id: self.id, digest: self.action_digest, phase, at }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Page<'a> {
    pub tasks: Vec<StoredTask<'a>>,
    pub next_page_token: &'a str,
}
