//! What the gateway owes to others outside it.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use url::Url;

use super::wake::Wake;
use super::{Name, Petition, Post, Purpose, Secret, State, Task, TaskId, Via};

/// A reminder comes when a quarter of a hold's time is left, but no earlier than this.
const EARLIEST_REMINDER: SignedDuration = SignedDuration::from_hours(12);

/// One thing to send, queued in the commit that caused it.
#[derive(Debug, Clone, PartialEq)]
pub struct Delivery {
    /// Deliveries in one lane go out in order, one at a time.
    pub lane: String,
    /// On whose behalf it goes, and to which server. Capacity is shared out by both. What the
    /// gateway sends for itself has no agent, and its channel's name as origin.
    pub agent: Option<Name>,
    pub origin: String,
    /// None is at once.
    pub due_at: Option<Timestamp>,
    pub job: Job,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    /// Tell a task's webhook of the status at `step` of its timeline.
    Push { task: TaskId, target: String, step: usize },
    /// Tell reviewers of a hold.
    Notice { channel: Channel, task: TaskId, news: News },
    /// Give the operator's webhook the log's latest checkpoint.
    Checkpoint,
    /// Call a message's recipient with it.
    Wake { task: TaskId, stage: Stage },
    /// Tell an agent's server that its hire has been approved.
    Hired { task: TaskId },
    /// Fail a message whose only answer will never reach it.
    Unanswered { task: TaskId },
}

/// How far a call of an agent has got, for whoever takes it over.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Ready,
    /// The agent may have begun, so it must not be called again.
    Started,
    /// Its lease ran out once. The replica that started it may only have lost the database.
    Unheard,
    /// The agent has this task of its own for it, which can be asked after.
    Following(String),
}

/// Where reviewers are told of holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Channel {
    Telegram,
    Slack,
    Webhook,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum News {
    Opened,
    Expiring,
    Closed,
}

impl Channel {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Telegram => "telegram",
            Self::Slack => "slack",
            Self::Webhook => "webhook",
        }
    }
}

impl Delivery {
    pub fn checkpoint() -> Self {
        let origin = Channel::Webhook.as_str().to_owned();
        Self {
            lane: "checkpoint".to_owned(),
            agent: None,
            origin,
            due_at: None,
            job: Job::Checkpoint,
        }
    }
}

/// A webhook that is told of each new status of one task.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PushTarget {
    pub id: String,
    pub url: Url,
    pub token: Option<Secret>,
    pub authentication: Option<PushAuthentication>,
    /// The protocol version that it was registered in, and so expects its notices in.
    pub version: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PushAuthentication {
    pub scheme: String,
    pub credentials: Option<Secret>,
}

impl Task {
    /// What is owed for the change from `before`, which is None for a new task.
    pub fn deliveries_since(&self, before: Option<&Self>, channels: &[Channel]) -> Vec<Delivery> {
        let notices = channels.iter().flat_map(|channel| self.notices_since(before, *channel));
        self.pushes_since(before).chain(notices).collect()
    }

    /// What is owed to the agent that this task names, if `wake` is how to reach it.
    pub fn call_since(&self, before: Option<&Self>, wake: Option<&Wake>) -> Option<Delivery> {
        let moved = before.is_none_or(|before| before.step() < self.step());
        let (lane, origin, job) = match (self.request.purpose, self.state()) {
            (Purpose::Message(Post { via: Via::Wake, .. }), State::Sent { .. })
                if moved && !self.is_over_budget() =>
            {
                let lane = wake.map_or_else(|| self.id.to_string(), |wake| wake.lane(self));
                (lane, "wake", Job::Wake { task: self.id, stage: Stage::Ready })
            }
            (Purpose::Petition(Petition::Hire), State::Completed(_)) if moved => {
                (self.id.to_string(), "hire", Job::Hired { task: self.id })
            }
            (
                Purpose::Message(Post { via: Via::Reply(task), sole_answer: true, .. }),
                State::Voided(_) | State::Canceled | State::Failed(_),
            ) if moved => (self.id.to_string(), "answer", Job::Unanswered { task }),
            _ => return None,
        };
        let agent = self.request.action.recipient.clone();
        Some(Delivery { lane, agent, origin: origin.to_owned(), due_at: None, job })
    }

    /// A webhook hears of every new status. One that is set after the end hears of the end,
    /// so that setting it cannot lose a race with the decision.
    fn pushes_since(&self, before: Option<&Self>) -> impl Iterator<Item = Delivery> {
        let owed = move |target: &&PushTarget| {
            before.is_none_or(|before| {
                before.step() < self.step()
                    || self.state().has_ended() && !before.progress.push_targets.contains(target)
            })
        };
        self.progress.push_targets.iter().filter(owed).map(|target| Delivery {
            lane: format!("{} {}", self.id, target.id),
            agent: Some(self.sender().clone()),
            origin: target.url.origin().ascii_serialization(),
            due_at: None,
            job: Job::Push { task: self.id, target: target.id.clone(), step: self.step() },
        })
    }

    /// The message that need no longer wait in an inbox: the one that this new reply answers, or
    /// this one, now that it is answered, withdrawn or erased.
    pub fn leaves_inbox_since(&self, before: Option<&Self>) -> Option<TaskId> {
        let Some(before) = before else { return self.request.purpose.in_reply_to() };
        let is_over = self.state().has_ended() && !before.state().has_ended() || self.is_erased();
        (before.progress.arrival.is_some() && is_over).then_some(self.id)
    }

    /// The lanes of the reminders that are no longer owed, because the hold has just ended.
    pub fn lanes_withdrawn_since(
        &self,
        before: Option<&Self>,
        channels: &[Channel],
    ) -> Vec<String> {
        let just_ended = !matches!(self.state(), State::Held(_))
            && before.is_some_and(|before| matches!(before.state(), State::Held(_)));
        channels
            .iter()
            .filter(|_| just_ended)
            .map(|channel| self.notice_lane(*channel, News::Expiring))
            .collect()
    }

    /// A reminder waits in a lane of its own, or it would hold up the closing notice.
    fn notice_lane(&self, channel: Channel, news: News) -> String {
        format!(
            "{} {} {}",
            channel.as_str(),
            self.id,
            if news == News::Expiring { "later" } else { "now" }
        )
    }

    fn notices_since(&self, before: Option<&Self>, channel: Channel) -> Vec<Delivery> {
        let notice = |news, due_at: Option<Timestamp>| Delivery {
            lane: self.notice_lane(channel, news),
            agent: None,
            origin: channel.as_str().to_owned(),
            due_at,
            job: Job::Notice { channel, task: self.id, news },
        };
        let was_held = before.is_some_and(|before| matches!(before.state(), State::Held(_)));
        match self.state() {
            State::Held(hold) if !was_held => {
                let lead = (hold.expires_at.duration_since(self.progress.status.at) / 4)
                    .min(EARLIEST_REMINDER);
                vec![
                    notice(News::Opened, None),
                    notice(News::Expiring, hold.expires_at.checked_sub(lead).ok()),
                ]
            }
            State::Held(_) => Vec::new(),
            // Slack's webhooks cannot edit a message, and a second one would be noise.
            _ if was_held && channel != Channel::Slack => {
                vec![notice(News::Closed, None)]
            }
            _ => Vec::new(),
        }
    }
}
