//! Proposing an agent, which stays suspended until a reviewer approves it.

use super::accounts::{name_taken_error, validate_new_name};
use super::auth::as_admin;
use super::{IssuedToken, Result, Service, now};
use crate::domain::wake::Wake;
use crate::domain::{
    Event, EventKind, Name, PersonaChange, Petition, Principal, Role, Secret, Task,
};
use crate::store::Outcome;

impl Service {
    /// Commits the account and its hire request together.
    pub async fn hire(
        &self,
        caller: &Principal,
        name: Name,
        description: Option<String>,
        wake: Option<Wake>,
    ) -> Result<(IssuedToken, Task)> {
        let admin = as_admin(caller)?;
        validate_new_name(&name)?;
        let persona = PersonaChange { description, ..PersonaChange::default() }.vetted()?;
        wake.iter().try_for_each(Wake::check)?;
        let mut details = format!("Proposed by {admin}.");
        details.extend(wake.iter().map(|wake| {
            format!(" It runs at {}.", wake.endpoint().url.origin().ascii_serialization())
        }));
        details.extend(persona.description.iter().map(|text| format!(" Description: {text}")));

        let events: Vec<Event> = [EventKind::AccountCreated, EventKind::PersonaSet]
            .into_iter()
            .chain(wake.as_ref().map(|_| EventKind::WakeSet))
            .map(|kind| {
                Event::new(kind, Some(admin.clone()), now()).about_account(&name, Role::Agent)
            })
            .collect();
        let token = Secret::token(rand::random());
        let description = persona.description.unwrap_or_default();
        let account =
            self.store.encode_hire_account(token.digest(), description, wake.as_ref(), &events)?;
        let (mut admitted, status) =
            self.build_petition(Petition::Hire, [&name; 2], Some(details))?;
        admitted.hire_account = Some(account.into());
        let task = match self.create(&admitted, vec![status], Some(admin)).await? {
            Ok(task) => task,
            // The writer may have repeated a commit whose acknowledgement was lost.
            Err(Outcome::Joinable | Outcome::NameTaken) => {
                self.store.task(admitted.id).await?.ok_or_else(|| name_taken_error(&name))?
            }
            Err(outcome) => return Err(self.refused(outcome)),
        };
        // If this fails the roster goes stale by itself, and the token must not be lost.
        self.gate.roster.refresh().await.ok();
        Ok((IssuedToken { name, token }, task))
    }
}
