use serde::{Deserialize, Serialize};

use super::{Invalid, Json, Part};

/// A message as its sender wrote it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub envelope: Envelope,
    pub parts: Vec<Part>,
}

/// What a message carries outside its parts. It is not part of the action, so no verdict covers
/// it. It is echoed to the sender, and a recipient learns only the context.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Envelope {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Json>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub extensions: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reference_task_ids: Vec<String>,
}

impl Envelope {
    pub const MAX_ID_BYTES: usize = 512;

    /// A recipient is told the context, so its id must not be a way to send ungoverned prose.
    pub fn check_shared_context(&self) -> Result<(), Invalid> {
        let is_label = |id: &String| {
            id.len() <= 128 && id.chars().all(|c| c.is_ascii_alphanumeric() || "._:-".contains(c))
        };
        if self.context_id.iter().all(is_label) {
            return Ok(());
        }
        Err(Invalid::new(
            "the contextId of a message to an agent is up to 128 letters, digits and . _ : -",
        ))
    }

    pub fn check(&self) -> Result<(), Invalid> {
        let ids = [
            ("messageId", &self.message_id),
            ("contextId", &self.context_id),
            ("taskId", &self.task_id),
        ];
        for (field, id) in ids {
            if id.as_ref().is_some_and(|id| id.len() > Self::MAX_ID_BYTES) {
                return Err(Invalid(format!(
                    "{field} is longer than {} bytes",
                    Self::MAX_ID_BYTES
                )));
            }
        }
        if self.metadata.as_ref().is_some_and(|metadata| !metadata.is_object()) {
            return Err(Invalid::new("a message's metadata must be an object"));
        }
        Ok(())
    }
}
