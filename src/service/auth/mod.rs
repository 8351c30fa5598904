//! Who is calling, and whether they may call now. Identity comes from the credential alone.

mod jwt;
mod roster;
mod throttle;

use std::collections::HashMap;
use std::sync::Arc;

pub use jwt::JwtSettings;

use super::{Error, ErrorKind, Limits, Result, Service};
use crate::domain::{Digest, Event, EventKind, Name, Principal, Role, Secret};
use crate::store::Store;
use jwt::Issuer;
use roster::LiveRoster;
pub(super) use roster::Roster;
use throttle::Throttle;

/// The credentials that the settings give. None of them is stored.
#[derive(Debug)]
pub struct Credentials {
    pub default_agent: Vec<Secret>,
    pub first_admin: Secret,
    /// Reads the metrics, and is no caller.
    pub scraper: Option<Secret>,
    pub jwt: Option<JwtSettings>,
}

pub(super) struct Gate {
    pub(super) roster: LiveRoster,
    issuer: Option<Issuer>,
    scraper: Option<Digest>,
    pub(super) throttle: Throttle,
}

impl Gate {
    pub(super) async fn open(
        store: Arc<Store>,
        credentials: Credentials,
        limits: &Limits,
    ) -> anyhow::Result<Self> {
        let agent = Principal { name: Name::default_agent(), role: Role::Agent };
        let admin = Principal { name: Name::first_admin(), role: Role::Admin };
        let built_in =
            (credentials.default_agent.iter().map(|token| (token.digest(), agent.clone())))
                .chain([(credentials.first_admin.digest(), admin)]);
        let built_in: HashMap<Digest, Principal> = built_in.collect();
        let mappings = credentials.jwt.as_ref().map(JwtSettings::list_role_mappings);
        let event = Event::new(EventKind::JwtRolesRevoked, None, super::now());
        if store.set_jwt_role_mappings(&mappings.unwrap_or_default(), &event).await? {
            tracing::warn!(
                "the AAA_JWT_* role settings changed: the sessions, Telegram links and approvals \
                 of JWT reviewers are revoked"
            );
        }
        let roster = LiveRoster::load(store, built_in.clone()).await?;
        // Revoking that account would otherwise turn its token into a built-in one.
        if let Some(account) = roster
            .latest()
            .accounts()
            .find(|a| a.token_digest.is_some_and(|token| built_in.contains_key(&token)))
        {
            anyhow::bail!(
                "A2A_TOKEN, A2A_API_KEY or AAA_ADMIN_TOKEN is the token of {}: unset it for `aaa serve`",
                account.principal.name
            );
        }
        Ok(Self {
            roster,
            issuer: credentials.jwt.map(Issuer::new).transpose()?,
            scraper: credentials.scraper.as_ref().map(Secret::digest),
            throttle: Throttle::new(limits),
        })
    }

    pub(super) fn is_scraper(&self, tokens: &[&str]) -> bool {
        tokens.iter().any(|token| self.scraper == Some(Digest::of(token)))
    }

    /// Tokens are looked up by their hash, so timing tells nothing of any stored token.
    async fn identify(&self, roster: &Roster, tokens: &[&str]) -> Result<Principal> {
        let mut caller: Option<Principal> = None;
        let mut refusal = unauthenticated("the token is not valid");
        for token in tokens {
            let found = match (roster.bearer_of(&Digest::of(token)), &self.issuer) {
                (Some(principal), _) => Ok(principal.clone()),
                (None, Some(issuer)) if token.contains('.') => Box::pin(issuer.verify(token)).await,
                (None, _) => continue,
            };
            match found {
                Ok(found) if caller.as_ref().is_some_and(|first| *first != found) => {
                    return Err(unauthenticated("the two credentials belong to different callers"));
                }
                Ok(found) => caller = Some(found),
                Err(error) => refusal = error,
            }
        }
        caller.ok_or(refusal)
    }
}

impl Service {
    /// Admits one request. One valid token is enough, since some clients always send a stale
    /// second one; two that are valid must name the same caller.
    pub async fn admit(&self, tokens: &[&str]) -> Result<Principal> {
        if tokens.is_empty() {
            return Err(unauthenticated("send a token in Authorization: Bearer or in x-a2a-key"));
        }
        let mut roster = self.gate.roster.current().await?;
        let mut caller = self.gate.identify(&roster, tokens).await;
        if caller.as_ref().is_err_and(is_failed_sign_in) {
            self.gate.throttle.note_failure()?;
            // Another replica may have issued it a moment ago.
            if tokens.iter().any(|token| token.starts_with(Secret::TOKEN_PREFIX)) {
                roster = Box::pin(self.gate.roster.refresh()).await?;
                caller = self.gate.identify(&roster, tokens).await;
            }
        }
        let caller = caller?;
        ensure_active(&roster, &caller)?;
        self.gate.throttle.admit(&caller).map(|()| caller)
    }

    pub(super) fn token_of(&self, caller: &Principal) -> Option<Digest> {
        self.gate.roster.latest().token_of(caller)
    }

    /// For what outlasts the admission of its request, such as a stream. `token` is the one that
    /// the caller had then.
    pub(super) async fn ensure_still_admitted(
        &self,
        caller: &Principal,
        token: Option<Digest>,
    ) -> Result<()> {
        self.ensure_active(caller).await?;
        if self.token_of(caller) == token {
            return Ok(());
        }
        Err(unauthenticated("the token has been rotated"))
    }

    pub(super) async fn ensure_active(&self, who: &Principal) -> Result<()> {
        ensure_active(&*self.gate.roster.current().await?, who)
    }

    /// Keeps requests from having to wait for the roster. It is also what notices, and logs,
    /// that the database has gone or come back.
    pub(super) async fn keep_gate_current(self: Arc<Self>) {
        let mut was_up = true;
        loop {
            tokio::time::sleep(super::revision::REFRESH_INTERVAL).await;
            let refreshed = self.gate.roster.refresh().await;
            match &refreshed {
                Err(error) if was_up => tracing::error!("the database is unavailable: {error}"),
                Ok(_) if !was_up => tracing::info!("the database is back"),
                _ => {}
            }
            was_up = refreshed.is_ok();
            self.gate.throttle.forget_idle();
        }
    }
}

/// An expired JWT is no guess, and its bearer needs the 401 to know to renew it.
fn is_failed_sign_in(error: &Error) -> bool {
    error.kind == ErrorKind::Unauthenticated && error.message != jwt::EXPIRED
}

pub(super) fn ensure_active(roster: &Roster, who: &Principal) -> Result<()> {
    if roster.is_active(who) {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Forbidden, format!("{} is suspended or revoked", who.name)))
}

fn unauthenticated(message: impl Into<std::borrow::Cow<'static, str>>) -> Error {
    Error::new(ErrorKind::Unauthenticated, message)
}

pub(super) fn as_agent(caller: &Principal) -> Result<&Name> {
    require(caller, caller.role == Role::Agent, "this needs an agent's token")
}

pub(super) fn as_reviewer(caller: &Principal) -> Result<&Name> {
    require(caller, caller.role != Role::Agent, "this needs a reviewer's token")
}

pub(super) fn as_admin(caller: &Principal) -> Result<&Name> {
    require(caller, caller.role == Role::Admin, "this needs an admin's token")
}

fn require<'a>(caller: &'a Principal, allowed: bool, otherwise: &'static str) -> Result<&'a Name> {
    if allowed { Ok(&caller.name) } else { Err(Error::new(ErrorKind::Forbidden, otherwise)) }
}
