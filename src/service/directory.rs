//! Who is there to write to, and how each agent presents itself.

use std::collections::HashSet;

use super::auth::{Roster, as_agent};
use super::{Error, ErrorKind, Result, Service};
use crate::domain::{
    Account, AccountKind, Change, EventKind, Name, Persona, PersonaChange, Petition, Principal,
    Purpose, Role, Task,
};
use crate::store::AccountChange;

#[derive(Debug)]
pub struct DirectoryEntry {
    pub name: Name,
    pub persona: Persona,
    /// With the caller.
    pub paired: bool,
}

impl Service {
    /// The agents that the caller may know of whose name or description has every word of
    /// `search`, by name.
    pub async fn directory(&self, caller: &Principal, search: &str) -> Result<Vec<DirectoryEntry>> {
        let (peers, search) = (self.peers_of(caller).await?, search.to_lowercase());
        let roster = self.gate.roster.refresh().await?;
        let matches = |entry: &DirectoryEntry| {
            let text = format!("{} {}", entry.name, entry.persona.description).to_lowercase();
            search.split_whitespace().all(|word| text.contains(word))
        };
        let entries = roster.accounts().filter_map(|account| entry(account, &peers));
        let mut entries: Vec<_> = entries.filter(matches).collect();
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }

    /// With no caller, the entry as anyone may know it: that a listed agent exists.
    pub async fn directory_entry(
        &self,
        caller: Option<&Principal>,
        name: &Name,
    ) -> Result<DirectoryEntry> {
        let peers = match caller {
            Some(caller) => self.peers_of(caller).await?,
            None => HashSet::new(),
        };
        let roster = self.gate.roster.refresh().await?;
        let found = roster.account(AccountKind::Agent, name).and_then(|a| entry(a, &peers));
        let mut found = found.ok_or_else(|| unknown(name))?;
        if caller.is_none() {
            found.persona = Persona::default();
        }
        Ok(found)
    }

    pub async fn persona(&self, caller: &Principal) -> Result<Persona> {
        Ok(self.account(AccountKind::Agent, as_agent(caller)?).await?.persona)
    }

    /// Makes the changes that an agent may make alone. A looser policy waits for a reviewer, in
    /// the task that is returned.
    pub async fn set_persona(
        &self,
        caller: &Principal,
        change: PersonaChange,
    ) -> Result<(Persona, Option<Task>)> {
        let (agent, mut change) = (as_agent(caller)?, change.vetted()?);
        let mut request = None;
        if let Some(policy) = change.dm_policy {
            let (petition, current) = (Petition::Policy(policy), self.persona(caller).await?);
            // A reviewer must not grant what the agent no longer wants.
            let earlier = self.store.latest_petition(petition.key(agent, agent)).await?;
            if let Some(other) = earlier.filter(|task| {
                !task.state().has_ended() && task.request.purpose != Purpose::Petition(petition)
            }) {
                self.change(other, Change::Cancel, Some(agent)).await?;
            }
            if policy > current.dm_policy {
                request = Some(self.petition(petition, [agent, agent], None).await?);
                change.dm_policy = None;
            }
        }
        let change = AccountChange::SetPersona(change);
        self.change_account(caller, caller, change, EventKind::PersonaSet).await?;
        Ok((self.persona(caller).await?, request))
    }

    /// The account of an agent that `sender` can address, listed or not.
    pub(super) async fn peer(&self, sender: &Name, name: &Name) -> Result<Account> {
        if sender == name {
            return Err(Error::invalid("an agent cannot message itself or pair with itself"));
        }
        let find = |roster: &Roster| {
            roster.account(AccountKind::Agent, name).filter(|a| a.is_active()).cloned()
        };
        match find(&*self.gate.roster.current().await?) {
            Some(account) => Ok(account),
            // Another replica may have added it a moment ago.
            None => find(&*self.gate.roster.refresh().await?).ok_or_else(|| unknown(name)),
        }
    }

    async fn peers_of(&self, caller: &Principal) -> Result<HashSet<Name>> {
        if caller.role != Role::Agent {
            return Ok(HashSet::new());
        }
        let pairs = self.store.pairs(Some(&caller.name)).await?;
        Ok(pairs.into_iter().map(|pair| pair.agents[1].clone()).collect())
    }
}

/// An agent that has opted out is known only to its peers.
fn entry(account: &Account, peers: &HashSet<Name>) -> Option<DirectoryEntry> {
    let Principal { name, role } = &account.principal;
    let paired = peers.contains(name);
    (*role == Role::Agent && account.is_active() && (account.persona.listed || paired))
        .then(|| DirectoryEntry { name: name.clone(), persona: account.persona.clone(), paired })
}

fn unknown(name: &Name) -> Error {
    Error::new(ErrorKind::NotFound, format!("there is no agent {name}"))
}
