//! The data directory's record of its database. Starting on an empty, different or older database
//! would silently undo halts, revocations and redemptions.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use serde::{Deserialize, Serialize};
use sqlx::postgres::PgConnectOptions;
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::DataDir;
use crate::store::private::PrivatePostgres;
use crate::store::{DatabaseIdentity, Store};

pub(super) const RECORD_FILE: &str = "database.json";
const UPDATE_INTERVAL: Duration = Duration::from_secs(1);
const ROLLBACK_CAUSE: &str = "The database was rolled back to an earlier state.";
const NEW_GATEWAY_ADVICE: &str = "To start a new gateway instead, set a new AAA_DATA_DIR";

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Location {
    Embedded,
    External,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "lowercase")]
enum Record {
    /// No start has reached a database yet.
    Unused,
    Used {
        location: Location,
        database: DatabaseIdentity,
    },
    /// Secrets but no record file: version 0.1.0 used the directory.
    #[serde(skip)]
    Unrecorded,
}

impl Record {
    fn load(data_dir: &DataDir) -> anyhow::Result<Self> {
        // Secrets are checked first, because a concurrent first start writes them last.
        let has_secrets = data_dir.has_secrets();
        let path = data_dir.path().join(RECORD_FILE);
        if !path.exists() {
            return Ok(if has_secrets { Self::Unrecorded } else { Self::Unused });
        }
        let parse = || anyhow::Ok(serde_json::from_slice(&std::fs::read(&path)?)?);
        parse().with_context(|| format!("cannot read {}", path.display()))
    }

    fn save(&self, data_dir: &DataDir) -> anyhow::Result<()> {
        data_dir.replace_file(RECORD_FILE, &serde_json::to_string(self)?)
    }
}

/// Call it before any secret is generated, so that a failed first start is not mistaken for use.
pub(super) fn initialize_record(data_dir: &DataDir) -> anyhow::Result<()> {
    if Record::load(data_dir)? == Record::Unused {
        // With DATABASE_URL and all secrets in settings, the directory may be read-only.
        data_dir.create_file(RECORD_FILE, &serde_json::to_string(&Record::Unused)?).ok();
    }
    Ok(())
}

/// Call it before the embedded Postgres is created or started.
pub(super) fn validate_embedded_location(data_dir: &DataDir) -> anyhow::Result<()> {
    let (path, has_cluster) =
        (data_dir.path().display(), PrivatePostgres::exists(data_dir.path())?);
    match Record::load(data_dir)? {
        Record::Used { location: Location::External, .. } => bail!(
            "the data directory {path} was last used with DATABASE_URL, which is not set. The \
             embedded database lacks that database's halts and revocations: set DATABASE_URL. \
             {NEW_GATEWAY_ADVICE}"
        ),
        Record::Used { .. } if !has_cluster => bail!(
            "the embedded database in {path} is missing, and a new one would lack its halts and \
             revocations: use `aaa restore`. {NEW_GATEWAY_ADVICE}"
        ),
        Record::Unrecorded if !has_cluster => bail!(describe_unrecorded_external(data_dir)),
        _ => Ok(()),
    }
}

fn describe_unrecorded_external(data_dir: &DataDir) -> String {
    format!(
        "the data directory {} has a gateway's secrets but not its database, so it was used with \
         DATABASE_URL, which is not set. A new database would lack that database's halts and \
         revocations: set DATABASE_URL. {NEW_GATEWAY_ADVICE}",
        data_dir.path().display()
    )
}

/// Call it before the schema is migrated, so that a rejected database stays unchanged.
pub(super) async fn validate_database(
    data_dir: &DataDir,
    location: Location,
    options: &PgConnectOptions,
) -> anyhow::Result<()> {
    let record = Record::load(data_dir)?;
    if record == Record::Unused {
        return Ok(());
    }
    let actual = DatabaseIdentity::fetch(options).await?;
    let problem = match (record, actual, location) {
        (Record::Used { database, .. }, Some(actual), _) if actual.id != database.id => {
            "it is another gateway's database"
        }
        (Record::Used { .. }, None, _) => "it is empty",
        (Record::Unrecorded, None, Location::Embedded) => {
            bail!(describe_unrecorded_external(data_dir))
        }
        (Record::Unrecorded, None, _) if PrivatePostgres::exists(data_dir.path())? => "it is empty",
        _ => return Ok(()),
    };
    bail!(
        "{problem}, and lacks the halts and revocations of the database that the data directory {} \
         was last used with. Set or unset DATABASE_URL as before, or copy the data with \
         `aaa backup` and `aaa restore`. {NEW_GATEWAY_ADVICE}",
        data_dir.path().display()
    )
}

