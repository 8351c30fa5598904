//! The use cases. Every wire format calls these, and each takes its caller explicitly.

mod accounts;
mod auth;
pub mod console;
mod directory;
mod error;
mod follow;
mod halt;
mod health;
mod hiring;
mod inbox;
mod indexer;
mod join;
mod log;
mod messages;
mod pairing;
mod petition;
mod probe;
mod push;
mod receipts;
mod refusals;
mod rejudge;
mod restore;
mod retention;
mod retry;
mod review;
mod revision;
mod rule_file;
mod rules;
mod ruling;
mod sealer;
mod send;
mod standing;
mod sweep;
mod tasks;
mod waiting;
mod wakes;

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::hmac;
use jiff::{SignedDuration, Timestamp};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use url::Url;

pub use accounts::{AccountAction, IssuedToken};
pub use auth::{Credentials, JwtSettings};
pub use directory::DirectoryEntry;
pub use error::{Error, ErrorKind, Result};
pub use log::CheckProgress;
pub use probe::Probe;
pub use push::NewPushTarget;
pub use send::{Submission, Wait};
pub use standing::{Grant, GrantScope};
pub use wakes::Owed;

pub use crate::store::{
    Cursor, InboxQuery, Mail, Page, Pair, RuleFileReport, TaskFilter, TurnLimits,
};

use crate::audit::{Keyring, SigningKey};
use crate::domain::Channel;
use crate::governance::GovernanceAdapter;
use crate::load::Capacity;
use crate::outbound::AddressGuard;
use crate::store::Store;

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// Requests a second for each caller.
    pub rate: Option<NonZeroU32>,
    /// What agents may hold at once, and reviewers likewise.
    pub capacity: Capacity,
    pub client_timeout: Duration,
    /// Tasks that one agent may have waiting for the judge or a reviewer.
    pub open_tasks: NonZeroU32,
    pub hold_expiry: SignedDuration,
    pub judge_deadline: Duration,
    pub receipt_expiry: SignedDuration,
    /// How long an ended task keeps its content. None is for ever.
    pub retention: Option<SignedDuration>,
    /// How long a sealed message waits for its answer.
    pub message_expiry: SignedDuration,
    /// How long a blocking send waits for it.
    pub reply_wait: Duration,
    pub turns: TurnLimits,
}

/// All that the settings decide of the service.
pub struct Configuration {
    pub public_url: Url,
    pub credentials: Credentials,
    pub address_guard: AddressGuard,
    pub limits: Limits,
    /// Where reviewers are told of holds.
    pub channels: Vec<Channel>,
    /// How often, at most, the operator's webhook is given a checkpoint.
    pub checkpoint_interval: Option<Duration>,
}

pub struct Service {
    store: Arc<Store>,
    governance: GovernanceAdapter,
    rules_revision: revision::RevisionTracker,
    rule_file: parking_lot::Mutex<Option<rule_file::RuleFile>>,
    judge_calls: refusals::JudgeCalls,
    gate: auth::Gate,
    address_guard: AddressGuard,
    limits: Limits,
    keyring: Keyring,
    public_url: Url,
    channels: Vec<Channel>,
    checkpoint_interval: Option<Duration>,
    task_id_key: hmac::Key,
    /// Work that must finish even if the caller who started it hangs up.
    unfinished: TaskTracker,
    closing: CancellationToken,
    readiness: health::Readiness,
}

impl Service {
    pub async fn new(
        store: Arc<Store>,
        governance: GovernanceAdapter,
        keyring: Keyring,
        configuration: Configuration,
    ) -> anyhow::Result<Arc<Self>> {
        let Configuration {
            public_url,
            credentials,
            address_guard,
            limits,
            channels,
            checkpoint_interval,
        } = configuration;
        Ok(Arc::new(Self {
            gate: auth::Gate::open(store.clone(), credentials, &limits).await?,
            task_id_key: hmac::Key::new(hmac::HMAC_SHA256, store.task_id_key()),
            store,
            governance,
            rules_revision: Default::default(),
            rule_file: Default::default(),
            judge_calls: Default::default(),
            address_guard,
            limits,
            keyring,
            public_url,
            channels,
            checkpoint_interval,
            unfinished: TaskTracker::new(),
            closing: CancellationToken::new(),
            readiness: health::Readiness::default(),
        }))
    }

    /// Begins the periodic work, which goes on until the service closes.
    pub fn start(self: &Arc<Self>) {
        self.until_closing(self.clone().keep_sweeping());
        self.until_closing(self.clone().keep_gate_current());
        self.until_closing(self.clone().run_rules_refresh_loop());
        self.until_closing(self.clone().run_rule_file_report_loop());
        self.until_closing(self.clone().run_refusal_expiry_loop());
        self.until_closing(self.clone().keep_sealing());
        self.until_closing(self.clone().keep_releasing());
        self.until_closing(self.clone().keep_indexing());
        if let Some(retention) = self.limits.retention {
            self.until_closing(self.clone().keep_erasing(retention));
        }
    }

    pub fn limits(&self) -> Limits {
        self.limits
    }

    pub fn public_url(&self) -> &Url {
        &self.public_url
    }

    pub fn signing_key(&self) -> &SigningKey {
        &self.keyring.key
    }

    /// Ends streams and periodic work. Requests in flight go on.
    pub fn begin_closing(&self) {
        self.closing.cancel();
    }

    /// Waits for the verdicts that are still with the judge, and seals the log behind them.
    pub async fn finish(&self) {
        self.unfinished.close();
        self.unfinished.wait().await;
        // If either fails, the report expires and another replica seals the log.
        let _ = tokio::join!(self.store.report_replica_stopped(), async {
            self.seal_log(&mut Vec::new()).await
        });
    }

    fn until_closing(&self, work: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(self.closing.clone().run_until_cancelled_owned(work));
    }
}

/// The time, no finer than Postgres keeps it.
fn now() -> Timestamp {
    let now = Timestamp::now();
    Timestamp::from_microsecond(now.as_microsecond()).unwrap_or(now)
}
