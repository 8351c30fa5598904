//! An outside agent's task, put together from what that agent says of it.

use serde::Deserialize;

use crate::domain::{Content, Part};

/// The `result` of any of its answers: a stream's item, a send's, or a bare task.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Item {
    task: Option<Box<Item>>,
    status_update: Option<Box<Item>>,
    artifact_update: Option<Box<Item>>,
    message: Option<Message>,
    #[serde(alias = "taskId")]
    id: Option<String>,
    context_id: Option<String>,
    status: Option<Status>,
    artifacts: Option<Vec<Artifact>>,
    artifact: Option<Artifact>,
    append: Option<bool>,
    history: Option<Vec<Message>>,
}

#[derive(Deserialize)]
struct Status {
    state: Option<String>,
    message: Option<Message>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message {
    context_id: Option<String>,
    role: Option<String>,
    parts: Option<Vec<Part>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Artifact {
    artifact_id: Option<String>,
    #[serde(default)]
    parts: Vec<Part>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) enum Standing {
    #[default]
    Working,
    WantsInput,
    Completed,
    /// The word for how it ended.
    Ended(&'static str),
}

#[derive(Default)]
pub(super) struct Remote {
    pub id: Option<String>,
    pub context_id: Option<String>,
    pub standing: Standing,
    artifacts: Vec<Artifact>,
    /// Its latest message.
    said: Vec<Part>,
}

impl Item {
    pub(super) fn is_snapshot(&self) -> bool {
        self.task.is_some()
    }
}

impl Remote {
    pub(super) fn learn(&mut self, item: Item) {
        if let Some(inner) = item.task.or(item.status_update).or(item.artifact_update) {
            return self.learn(*inner);
        }
        let filled = |id: Option<String>| id.filter(|id| !id.is_empty());
        self.id = filled(item.id).or(self.id.take());
        self.context_id = filled(item.context_id).or(self.context_id.take());
        if let Some(artifacts) = item.artifacts {
            self.artifacts = artifacts;
        }
        if let Some(artifact) = item.artifact {
            self.add(artifact, item.append == Some(true));
        }
        let last = item.history.and_then(|mut history| history.pop());
        let mut said = last.filter(|message| message.role.as_deref() == Some("ROLE_AGENT"));
        if let Some(status) = item.status {
            self.standing = Standing::named(status.state.as_deref().unwrap_or_default());
            said = status.message.or(said);
            // What it said on the way, such as "thinking", is not its answer.
            self.said.clear();
        }
        if let Some(message) = item.message {
            self.context_id = filled(message.context_id.clone()).or(self.context_id.take());
            (self.standing, said) = (Standing::Completed, Some(message));
        }
        if let Some(parts) = said.and_then(|message| message.parts) {
            self.said = parts;
        }
    }

    /// A continued task's stream may open with the state that it is leaving.
    pub(super) fn forget_question(&mut self) {
        if self.standing == Standing::WantsInput {
            (self.standing, self.said) = (Standing::Working, Vec::new());
        }
    }

    fn add(&mut self, chunk: Artifact, append: bool) {
        match self.artifacts.iter_mut().rfind(|known| known.artifact_id == chunk.artifact_id) {
            None => self.artifacts.push(chunk),
            Some(known) if !append => *known = chunk,
            Some(known) => {
                for part in chunk.parts {
                    // A model streams a word at a time, and a rule must see the words together.
                    match (known.parts.last_mut().map(|last| &mut last.content), &part.content) {
                        (Some(Content::Text(text)), Content::Text(more)) => text.push_str(more),
                        _ => known.parts.push(part),
                    }
                }
            }
        }
    }

    /// Its question if it has one, or else what it made, or else what it said last.
    pub(super) fn into_answer(self) -> Vec<Part> {
        let made = self.artifacts.into_iter().flat_map(|artifact| artifact.parts).collect();
        let choices = match self.standing {
            Standing::WantsInput => [self.said, made],
            _ => [made, self.said],
        };
        let answer = choices.into_iter().find(|parts| !parts.is_empty());
        answer.unwrap_or_else(|| {
            vec![Content::Text("[The agent answered with no content.]".into()).into()]
        })
    }
}

impl Standing {
    fn named(state: &str) -> Self {
        match state.trim_start_matches("TASK_STATE_") {
            "COMPLETED" => Self::Completed,
            "INPUT_REQUIRED" | "AUTH_REQUIRED" => Self::WantsInput,
            "FAILED" => Self::Ended("failed"),
            "REJECTED" => Self::Ended("was rejected"),
            "CANCELED" => Self::Ended("was canceled"),
            _ => Self::Working,
        }
    }
}
