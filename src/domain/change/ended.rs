//! What can still happen to a task after its end. Neither changes its verdict.

use std::sync::Arc;

use super::Refusal;
use crate::domain::{Action, Envelope, EventKind, Redemption, Request, State, Task};

impl Task {
    pub(super) fn redeem(&mut self, redemption: Redemption) -> Result<EventKind, Refusal> {
        match (self.state(), &self.progress.redemption) {
            (State::Sealed(_), None) => {
                self.progress.redemption = Some(redemption);
                Ok(EventKind::Redeemed)
            }
            (_, Some(first)) => Err(Refusal::Spent(first.by.clone(), first.at)),
            _ => Err(Refusal::NotSealed),
        }
    }

    /// Drops all that people and agents wrote. Who decided what, when, and on which digest stays.
    pub(super) fn erase(&mut self) -> Result<EventKind, Refusal> {
        if !self.state().has_ended() {
            return Err(Refusal::NotDue);
        }
        let Request { action, digest, envelope, purpose } = &*self.request;
        self.request = Arc::new(Request {
            action: Action {
                sender: action.sender.clone(),
                recipient: action.recipient.clone(),
                parts: Vec::new(),
            },
            digest: *digest,
            purpose: *purpose,
            envelope: Envelope { context_id: envelope.context_id.clone(), ..Envelope::default() },
        });
        let progress = &mut self.progress;
        for status in progress.earlier.iter_mut().chain([&mut progress.status]) {
            if let Some(grounds) = status.state.grounds_mut() {
                (grounds.reason, grounds.suggestion) = (None, None);
            }
            if let State::Held(hold) = &mut status.state {
                hold.reasons.clear();
            }
        }
        progress.approvals.iter_mut().for_each(|approval| approval.reason = None);
        progress.notes.clear();
        progress.replies.clear();
        progress.push_targets.clear();
        Ok(EventKind::Erased)
    }
}
