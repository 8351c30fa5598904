use std::sync::Arc;
use std::time::Duration;

use sqlx::migrate::MigrateError;

/// How long the database may take over one operation before it counts as down.
pub(super) const DEADLINE: Duration = Duration::from_secs(5);

pub type Result<T> = std::result::Result<T, StoreError>;

#[derive(Debug, Clone, thiserror::Error)]
pub enum StoreError {
    #[error("the database did not answer within {} s", DEADLINE.as_secs())]
    Timeout,
    /// The same operation may work later. A write may or may not have been committed.
    #[error("{}", message_of(.0))]
    Unavailable(Arc<sqlx::Error>),
    /// The database is up, and this operation is at fault.
    #[error("{}", message_of(.0))]
    Failed(Arc<sqlx::Error>),
}

impl StoreError {
    /// Why a reachable database rejects writes, in fixed text that any caller may see.
    pub fn write_rejection(&self) -> Option<&'static str> {
        let Self::Unavailable(error) = self else { return None };
        match &*error.as_database_error()?.code()? {
            "25006" => Some("it is read-only"),
            "53100" => Some("its disk is full"),
            "55F00" => Some("fsync is off"),
            _ => None,
        }
    }
}

impl From<sqlx::Error> for StoreError {
    fn from(error: sqlx::Error) -> Self {
        use sqlx::Error::{ColumnDecode, Database, Decode, Encode, RowNotFound};
        // SQLSTATE classes: bad data, constraint, bad statement, program limit, raised by a trigger.
        const OUR_FAULT: [&str; 5] = ["22", "23", "42", "54", "P0"];
        let our_fault = match &error {
            Database(error) => error
                .code()
                .is_some_and(|code| OUR_FAULT.iter().any(|class| code.starts_with(class))),
            ColumnDecode { .. } | Decode(_) | Encode(_) | RowNotFound => true,
            _ => false,
        };
        if our_fault { Self::Failed(error.into()) } else { Self::Unavailable(error.into()) }
    }
}

/// The driver would add the line of Postgres's own source that raised it.
fn message_of(error: &sqlx::Error) -> String {
    error.as_database_error().map_or_else(|| error.to_string(), |error| error.message().to_owned())
}

/// An error with its causes, as `{:#}` gives them, but with a database's message said only once.
pub fn describe(error: &anyhow::Error) -> String {
    let mut causes = Vec::new();
    for cause in error.chain() {
        if let Some(error) = cause.downcast_ref() {
            causes.push(message_of(error));
            break;
        }
        // One that has a source only repeats it.
        if !cause.is::<MigrateError>() || cause.source().is_none() {
            causes.push(cause.to_string());
        }
    }
    causes.join(": ")
}

/// Runs one operation under the [`DEADLINE`]. A stalled link reports nothing by itself.
pub(super) async fn in_time<T>(operation: impl Future<Output = sqlx::Result<T>>) -> Result<T> {
    Ok(tokio::time::timeout(DEADLINE, operation).await.map_err(|_| StoreError::Timeout)??)
}
