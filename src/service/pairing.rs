//! Pairing: a reviewer's leave for two agents to message each other.

use std::sync::Arc;

use super::auth::{as_agent, as_reviewer};
use super::{Error, ErrorKind, Pair, Result, Service, TaskFilter, now};
use crate::domain::{
    AccountKind, Basis, DmPolicy, Event, EventKind, Grounds, Name, Petition, Phase, Principal,
    Request, Role, State, Task,
};
use crate::store::{Order, Relation};

impl Service {
    /// A friend request. None if the two are paired already.
    pub async fn ask_to_pair(&self, caller: &Principal, peer: &Name) -> Result<Option<Task>> {
        let agent = as_agent(caller)?;
        self.peer(agent, peer).await?;
        if self.relation(agent, peer).await?.paired {
            return Ok(None);
        }
        self.petition(Petition::Pairing, [agent, peer], None).await.map(Some)
    }

    /// The state that a stranger's message starts in. None for one that may go on.
    pub(super) async fn waiting_room(&self, message: &Request) -> Result<Option<State>> {
        let (sender, is_reply) = (&message.action.sender, message.purpose.in_reply_to().is_some());
        let Some(recipient) = message.action.recipient.as_ref().filter(|_| !is_reply) else {
            return Ok(None);
        };
        let relation = self.relation(sender, recipient).await?;
        if relation.paired || relation.policy == DmPolicy::Open {
            // It must not overtake those that waited for the pairing.
            self.release(&relation.waiting).await?;
            return Ok(None);
        }
        let request = self.petition(Petition::Pairing, [sender, recipient], None).await?;
        Ok(Some(State::Unpaired {
            grounds: Grounds::new(Basis::Pairing { code: request.id.code() }, None),
            expires_at: request.state().expires_at().unwrap_or_else(now),
            request: request.id,
        }))
    }

    async fn relation(&self, sender: &Name, recipient: &Name) -> Result<Relation> {
        let relation = self.store.relation(sender, recipient).await?;
        if relation.policy == DmPolicy::Disabled {
            return Err(Error::new(ErrorKind::Forbidden, format!("{recipient} takes no messages")));
        }
        Ok(relation)
    }

    /// The open requests, oldest first, and the pairs.
    pub async fn pairings(&self, caller: &Principal) -> Result<(Vec<Task>, Vec<Pair>)> {
        as_reviewer(caller)?;
        let ruled_by = Some(Basis::Pairing { code: String::new() }.kind().to_owned());
        let filter = TaskFilter { phase: Some(Phase::Held), ruled_by, ..TaskFilter::default() };
        let (mut requests, mut after) = (Vec::new(), None);
        loop {
            let page = self.store.page(&filter, Order::OldestFirst, after, 1000).await?;
            requests.extend(page.tasks);
            after = page.next;
            if after.is_none() {
                return Ok((requests, self.store.pairs(None).await?));
            }
        }
    }

    /// Pairs two agents now, by approving their request or one raised for them.
    pub async fn pair(self: &Arc<Self>, caller: &Principal, [a, b]: &[Name; 2]) -> Result<()> {
        let reviewer = as_reviewer(caller)?;
        self.account(AccountKind::Agent, a).await?;
        self.peer(a, b).await?;
        if !self.store.relation(a, b).await?.paired {
            let request = self.petition(Petition::Pairing, [a, b], Some(reviewer)).await?;
            self.approve(caller, request.id, None, None).await?;
        }
        Ok(())
    }

    /// What the two have sent each other and not yet read is no longer delivered.
    pub async fn unpair(&self, caller: &Principal, agents: &[Name; 2]) -> Result<()> {
        let [a, b] = agents;
        let event =
            Event::new(EventKind::PairingRevoked, Some(as_reviewer(caller)?.clone()), now());
        let event = Event { peer: Some(b.clone()), ..event.about_account(a, Role::Agent) };
        if self.store.unpair(agents, &event).await? {
            return Ok(());
        }
        Err(Error::new(ErrorKind::NotFound, format!("{a} and {b} are not paired")))
    }
}
