//! Receipts: signed when asked for, and spent once.

use jiff::SignedDuration;

use super::auth::{Roster, as_agent, ensure_active};
use super::{Error, ErrorKind, Result, Service, now};
use crate::audit::{PublicKeys, Receipt};
use crate::domain::{
    AccountKind, Action, Basis, Change, Digest, Grounds, Name, Part, Principal, Redemption, Role,
    State, Task, TaskId,
};

/// During a halt, a redemption is repeated only for this long: as if its response had been slow.
const HALT_RETRY_WINDOW: SignedDuration = SignedDuration::from_mins(1);

impl Service {
    pub fn public_keys(&self) -> &PublicKeys {
        &self.keyring.public
    }

    /// The same JWT each time, also once it is spent or has expired: it is still proof.
    pub async fn receipt(&self, caller: &Principal, id: TaskId) -> Result<String> {
        let task = self.task(caller, id).await?;
        let receipt = Receipt::of(&task, &self.public_url).ok_or_else(|| {
            Error::new(
                ErrorKind::Conflict,
                format!(
                    "only a sealed task has a receipt, and this one is {}",
                    task.state().phase().as_str()
                ),
            )
        })?;
        self.keyring.key.sign(&receipt).map_err(Error::internal)
    }

    /// Spends a receipt on the parts that are about to be run. Any agent that holds it may, so
    /// that the one who executes need not be the one who asked.
    pub async fn redeem(
        &self,
        caller: &Principal,
        receipt: &str,
        parts: Vec<Part>,
        idempotency_key: Option<&[u8]>,
    ) -> Result<(TaskId, Redemption)> {
        let executor = as_agent(caller)?;
        let receipt: Receipt = (self.keyring.public.verify(receipt.trim()))
            .map_err(|cause| Error::invalid(format!("the receipt is not valid: {cause}")))?;
        let task = self.load(receipt.task).await?;
        // Not the stored action, which retention may have erased.
        let action = Action::new(task.sender().clone(), parts)?;
        if [action.digest()?, receipt.action_digest] != [task.request.digest; 2] {
            return Err(Error::new(
                ErrorKind::OtherAction,
                "these parts are not the action that was approved",
            ));
        }
        // With no key given, a random one still lets a write that is retried recognise itself.
        let key = idempotency_key.map_or_else(|| Digest(rand::random()), Digest::of);
        let redemption = Redemption { by: executor.clone(), at: now(), key };
        let halted_error =
            || Error::new(ErrorKind::Halted, "the gateway is halted; no receipt is redeemed");
        let first = task.progress.redemption.as_ref();
        let is_retry = first.is_some_and(|first| first.is_repeated_by(&redemption));
        // The task decides and not the receipt's claims, which a retired key can still sign.
        if let State::Sealed(grounds) = task.state()
            && (first.is_none() || is_retry)
        {
            if let Some(error) = self.find_seal_error(&task, grounds, &action).await? {
                return Err(error);
            }
            // A retry writes nothing, so no commit checks the halt for it.
            if first.is_some_and(|first| redemption.at.duration_since(first.at) > HALT_RETRY_WINDOW)
                && self.store.halt().await?.is_some()
            {
                return Err(halted_error());
            }
        }
        let change = Change::Redeem(redemption);
        let redeemed = self.try_change(task, change, Some(executor), Default::default()).await?;
        let redemption = redeemed.ok().and_then(|task| task.progress.redemption);
        Ok((receipt.task, redemption.ok_or_else(halted_error)?))
    }

    /// The error that redeeming gives if the SEAL of `task` has expired or is withdrawn.
    pub(super) async fn find_seal_error(
        &self,
        task: &Task,
        seal: &Grounds,
        action: &Action,
    ) -> Result<Option<Error>> {
        let expires_at = task.progress.redeem_by.unwrap_or(task.progress.status.at);
        if expires_at <= now() {
            let message = format!("the receipt expired at {expires_at}");
            return Ok(Some(Error::new(ErrorKind::ReceiptExpired, message)));
        }
        let roster = self.gate.roster.current().await?;
        if let Err(error) =
            ensure_active(&roster, &Principal { name: task.sender().clone(), role: Role::Agent })
        {
            return Ok(Some(error));
        }
        Ok(self.withdrawal_of(task, seal, action, &roster).await?.map(|cause| {
            let message = format!("the receipt is withdrawn, since {cause}; ask again");
            Error::new(ErrorKind::ReceiptWithdrawn, message)
        }))
    }

    /// Why an unspent SEAL no longer stands, if something that it rested on has been taken back.
    /// Otherwise an agent could stock up on receipts, and outlast every correction by a day.
    async fn withdrawal_of(
        &self,
        task: &Task,
        seal: &Grounds,
        action: &Action,
        roster: &Roster,
    ) -> Result<Option<&'static str>> {
        // A task that a backup caught with the judge is sealed again with nobody looking.
        let asked_or_approved = match seal.basis {
            Basis::Reviewers { .. } => task.progress.status.at,
            _ => task.created_at(),
        };
        if self.store.was_restored_since(asked_or_approved).await? {
            return Ok(Some("the gateway was restored from a backup, and it may have been spent"));
        }
        if roster.was_reissued_since(AccountKind::Agent, task.sender(), asked_or_approved) {
            return Ok(Some("its agent was revoked"));
        }
        self.ensure_rules_current().await?;
        let outcome = self.governance.outcome_since(seal, action);
        if outcome.is_some_and(|outcome| !outcome.is_met_by(&seal.basis)) {
            return Ok(Some("the rules have changed, and would not seal it on its grounds"));
        }
        let counts_approval = |reviewer: &Name| {
            let vote = task.progress.approvals.iter().find(|vote| vote.reviewer == *reviewer);
            roster.counts_approval(reviewer, vote.map_or(task.progress.status.at, |vote| vote.at))
        };
        if !seal.basis.reviewers().iter().all(counts_approval) {
            return Ok(Some("a reviewer who approved it is suspended or revoked"));
        }
        if let Basis::StandingApproval { id, .. } = seal.basis
            && self.store.standing_approval_is_revoked(id).await?
        {
            return Ok(Some("its standing approval is revoked"));
        }
        if self.is_superseded(task).await? {
            return Ok(Some("a retry of its message has replaced it with a new task"));
        }
        // A reviewer who approves one copy and rejects its duplicates does not take the first back.
        if !matches!(seal.basis, Basis::Reviewers { .. }) {
            let refusals = self.store.get_refusals(task.request.digest).await?;
            if refusals.rejection().is_some_and(|it| it.at >= task.progress.status.at) {
                return Ok(Some("a reviewer has rejected the same action since"));
            }
        }
        Ok(None)
    }
}
