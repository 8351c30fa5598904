//! This replica's rules file: when it becomes the active rule set, and reporting it to the others.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use super::{ErrorKind, Result, RuleFileReport, Service, now};
use crate::governance::rules::{FileError, RuleSet};
use crate::telemetry::metrics::METRICS;

const REPORT_INTERVAL: Duration = Duration::from_secs(1);
const PEER_POLL_INTERVAL: Duration = Duration::from_millis(100);

pub(super) struct RuleFile {
    report: RuleFileReport,
    /// The last version that passed every check.
    loaded: Option<Arc<RuleSet>>,
}

impl Service {
    /// Activates `set`, unless it is truncated or is a stale copy: a file that has not changed
    /// since its last report, while a running replica has the active one.
    pub async fn start_with_rule_file(&self, set: RuleSet, host: String, port: u16) -> Result<()> {
        let set = Arc::new(set);
        let path = set.path().map(|path| path.display().to_string()).unwrap_or_default();
        let is_unchanged =
            self.store.get_reported_digest(&host, &path).await? == Some(set.digest());
        let report = RuleFileReport {
            host,
            port,
            path,
            digest: set.digest(),
            error: None,
            reported_at: now(),
        };
        *self.rule_file.lock() = Some(RuleFile { report, loaded: Some(set.clone()) });
        // An active set that this version cannot compile is logged, and replaced below.
        if let Err(error) = self.refresh_rules().await
            && error.kind != ErrorKind::Internal
        {
            return Err(error);
        }
        let active = self.governance.rules().map(|rules| rules.set.clone());
        if let Some(Err(error)) = active.as_ref().map(|active| set.ensure_not_truncated(active)) {
            self.update_rule_file(|file| file.loaded = None);
            self.reject_rule_file(&error);
        } else if let Some(active) = active.filter(|it| is_unchanged && it.digest() != set.digest())
            && self.has_running_peer(|file| file.digest == active.digest()).await?
        {
            tracing::warn!(
                "AAA_RULES is older than the active rules; save it again to activate it"
            );
        } else {
            self.activate_rules(Some(&set)).await?;
        }
        self.report_rule_file().await
    }

    /// Follows the active rules if a running replica has a rules file, and otherwise removes them.
    pub async fn start_without_rule_file(&self) -> Result<()> {
        if self.has_running_peer(|_| true).await? {
            self.refresh_rules().await
        } else {
            self.activate_rules(None).await
        }
    }

    /// Waits until a matching replica reports again, or all their reports expire. A fresh report
    /// alone may be that of this replica's killed predecessor.
    async fn has_running_peer(&self, matches: impl Fn(&RuleFileReport) -> bool) -> Result<bool> {
        let mut first_reports = None;
        loop {
            let mut reports = self.store.list_peer_rule_files().await?;
            reports.retain(&matches);
            let first_reports = first_reports.get_or_insert_with(|| reports.clone());
            if reports.is_empty() || reports.iter().any(|report| !first_reports.contains(report)) {
                return Ok(!reports.is_empty());
            }
            sleep(PEER_POLL_INTERVAL).await;
        }
    }

    /// Activates a changed file, as soon as the database takes it.
    pub async fn reload_rule_file(&self, loaded: std::result::Result<RuleSet, FileError>) {
        let active = self.governance.rules().map(|rules| rules.set.clone());
        let validated = loaded.and_then(|set| {
            let mut previous = active.into_iter().chain(self.get_loaded_rule_file());
            previous.try_for_each(|previous| set.ensure_not_truncated(&previous))?;
            Ok(Arc::new(set))
        });
        let set = match validated {
            Ok(set) => set,
            Err(error) => return self.reject_rule_file(&error),
        };
        self.update_rule_file(|file| {
            (file.report.digest, file.report.error) = (set.digest(), None);
            file.loaded = Some(set.clone());
        });
        while let Err(error) = self.activate_rules(Some(&set)).await {
            tracing::warn!("cannot activate the changed rules file yet: {error}");
            sleep(REPORT_INTERVAL).await;
        }
    }

    fn reject_rule_file(&self, error: &FileError) {
        METRICS.failed_rule_reloads.inc();
        tracing::error!("the rules file was not loaded, so the old rules stay in force: {error}");
        self.update_rule_file(|file| file.report.error = Some(error.to_string()));
    }

    pub(super) async fn run_rule_file_report_loop(self: Arc<Self>) {
        loop {
            sleep(REPORT_INTERVAL).await;
            if let Err(error) = self.report_rule_file().await {
                tracing::debug!("cannot report the rules file: {error}");
            }
        }
    }

    async fn report_rule_file(&self) -> Result<()> {
        let Some(report) = self.get_rule_file_report() else { return Ok(()) };
        self.store.report_rule_file(&report).await?;
        match self.get_loaded_rule_file() {
            // A replica with no file removed the rules while this one could not report.
            Some(set) if !self.has_rules() => self.activate_rules(Some(&set)).await,
            _ => Ok(()),
        }
    }

    /// Whether this replica's file is not the active rule set.
    pub(super) fn is_rule_file_stale(&self) -> bool {
        let active_digest = self.governance.rules().map(|rules| rules.set.digest());
        self.get_rule_file_report()
            .is_some_and(|it| it.describe_difference(active_digest).is_some())
    }

    pub(super) fn get_rule_file_report(&self) -> Option<RuleFileReport> {
        let report = self.rule_file.lock().as_ref()?.report.clone();
        Some(RuleFileReport { reported_at: now(), ..report })
    }

    pub(super) fn get_loaded_rule_file(&self) -> Option<Arc<RuleSet>> {
        self.rule_file.lock().as_ref()?.loaded.clone()
    }

    fn update_rule_file(&self, update: impl FnOnce(&mut RuleFile)) {
        if let Some(file) = self.rule_file.lock().as_mut() {
            update(file);
        }
    }
}
