//! What a task is for, which decides what its approval sets in motion.

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use super::{Digest, DmPolicy, Name, TaskId};

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    #[default]
    Verdict,
    Message(Post),
    Petition(Petition),
}

/// How a message travels. It is fixed on admission, since governance goes by it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Post {
    pub via: Via,
    /// How long it waits for its answer, once sealed.
    pub lifetime: SignedDuration,
    /// Whether its sender watches the task, and so needs no first reply in its inbox.
    pub followed: bool,
    /// Whether it is the one answer of an agent that the gateway called.
    pub sole_answer: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Via {
    Inbox,
    /// The gateway calls the recipient.
    Wake,
    /// It answers this message, and is threaded onto it.
    Reply(TaskId),
}

/// A change to the gateway itself that only a reviewer can make.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Petition {
    /// Lets the sender and the recipient message each other.
    Pairing,
    /// Loosens the sender's own policy.
    Policy(DmPolicy),
    /// Activates the sender, a new agent.
    Hire,
}

/// A [`Purpose`] without its details.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TaskKind {
    Verdict,
    Message,
    Reply,
    Pairing,
    Policy,
    Hire,
}

impl Purpose {
    pub fn is_verdict(&self) -> bool {
        *self == Self::Verdict
    }

    pub fn post(self) -> Option<Post> {
        if let Self::Message(post) = self { Some(post) } else { None }
    }

    pub fn petition(self) -> Option<Petition> {
        if let Self::Petition(petition) = self { Some(petition) } else { None }
    }

    pub fn in_reply_to(self) -> Option<TaskId> {
        if let Via::Reply(to) = self.post()?.via { Some(to) } else { None }
    }

    pub fn kind(self) -> TaskKind {
        match self {
            Self::Verdict => TaskKind::Verdict,
            Self::Message(Post { via: Via::Reply(_), .. }) => TaskKind::Reply,
            Self::Message(_) => TaskKind::Message,
            Self::Petition(Petition::Pairing) => TaskKind::Pairing,
            Self::Petition(Petition::Policy(_)) => TaskKind::Policy,
            Self::Petition(Petition::Hire) => TaskKind::Hire,
        }
    }
}

impl Petition {
    /// Petitions with one key are about one thing, and only one of them is open at a time.
    pub fn key(self, sender: &Name, recipient: &Name) -> Digest {
        let kind = Purpose::Petition(self).kind();
        Digest::of(format!("{kind:?}\n{}\n{}", sender.min(recipient), sender.max(recipient)))
    }

    /// What the reviewer is asked. It holds no one's prose.
    pub fn wording(self, sender: &Name, recipient: &Name) -> String {
        match self {
            Self::Pairing => format!(
                "Pair {sender} with {recipient}, so that each can message the other. Pairing \
                 allows nothing else."
            ),
            Self::Policy(DmPolicy::Open) => format!("Let any agent message {sender}."),
            Self::Policy(_) => format!("Let the agents paired with {sender} message it."),
            Self::Hire => format!("Hire {sender}: activate it as an agent of this gateway."),
        }
    }
}