/// Fails if the data directory is another gateway's than `restored`'s.
pub(super) fn validate_restore(
    data_dir: &DataDir,
    restored: &DatabaseIdentity,
) -> anyhow::Result<()> {
    ensure!(
        !matches!(Record::load(data_dir)?, Record::Used { database, .. } if database.id != restored.id),
        "the data directory {} is another gateway's, and a restore overwrites nothing: give it a \
         new AAA_DATA_DIR",
        data_dir.path().display()
    );
    Ok(())
}

/// With DATABASE_URL and all secrets in settings, the directory may be read-only. No embedded
/// database can start there either.
pub(super) fn save_record(
    data_dir: &DataDir,
    location: Location,
    database: DatabaseIdentity,
) -> anyhow::Result<()> {
    match (Record::Used { location, database }).save(data_dir) {
        Err(_) if !data_dir.is_writable() => Ok(()),
        result => result,
    }
}

/// Keeps the record at the audit log's last block while the gateway runs.
pub(super) struct RecordUpdater {
    shutdown_token: CancellationToken,
    task: JoinHandle<()>,
}

impl RecordUpdater {
    /// First quarantines a database that is older than the record. Call it once the signing key
    /// is accepted, because it writes an audit event.
    pub(super) async fn start(
        store: Arc<Store>,
        data_dir: DataDir,
        location: Location,
    ) -> anyhow::Result<Self> {
        if let Record::Used { database, .. } = Record::load(&data_dir)?
            && store.is_rolled_back_from(&database).await?
        {
            tracing::error!("{ROLLBACK_CAUSE} The gateway starts halted, as after `aaa restore`");
            store.quarantine(ROLLBACK_CAUSE).await?;
        }
        store.log_restore().await?;
        let mut recorded = store.get_identity().await?;
        save_record(&data_dir, location, recorded.clone())?;

        let shutdown_token = CancellationToken::new();
        let shutdown = shutdown_token.clone();
        let task = tokio::spawn(async move {
            let mut last_error = None;
            while !shutdown.is_cancelled() {
                shutdown.run_until_cancelled(sleep(UPDATE_INTERVAL)).await;
                let result = update_record(&store, &data_dir, location, &mut recorded).await;
                let error = result.err().map(|error| format!("{error:#}"));
                if let Some(error) = error.as_ref().filter(|_| error != last_error) {
                    tracing::error!("cannot update {RECORD_FILE}: {error}");
                }
                last_error = error;
            }
        });
        Ok(Self { shutdown_token, task })
    }

    /// Updates the record a last time.
    pub(super) async fn stop(self) {
        self.shutdown_token.cancel();
        timeout(2 * UPDATE_INTERVAL, self.task).await.ok();
    }
}

async fn update_record(
    store: &Store,
    data_dir: &DataDir,
    location: Location,
    recorded: &mut DatabaseIdentity,
) -> anyhow::Result<()> {
    // A database outage is logged by the account cache.
    let Ok(current) = store.get_identity().await else { return Ok(()) };
    if current == *recorded {
        return Ok(());
    }
    let Ok(is_rolled_back) = store.is_rolled_back_from(recorded).await else { return Ok(()) };
    ensure!(
        current.id == recorded.id && !is_rolled_back,
        "the database was replaced or rolled back while the gateway ran: restart the gateway"
    );
    let (data_dir, saved) = (data_dir.clone(), current.clone());
    spawn_blocking(move || save_record(&data_dir, location, saved)).await??;
    *recorded = current;
    Ok(())
}
