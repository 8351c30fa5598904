//! How this replica is doing: whether it is ready, and its metrics.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::Instant;

use super::auth::as_admin;
use super::{Error, ErrorKind, Result, Service};
use crate::load::Resource;
use crate::telemetry::metrics::{METRICS, Reading};

/// `/ready` needs no credential, so the result of a write probe is cached for this long.
const WRITE_PROBE_TTL: Duration = Duration::from_secs(1);

/// When a check ended, and its result.
type LastCheck = Mutex<Option<(Instant, Result<()>)>>;

#[derive(Default)]
pub(super) struct Readiness {
    draining: AtomicBool,
    last: LastCheck,
    last_write_probe: Arc<LastCheck>,
}

impl Service {
    /// Fails `/ready` from now on, and changes nothing else.
    pub fn begin_draining(&self) {
        self.readiness.draining.store(true, Ordering::Relaxed);
    }

    /// Whether this replica can take work now. Anyone may ask, so those who ask while a check
    /// is under way share its answer.
    pub async fn check_ready(&self) -> Result<()> {
        if self.readiness.draining.load(Ordering::Relaxed) {
            return Err(Error::new(ErrorKind::Unavailable, "the gateway is shutting down"));
        }
        let asked = Instant::now();
        let mut last = self.readiness.last.lock().await;
        if let Some((_, found)) = last.as_ref().filter(|(ended, _)| *ended > asked) {
            return found.clone();
        }
        let found = self.check_database().await;
        *last = Some((Instant::now(), found.clone()));
        found
    }

    async fn check_writable(&self) -> Result<()> {
        let mut last = self.readiness.last_write_probe.clone().lock_owned().await;
        if let Some((_, result)) = last.as_ref().filter(|(at, _)| at.elapsed() < WRITE_PROBE_TTL) {
            return result.clone();
        }
        let store = self.store.clone();
        // Spawned so that the result is cached even if the caller disconnects.
        let probe = tokio::spawn(async move {
            let result = store.probe_write().await.map_err(Error::from);
            *last = Some((Instant::now(), result.clone()));
            result
        });
        probe.await.map_err(Error::internal)?
    }

    async fn check_database(&self) -> Result<()> {
        self.check_writable().await?;
        self.store.accounts_revision().await?;
        self.store.schema().await?.ensure_known().map_err(|cause| {
            Error::new(ErrorKind::Unavailable, format!("the database has changed: {cause}"))
        })?;
        if self.store.keyring().await?.as_ref() != Some(&self.keyring.signed) {
            return Err(Error::new(
                ErrorKind::Unavailable,
                "this replica's signing key has been replaced: restart it with the new one",
            ));
        }
        Ok(())
    }

    /// The scraper's token is checked without the database, so it works through an outage.
    pub async fn metrics(&self, tokens: &[&str]) -> Result<String> {
        if !self.gate.is_scraper(tokens) {
            as_admin(&self.admit(tokens).await?)?;
        }
        METRICS.encode(&self.readings().await).map_err(Error::internal)
    }

    #[rustfmt::skip]
    async fn readings(&self) -> Vec<Reading> {
        let backlog = self.store.backlog().await.ok();
        let is_writable = backlog.is_some() && self.check_writable().await.is_ok();
        let held = |resource| self.gate.throttle.held(resource) as f64;
        let rules_stale = self.is_rule_file_stale();
        let mut readings = vec![
            ("database_up", "Whether the database answered this scrape", backlog.is_some().into()),
            ("database_writable", "Whether the database accepts durable writes", is_writable.into()),
            ("open_requests", "Requests, streams and long polls under way", held(Resource::Connections) + held(Resource::Requests)),
            ("buffered_bytes", "Large bodies under way", held(Resource::Bytes)),
            ("rules_stale", "Whether this replica's rules file was refused or differs from the rules in force", rules_stale.into()),
        ];
        if let Some(up) = self.governance.judge_is_up() {
            readings.push(("judge_up", "Whether the last call to the judge got a verdict", up.into()));
        }
        if let Some(backlog) = backlog {
            readings.extend([
                ("open_holds", "Holds that wait for a reviewer", backlog.open_holds as f64),
                ("oldest_hold_seconds", "The age of the oldest", backlog.oldest_hold),
                ("outbox_depth", "Deliveries that are due", backlog.outbox as f64),
                ("oldest_delivery_seconds", "How long the oldest has been due", backlog.oldest_delivery),
                ("log_sealing_lag_seconds", "The age of the first unsealed event", backlog.oldest_unsealed_event),
                ("halted", "Whether automatic approval is halted", backlog.halted.into()),
            ]);
        }
        readings
    }
}
