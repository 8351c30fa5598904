//! The active rule set, which is stored in Postgres so that all replicas enforce the same one.

use std::sync::Arc;

use tokio::task::spawn_blocking;

use super::auth::as_reviewer;
use super::revision::REFRESH_INTERVAL;
use super::{Error, Result, RuleFileReport, Service, now};
use crate::domain::{Event, EventKind, Principal};
use crate::governance::RulesInForce;
use crate::governance::rules::RuleSet;

pub struct RulesOverview {
    pub active: Option<Arc<RulesInForce>>,
    pub own_file: Option<RuleFileReport>,
    /// Of the other running replicas.
    pub peer_files: Vec<RuleFileReport>,
}

impl RulesOverview {
    pub fn files(&self) -> impl Iterator<Item = &RuleFileReport> {
        self.own_file.iter().chain(&self.peer_files)
    }

    /// One line for each replica whose file is not the active rule set.
    pub fn describe_differences(&self) -> Vec<String> {
        let active_digest = self.active.as_ref().map(|rules| rules.set.digest());
        self.files().filter_map(|file| file.describe_difference(active_digest)).collect()
    }
}

impl Service {
    pub async fn rules(&self, caller: &Principal) -> Result<RulesOverview> {
        as_reviewer(caller)?;
        self.refresh_rules().await?;
        Ok(RulesOverview {
            active: self.governance.rules(),
            own_file: self.get_rule_file_report(),
            peer_files: self.store.list_peer_rule_files().await?,
        })
    }

    pub fn has_rules(&self) -> bool {
        self.governance.rules().is_some()
    }

    /// Must precede each use of the rules for a decision.
    pub(super) async fn ensure_rules_current(&self) -> Result<()> {
        if self.rules_revision.is_fresh() { Ok(()) } else { Box::pin(self.refresh_rules()).await }
    }

    pub(super) async fn refresh_rules(&self) -> Result<()> {
        self.rules_revision.refresh(&self.store, self.reload_active_rules()).await
    }

    /// Keeps requests from having to wait for [`Self::refresh_rules`].
    pub(super) async fn run_rules_refresh_loop(self: Arc<Self>) {
        loop {
            tokio::time::sleep(REFRESH_INTERVAL).await;
            if let Err(error) = self.refresh_rules().await {
                tracing::debug!("cannot refresh the rules: {error}");
            }
        }
    }

    async fn reload_active_rules(&self) -> Result<()> {
        let current = self.governance.rules().map(|rules| rules.set.clone());
        let current_digest = current.as_ref().map(|set| set.digest());
        let Some(stored) = self.store.get_active_rules(current_digest).await? else {
            self.governance.set_rules(None);
            return Ok(());
        };
        let compiled = (current.into_iter().chain(self.get_loaded_rule_file()))
            .find(|set| set.digest() == stored.digest);
        let set = match compiled {
            Some(set) => set,
            None => spawn_blocking(move || RuleSet::parse(&stored.source.unwrap_or_default()))
                .await
                .map_err(Error::internal)?
                .map_err(|error| {
                    Error::internal(format!("the active rules do not compile: {error}"))
                })?
                .into(),
        };
        if current_digest != Some(set.digest()) {
            tracing::info!("{} rules are in force, digest {}", set.len(), set.digest());
        }
        self.governance.set_rules(Some(RulesInForce { set, since: stored.activated_at }));
        Ok(())
    }

    /// Binds this replica on return, and the others within 1.5 s.
    pub(super) async fn activate_rules(&self, set: Option<&RuleSet>) -> Result<()> {
        let rules_digest = set.map(RuleSet::digest);
        let event = Event { rules_digest, ..Event::new(EventKind::RulesLoaded, None, now()) };
        self.store.activate_rules(set.map(|set| (set.digest(), set.source())), &event).await?;
        self.refresh_rules().await
    }
}
