//! What happens to a message, or a petition, once it is approved.

use jiff::Timestamp;

use super::Refusal;
use crate::domain::{Arrival, Basis, EventKind, Invalid, Part, Purpose, Reply, State, Task, Via};

const MAX_REPLIES: usize = 100;
/// For all replies to one message, each of which its task carries.
const MAX_REPLY_BYTES: usize = 4 << 20;

impl Task {
    /// Only a request for a verdict stays sealed: delivery is not permission to act.
    pub(in crate::domain) fn act_on_seal(&mut self) {
        let status = &mut self.progress.status;
        let State::Sealed(grounds) = &status.state else { return };
        match self.request.purpose {
            Purpose::Verdict => {}
            Purpose::Petition(_) => status.state = State::Completed(grounds.clone()),
            Purpose::Message(post) => {
                let expires_at = status.at.checked_add(post.lifetime).unwrap_or(Timestamp::MAX);
                status.state = State::Sent { grounds: grounds.clone(), expires_at };
                if !matches!(post.via, Via::Reply(_)) {
                    self.progress.arrival = Some(Arrival::Waking);
                }
            }
        }
    }

    /// Until when a message can be answered. None if it has never been sent.
    pub fn answer_by(&self) -> Option<Timestamp> {
        self.timeline().find_map(|status| match status.state {
            State::Sent { expires_at, .. } => Some(expires_at),
            _ => None,
        })
    }

    pub(super) fn answer(&mut self, reply: Reply, now: Timestamp) -> Result<EventKind, Refusal> {
        let deadline = self.answer_by().filter(|_| !self.is_reply()).ok_or(Refusal::NotSent)?;
        if !matches!(self.state(), State::Sent { .. } | State::Completed(_)) || self.is_erased() {
            return Err(Refusal::Ended(self.progress.status.clone().into()));
        }
        if deadline <= now {
            return Err(Refusal::TooLateToAnswer(deadline));
        }
        let replies = self.progress.replies.iter().chain([&reply]);
        let bytes: usize = replies.flat_map(|reply| &reply.parts).map(Part::size).sum();
        if self.progress.replies.len() >= MAX_REPLIES || bytes > MAX_REPLY_BYTES {
            return Err(Refusal::Invalid(Invalid(format!(
                "a message takes at most {MAX_REPLIES} replies, of {} MiB in all",
                MAX_REPLY_BYTES >> 20
            ))));
        }
        if let State::Sent { grounds, .. } = self.state() {
            self.enter(State::Completed(grounds.clone()), now);
        }
        self.progress.replies.push(reply);
        Ok(EventKind::Answered)
    }

    pub(super) fn threaded(&mut self, posted: bool, now: Timestamp) -> Result<EventKind, Refusal> {
        match self.state() {
            State::Sent { grounds, .. } if self.is_reply() => {
                self.enter(State::Completed(grounds.clone()), now);
                self.progress.arrival = posted.then_some(Arrival::Waking);
                Ok(EventKind::Threaded)
            }
            _ => Err(Refusal::NotSent),
        }
    }

    pub(super) fn fail(&mut self, cause: String, now: Timestamp) -> Result<EventKind, Refusal> {
        let next = match self.state() {
            State::Sent { grounds, .. } => {
                State::Failed(grounds.followed_by(Basis::Undeliverable, Some(cause)))
            }
            State::Unpaired { grounds, .. } => {
                State::Voided(grounds.followed_by(grounds.basis.clone(), Some(cause)))
            }
            _ => return Err(Refusal::NotSent),
        };
        self.enter(next, now);
        Ok(EventKind::Failed)
    }
}
