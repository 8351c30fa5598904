//! Managing agents and reviewers.

use serde::{Deserialize, Serialize};

use super::auth::as_admin;
use super::{Error, ErrorKind, Result, Service, now};
use crate::domain::{Account, AccountKind, Event, EventKind, Name, Principal, Role, Secret};
use crate::store::AccountChange;

/// `/agents/me` is the caller's own entry.
const RESERVED_NAME: &str = "me";

#[derive(Debug, Clone, Copy, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum AccountAction {
    Revoke,
    Suspend,
    Resume,
}

/// The only time that a token is seen: what is stored is its hash.
#[derive(Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct IssuedToken {
    pub name: Name,
    pub token: Secret,
}

impl Service {
    pub async fn accounts(&self, caller: &Principal, kind: AccountKind) -> Result<Vec<Account>> {
        as_admin(caller)?;
        let roster = self.gate.roster.refresh().await?;
        let mut accounts: Vec<Account> = roster
            .accounts()
            .filter(|account| account.principal.role.kind() == kind)
            .cloned()
            .collect();
        accounts.sort_by(|a, b| a.principal.name.cmp(&b.principal.name));
        Ok(accounts)
    }

    pub async fn create_account(&self, caller: &Principal, new: Principal) -> Result<IssuedToken> {
        as_admin(caller)?;
        validate_new_name(&new.name)?;
        let token = Secret::token(rand::random());
        let change = AccountChange::Create { token: token.digest() };
        if !self.change_account(caller, &new, change, EventKind::AccountCreated).await? {
            return Err(name_taken_error(&new.name));
        }
        Ok(IssuedToken { name: new.name, token })
    }

    /// Replaces an account's token, or gives a revoked account one again.
    pub async fn rotate_token(
        &self,
        caller: &Principal,
        kind: AccountKind,
        name: Name,
    ) -> Result<IssuedToken> {
        as_admin(caller)?;
        let account = self.account(kind, &name).await?;
        ensure_token_is_stored(&account)?;
        let token = Secret::token(rand::random());
        let change = AccountChange::SetToken(Some(token.digest()));
        self.change_account(caller, &account.principal, change, EventKind::TokenRotated).await?;
        Ok(IssuedToken { name, token })
    }

    pub async fn act_on_account(
        &self,
        caller: &Principal,
        kind: AccountKind,
        name: Name,
        action: AccountAction,
    ) -> Result<Account> {
        as_admin(caller)?;
        let account = self.account(kind, &name).await?;
        let (change, event) = match action {
            AccountAction::Revoke => {
                ensure_token_is_stored(&account)?;
                (AccountChange::SetToken(None), EventKind::TokenRevoked)
            }
            AccountAction::Suspend if account.is_built_in() && kind == AccountKind::Reviewer => {
                let message = "admin cannot be suspended, or nobody might be left to undo it";
                return Err(Error::new(ErrorKind::Conflict, message));
            }
            AccountAction::Suspend => {
                (AccountChange::SetSuspended(true), EventKind::AccountSuspended)
            }
            AccountAction::Resume => {
                (AccountChange::SetSuspended(false), EventKind::AccountResumed)
            }
        };
        self.change_account(caller, &account.principal, change, event).await?;
        self.account(kind, &name).await
    }

    /// Lets a Telegram user decide in a reviewer's name, or with None ends that.
    pub async fn link_telegram(
        &self,
        caller: &Principal,
        name: Name,
        user: Option<i64>,
    ) -> Result<Account> {
        as_admin(caller)?;
        let account = self.account(AccountKind::Reviewer, &name).await?;
        let event =
            if user.is_some() { EventKind::TelegramLinked } else { EventKind::TelegramUnlinked };
        if !self
            .change_account(caller, &account.principal, AccountChange::SetTelegramUser(user), event)
            .await?
        {
            return Err(Error::new(
                ErrorKind::Conflict,
                "that Telegram user is linked to another reviewer",
            ));
        }
        self.account(AccountKind::Reviewer, &name).await
    }

    pub async fn reviewer_on_telegram(&self, user: i64) -> Result<Principal> {
        let roster = self.gate.roster.refresh().await?;
        let Some(account) = roster.accounts().find(|account| account.telegram_user == Some(user))
        else {
            let message = format!(
                "You are not linked to a reviewer. An admin can run: aaa reviewers link NAME --telegram {user}"
            );
            return Err(Error::new(ErrorKind::Forbidden, message));
        };
        self.ensure_active(&account.principal).await?;
        Ok(account.principal.clone())
    }

    pub(super) async fn account(&self, kind: AccountKind, name: &Name) -> Result<Account> {
        match self.gate.roster.refresh().await?.account(kind, name) {
            Some(account) => Ok(account.clone()),
            // Its issuer knows a JWT's subject, whether or not the gateway has met it.
            None if name.is_issued() => {
                let role = if kind == AccountKind::Agent { Role::Agent } else { Role::Reviewer };
                Ok(Account::unrecorded(Principal { name: name.clone(), role }, now()))
            }
            None => Err(Error::new(
                ErrorKind::NotFound,
                format!("there is no {} {name}", kind.as_str()),
            )),
        }
    }

    pub(super) async fn change_account(
        &self,
        caller: &Principal,
        who: &Principal,
        change: AccountChange,
        kind: EventKind,
    ) -> Result<bool> {
        let event =
            Event::new(kind, Some(caller.name.clone()), now()).about_account(&who.name, who.role);
        let changed = self.store.change_account(who, change, &event).await?;
        // If this fails the roster goes stale by itself, and a new token must not be lost.
        self.gate.roster.refresh().await.ok();
        Ok(changed)
    }
}

pub(super) fn validate_new_name(name: &Name) -> Result<()> {
    if name.is_issued() || name.as_str() == RESERVED_NAME {
        return Err(Error::invalid(format!("the name {name} is reserved")));
    }
    Ok(())
}

pub(super) fn name_taken_error(name: &Name) -> Error {
    let message = format!("the name {name} is taken; rotate its token to get a new one");
    Error::new(ErrorKind::Conflict, message)
}

fn ensure_token_is_stored(account: &Account) -> Result<()> {
    let source = match account.principal.role.kind() {
        _ if account.principal.name.is_issued() => "its JWT issuer; suspend it instead",
        _ if !account.is_built_in() => return Ok(()),
        AccountKind::Agent => "A2A_TOKEN and A2A_API_KEY; change them and restart, or suspend it",
        AccountKind::Reviewer => "AAA_ADMIN_TOKEN; change it and restart",
    };
    let message = format!("the token of {} comes from {source}", account.principal.name);
    Err(Error::new(ErrorKind::Conflict, message))
}
