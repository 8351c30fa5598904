//! Asking a reviewer to change the gateway itself. Rules and the judge have no say.

use jiff::SignedDuration;

use super::send::Admitted;
use super::{Error, ErrorKind, Result, Service, now};
use crate::domain::{
    Action, Basis, Content, Envelope, Grounds, Name, Petition, Purpose, Request, Ruling, State,
    Status, Task,
};
use crate::store::Outcome;

/// Keeps an agent from asking again and again until a reviewer slips.
const PAUSE_AFTER_REJECTION: SignedDuration = SignedDuration::from_hours(24);

impl Service {
    /// The open petition of this kind, raised now if there is none. One that a reviewer raises
    /// need not wait out a rejection.
    pub(super) async fn petition(
        &self,
        petition: Petition,
        [sender, recipient]: [&Name; 2],
        reviewer: Option<&Name>,
    ) -> Result<Task> {
        loop {
            match self.store.latest_petition(petition.key(sender, recipient)).await? {
                Some(open) if !open.state().has_ended() => return Ok(open),
                Some(last) if reviewer.is_none() => ensure_pause_is_over(&last)?,
                _ => {}
            }
            let (admitted, held) = self.build_petition(petition, [sender, recipient], None)?;
            match self.create(&admitted, vec![held], reviewer).await? {
                Ok(task) => return Ok(task),
                Err(Outcome::Joinable | Outcome::Stale) => {}
                Err(refusal) => return Err(self.refused(refusal)),
            }
        }
    }

    /// A new petition, and the hold that it starts in.
    pub(super) fn build_petition(
        &self,
        petition: Petition,
        [sender, recipient]: [&Name; 2],
        details: Option<String>,
    ) -> Result<(Admitted, Status)> {
        let texts = [petition.wording(sender, recipient)].into_iter().chain(details);
        let parts = texts.map(|text| Content::Text(text).into()).collect();
        let action = Action::new(sender.clone(), parts)?.to(Some(recipient.clone()));
        let request = Request::new(action, Envelope::default(), Purpose::Petition(petition))?;
        let id = self.task_id(&request);
        let basis = match petition {
            Petition::Pairing => Basis::Pairing { code: id.code() },
            Petition::Policy(_) | Petition::Hire => Basis::NeedsReviewer,
        };
        let (hold, at) = (Ruling::hold(Grounds::new(basis, None)), now());
        let held = Status { at, state: State::ruled(hold, self.limits.hold_expiry, at) };
        Ok((Admitted { join: true, ..Admitted::new(id, request.into()) }, held))
    }
}

fn ensure_pause_is_over(last: &Task) -> Result<()> {
    let rejected =
        last.state().grounds().is_some_and(|by| matches!(by.basis, Basis::Reviewers { .. }));
    match last.progress.status.at.checked_add(PAUSE_AFTER_REJECTION) {
        Ok(until) if rejected && now() < until => Err(Error::new(
            ErrorKind::Forbidden,
            format!("a reviewer turned this down; it can be asked for again after {until:.0}"),
        )),
        _ => Ok(()),
    }
}
