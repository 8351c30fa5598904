//! Sending to another agent, replying, and reading what has passed between two.

use std::sync::Arc;

use super::auth::as_agent;
use super::send::Admitted;
use super::{Cursor, Error, Page, Result, Service, Submission, TaskFilter, Wait, now};
use crate::domain::{
    Action, Change, Envelope, Message, Name, Part, Post, Principal, Purpose, Reply, Request, Task,
    TaskId, Via,
};
use crate::store::Order;

impl Service {
    pub(super) async fn purpose_of_message(
        &self,
        sender: &Name,
        recipient: &Name,
        wait: Wait,
    ) -> Result<Purpose> {
        let wakes =
            self.peer(sender, recipient).await?.wake.is_some_and(|wake| wake.admits(sender));
        let followed = matches!(wait, Wait::ForReply | Wait::OnStream);
        let via = if wakes { Via::Wake } else { Via::Inbox };
        Ok(Purpose::Message(Post { followed, ..self.post_via(via) }))
    }

    fn post_via(&self, via: Via) -> Post {
        Post { via, lifetime: self.limits.message_expiry, followed: false, sole_answer: false }
    }

    /// Answers a message that the caller has received, which also acknowledges it.
    pub async fn reply(
        self: &Arc<Self>,
        caller: &Principal,
        to: TaskId,
        parts: Vec<Part>,
        message_id: Option<String>,
    ) -> Result<Task> {
        let message = self.received(caller, to).await?;
        if !message.is_reply() {
            return self.answer(&caller.name, message, parts, message_id, false).await;
        }
        // A new message, or two agents could talk on for ever after their pairing has been revoked.
        let new = Submission {
            message: Message { envelope: envelope_after(&message, message_id), parts },
            recipient: Some(message.sender().clone()),
            push_target: None,
            wait: Wait::ForVerdict,
            join: false,
        };
        let sent = self.send(caller, new).await?;
        self.store.acknowledge(&caller.name, to).await?;
        Ok(sent)
    }

    pub(super) async fn answer(
        self: &Arc<Self>,
        agent: &Name,
        mut message: Task,
        parts: Vec<Part>,
        message_id: Option<String>,
        sole_answer: bool,
    ) -> Result<Task> {
        let action = Action::new(agent.clone(), parts)?.to(Some(message.sender().clone()));
        let purpose =
            Purpose::Message(Post { sole_answer, ..self.post_via(Via::Reply(message.id)) });
        let request = Request::new(action, envelope_after(&message, message_id), purpose)?;
        let id = self.task_id(&request);
        // Tried on a copy, so that what could never arrive is refused before anyone reviews it.
        message.apply(Change::Answer(Reply { id, parts: request.action.parts.clone() }), now())?;
        let admitted = Admitted::new(id, request.into());
        let reply = self.take_in(admitted, Wait::ForVerdict).await?;
        Ok(self.with_consequences(reply).await)
    }

    /// What the caller has sent and received, oldest first.
    pub async fn messages(
        &self,
        caller: &Principal,
        peer: Option<Name>,
        filter: TaskFilter,
        after: Option<Cursor>,
        size: u16,
    ) -> Result<Page> {
        let filter =
            TaskFilter { correspondence: Some((as_agent(caller)?.clone(), peer)), ..filter };
        let _turn = self.turn_to_list(&caller.name).await?;
        Ok(self.store.page(&filter, Order::OldestFirst, after, size).await?)
    }

    /// Until it is sealed, a message looks to its recipient exactly like a missing one.
    pub(super) async fn received(&self, caller: &Principal, id: TaskId) -> Result<Task> {
        let (agent, task) = (as_agent(caller)?, self.load(id).await?);
        let has_it = task.addressee() == Some(agent) && task.answer_by().is_some();
        if has_it { Ok(task) } else { Err(Error::task_not_found()) }
    }
}

fn envelope_after(message: &Task, message_id: Option<String>) -> Envelope {
    Envelope { message_id, context_id: Some(message.context_id()), ..Envelope::default() }
}
