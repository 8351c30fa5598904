//! All SQL. Callers get domain values in and out, and one kind of error.

mod accounts;
mod audit;
mod batch;
pub mod console;
mod doorbell;
mod error;
mod gateway;
mod health;
mod hires;
mod identity;
mod inbox;
mod join_key;
mod jwt_roles;
mod outbox;
mod page;
mod pairs;
pub mod private;
mod quota;
mod reconcile;
mod refusals;
mod relays;
mod restore;
mod rules;
mod schema;
mod search;
mod session;
mod snapshot;
mod standing;
mod tasks;
mod telegram;
mod timestamp;
mod turns;
mod watch;
mod write;
mod writer;

use std::sync::Arc;

use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{Connection, PgPool};
use tokio::sync::Notify;
use tokio::task::JoinSet;

pub use accounts::AccountChange;
pub use audit::{Block, Commit, Sealing};
pub use error::{Result, StoreError, describe};
pub use health::{Backlog, Checkup};
pub use hires::HireAccount;
pub use identity::DatabaseIdentity;
pub use inbox::{InboxQuery, Mail, TurnLimits};
pub use outbox::{Claimed, Receiver};
pub use page::{Cursor, Order, Page, TaskFilter};
pub use pairs::{Pair, Relation};
pub use quota::MAX_UNPAIRED;
pub use reconcile::{Pairing, StoredRow};
pub use relays::Thread;
pub use restore::RestoreStatus;
pub use rules::RuleFileReport;
pub use schema::Schema;
pub use session::FSYNC_OFF;
pub use snapshot::{Layout, Loader, Snapshot};
pub use telegram::TelegramMessage;
pub use watch::Watch;
pub use write::{Outcome, ReviewSideEffects, Write};

use crate::domain::{EventKey, Name, json};
use batch::Batcher;

/// What a gateway's sessions are called, by which a backup knows that one is running.
const APPLICATION: &str = "aaa-gateway";
/// Connections for everything that is neither batched nor listening.
const POOL_SIZE: u32 = 7;
/// The most that a replica opens: the pool's, and one for each batcher.
pub const CONNECTIONS: u32 = POOL_SIZE + 4;
pub const OLDEST_POSTGRES: u32 = 14;

pub struct Store {
    pool: PgPool,
    writer: Batcher<writer::Tagged>,
    reader: Batcher<tasks::Read>,
    revision: Batcher<accounts::ReadRevision>,
    admissions: Batcher<refusals::ReadAdmission>,
    watchers: Arc<watch::Watchers>,
    deliveries_queued: Notify,
    task_id_key: Vec<u8>,
    event_key: EventKey,
    /// Tells this replica's turns from another's.
    replica: i64,
    /// Dropping the store ends these.
    _workers: JoinSet<()>,
}

impl Store {
    /// Connects, and brings the schema up to date.
    pub async fn open(options: PgConnectOptions, event_key: EventKey) -> anyhow::Result<Self> {
        let options = options.application_name(APPLICATION);
        let mut connection = session::connect(&options).await?;
        schema::bring_up_to_date(&mut connection).await?;
        let task_id_key = gateway::task_id_key(&mut connection).await?;
        connection.close().await?;

        let pool = PgPoolOptions::new()
            .max_connections(POOL_SIZE)
            .acquire_timeout(error::DEADLINE / 2)
            .after_connect(|connection, _| Box::pin(session::prepare(connection)))
            .after_release(|connection, _| Box::pin(session::is_reusable(connection)))
            .connect_lazy_with(options.clone());
        let mut workers = JoinSet::new();
        Ok(Self {
            writer: Batcher::start(&options, &mut workers),
            reader: Batcher::start(&options, &mut workers),
            revision: Batcher::start(&options, &mut workers),
            admissions: Batcher::start(&options, &mut workers),
            watchers: watch::Watchers::start(&pool, &mut workers),
            deliveries_queued: Notify::new(),
            pool,
            task_id_key,
            event_key,
            replica: rand::random(),
            _workers: workers,
        })
    }

    pub fn task_id_key(&self) -> &[u8] {
        &self.task_id_key
    }
}

/// The text that a value is stored as.
fn encode(value: &impl serde::Serialize) -> sqlx::Result<String> {
    json::text_of(value).map_err(|error| sqlx::Error::Encode(error.into()))
}

fn decode<T: serde::de::DeserializeOwned>(text: &str) -> sqlx::Result<T> {
    serde_json::from_str(text).map_err(sqlx::Error::decode)
}

fn decode_name(text: &str) -> sqlx::Result<Name> {
    text.parse().map_err(sqlx::Error::decode)
}
