//! What the gateway needs of each database session, whatever the server's defaults are.

mod write_probe;

use std::io::ErrorKind;
use std::time::Duration;

use anyhow::{anyhow, ensure};
use sqlx::postgres::PgConnectOptions;
use sqlx::{Connection, Executor, PgConnection, Row};

use super::error::{StoreError, in_time};

pub const FSYNC_OFF: &str = "fsync is off, so a power failure can lose answered tasks: set \
    fsync = on in the server's configuration, and reload it";

/// A session outside the pool, for the start or for a command.
pub(super) async fn connect(options: &PgConnectOptions) -> anyhow::Result<PgConnection> {
    let open = || {
        in_time(async {
            let mut connection = PgConnection::connect_with(options).await?;
            let backend: i32 = connection.fetch_one("SELECT pg_backend_pid()").await?.try_get(0)?;
            Ok((connection, backend))
        })
    };
    let (connection, backend) = open().await.map_err(cannot_connect)?;
    // Such a pooler gives both its one idle session. It would lose settings, locks and notices.
    let (second, other_backend) = open().await.map_err(cannot_connect)?;
    second.close().await.ok();
    ensure!(backend != other_backend, "it is a pooler in transaction mode: use session mode");
    Ok(connection)
}

fn cannot_connect(error: StoreError) -> anyhow::Error {
    let advice = match &error {
        StoreError::Unavailable(cause) => get_tls_advice(cause),
        StoreError::Timeout | StoreError::Failed(_) => "",
    };
    anyhow!("cannot connect: {error}{advice}")
}

fn get_tls_advice(error: &sqlx::Error) -> &'static str {
    // rustls reports a rejected certificate as `InvalidData`.
    let is_certificate_error =
        matches!(error, sqlx::Error::Io(cause) if cause.kind() == ErrorKind::InvalidData);
    if is_certificate_error && error.to_string().contains("not valid for name") {
        "\nThe host name is verified whenever the certificate is. Use a name in the certificate as \
        the URL's host and, if that name does not resolve, add the parameter hostaddr=IP_ADDRESS"
    } else if is_certificate_error || matches!(error, sqlx::Error::Tls(_)) {
        "\nOff loopback the default is sslmode=verify-full. For a private CA, add the parameter \
        sslrootcert=FILE to the URL. On a network that you trust, set sslmode=require or \
        sslmode=disable, without sslrootcert"
    } else {
        ""
    }
}

pub(super) async fn prepare(connection: &mut PgConnection) -> sqlx::Result<()> {
    // Every other value of synchronous_commit already waits for the local disk. It is set in any
    // case, so that a reload of the server's configuration cannot turn it off for this session.
    // The idle limit frees the locks of a replica that vanished in mid-transaction.
    let settings = "
        SELECT set_config('synchronous_commit',
            coalesce(nullif(current_setting('synchronous_commit'), 'off'), 'on'), false);
        SET default_transaction_isolation = 'read committed';
        SET idle_in_transaction_session_timeout = '10s';
        SET statement_timeout = '10s';
        SET jit = off";
    connection.execute(settings).await.map(drop)
}

/// For a session that repeats a few indexed statements: plan each once, and not for the
/// size that the tables have today.
pub(super) async fn prepare_for_batches(connection: &mut PgConnection) -> sqlx::Result<()> {
    prepare(connection).await?;
    let settings = "SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off";
    connection.execute(settings).await.map(drop)
}

/// For a migration, a backup or a restore, which take as long as they take.
pub(super) async fn prepare_for_long_work(connection: &mut PgConnection) -> sqlx::Result<()> {
    prepare(connection).await?;
    let settings = "
        SET statement_timeout = 0;
        SET lock_timeout = 0;
        SET idle_in_transaction_session_timeout = 0";
    connection.execute(settings).await.map(drop)
}

/// Whether a released connection can return to the pool. A session that started while the database
/// or role was read-only stays read-only. The pool's own check has no timeout.
pub(super) async fn is_reusable(connection: &mut PgConnection) -> sqlx::Result<bool> {
    let query = connection.fetch_one("SHOW transaction_read_only");
    let result = tokio::time::timeout(Duration::from_secs(1), query).await;
    let row = result.map_err(|elapsed| sqlx::Error::Io(elapsed.into()))??;
    Ok(row.try_get::<&str, _>(0)? == "off")
}

pub(super) async fn ensure_fsync(connection: &mut PgConnection) -> anyhow::Result<()> {
    let fsync: String = in_time(sqlx::query_scalar("SHOW fsync").fetch_one(connection)).await?;
    ensure!(fsync == "on", FSYNC_OFF);
    Ok(())
}
