//! Every account, in memory, so that checking a token costs no round trip.

use std::collections::HashMap;
use std::sync::Arc;

use arc_swap::ArcSwap;
use jiff::Timestamp;

use crate::domain::wake::Wake;
use crate::domain::{Account, AccountKind, Digest, Name, Principal, Role};
use crate::service::revision::RevisionTracker;
use crate::store::{RestoreStatus, Result, Store};

#[derive(Default)]
pub struct Roster {
    accounts: HashMap<(AccountKind, Name), Account>,
    bearers: HashMap<Digest, Principal>,
    jwt_roles_revoked_at: Option<Timestamp>,
    restore: RestoreStatus,
}

impl Roster {
    async fn read(store: &Store, built_in: &HashMap<Digest, Principal>) -> Result<Self> {
        let accounts = store.accounts().await?;
        let mut bearers = built_in.clone();
        bearers
            .extend(accounts.iter().filter_map(|a| Some((a.token_digest?, a.principal.clone()))));
        let key =
            |account: &Account| (account.principal.role.kind(), account.principal.name.clone());
        let accounts = accounts.into_iter().map(|account| (key(&account), account)).collect();
        let jwt_roles_revoked_at = store.get_jwt_roles_revoked_at().await?;
        Ok(Self {
            accounts,
            bearers,
            jwt_roles_revoked_at,
            restore: store.get_restore_status().await?,
        })
    }

    pub fn bearer_of(&self, token: &Digest) -> Option<&Principal> {
        self.bearers.get(token)
    }

    pub fn account(&self, kind: AccountKind, name: &Name) -> Option<&Account> {
        self.accounts.get(&(kind, name.clone()))
    }

    pub fn wake_of(&self, agent: &Name) -> Option<&Wake> {
        self.account(AccountKind::Agent, agent)?.wake.as_ref()
    }

    pub fn accounts(&self) -> impl Iterator<Item = &Account> {
        self.accounts.values()
    }

    /// The hash of the token that `who` has now; of the default agent's two, always the same one.
    pub fn token_of(&self, who: &Principal) -> Option<Digest> {
        let account = self.account(who.role.kind(), &who.name)?;
        if !account.is_built_in() {
            return account.token_digest;
        }
        let tokens = self.bearers.iter().filter(|(_, bearer)| *bearer == who);
        tokens.map(|(token, _)| *token).min_by_key(|token| token.0)
    }

    /// Whether an approval that `reviewer` gave at `given_at` still counts.
    pub fn counts_approval(&self, reviewer: &Name, given_at: Timestamp) -> bool {
        self.is_active(&Principal { name: reviewer.clone(), role: Role::Reviewer })
            && !self.was_reissued_since(AccountKind::Reviewer, reviewer, given_at)
            && !(reviewer.is_issued() && self.jwt_roles_revoked_at >= Some(given_at))
            && !self.was_restored_since(given_at)
    }

    pub fn was_restored_since(&self, time: Timestamp) -> bool {
        self.restore.restored_at >= Some(time)
    }

    /// Whether the account was revoked and then given a new token, at or after `time`.
    pub fn was_reissued_since(&self, kind: AccountKind, name: &Name, time: Timestamp) -> bool {
        self.account(kind, name).is_some_and(|account| account.reissued_at >= Some(time))
    }

    /// Neither suspended nor revoked. A JWT's subject with no account is, except while a restore
    /// is unconfirmed: the backup may predate its suspension.
    pub fn is_active(&self, who: &Principal) -> bool {
        self.account(who.role.kind(), &who.name)
            .map_or(!self.restore.is_unconfirmed, Account::is_active)
    }
}

pub struct LiveRoster {
    store: Arc<Store>,
    built_in: HashMap<Digest, Principal>,
    latest: ArcSwap<Roster>,
    revision: RevisionTracker,
}

impl LiveRoster {
    pub async fn load(store: Arc<Store>, built_in: HashMap<Digest, Principal>) -> Result<Self> {
        let roster =
            Self { store, built_in, latest: Default::default(), revision: Default::default() };
        roster.refresh().await?;
        Ok(roster)
    }

    /// The roster as it was last read, however long ago.
    pub fn latest(&self) -> Arc<Roster> {
        self.latest.load_full()
    }

    /// A roster that is at most 1.5 s old, which bounds how long a revoked token can work.
    pub async fn current(&self) -> Result<Arc<Roster>> {
        if self.revision.is_fresh() { Ok(self.latest()) } else { Box::pin(self.refresh()).await }
    }

    /// The roster with every change that was committed before this call.
    pub async fn refresh(&self) -> Result<Arc<Roster>> {
        self.revision.refresh(&self.store, self.reload()).await?;
        Ok(self.latest())
    }

    async fn reload(&self) -> Result<()> {
        self.latest.store(Roster::read(&self.store, &self.built_in).await?.into());
        Ok(())
    }
}
