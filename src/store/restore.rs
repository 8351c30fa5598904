//! A restored database lacks every redemption, revocation and halt that came after its backup.
//! It is quarantined: nothing in it is trusted until an admin confirms it.

use jiff::Timestamp;
use sqlx::{Executor, PgConnection};

use super::accounts::{decode_principal, mark_accounts_changed};
use super::error::in_time;
use super::timestamp::PgTimestamp;
use super::{Result, Store, decode_name, encode};
use crate::domain::{Event, EventKind, Halt, Name, Principal};

#[derive(Debug, Clone, Copy, Default)]
pub struct RestoreStatus {
    /// When the database was last quarantined.
    pub restored_at: Option<Timestamp>,
    /// Whether an admin has yet to resume its accounts.
    pub is_unconfirmed: bool,
}

/// Must run in a transaction. It changes no task, so each still matches the audit log.
pub(super) async fn quarantine(connection: &mut PgConnection, cause: &str) -> sqlx::Result<()> {
    let reason = format!(
        "{cause} Repeat the revocations that it lacks, then run `aaa resume --accounts` and \
         `aaa resume`."
    );
    let halt = Halt { by: decode_name("restore")?, at: Timestamp::now(), reason: Some(reason) };
    // The same lock as a halt's, for replicas that are running.
    connection.execute("SELECT pg_advisory_xact_lock(888, 0)").await?;
    mark_accounts_changed(connection).await?;
    // The clock that wrote the data may have been ahead of this one.
    let update = sqlx::query(
        "UPDATE gateway SET halt = coalesce(halt, $1), restore_unconfirmed = true,
            restore_unlogged = true,
            restored_at = greatest(clock_timestamp(), restored_at + interval '1 microsecond',
                (SELECT max(created_at) FROM tasks), (SELECT max(last_at) FROM audit_blocks))",
    );
    update.bind(encode(&halt)?).execute(&mut *connection).await?;
    // The first admin cannot be suspended, so its Telegram link would stay usable.
    let withdraw = "
        UPDATE standing_approvals SET revoked = true WHERE NOT revoked;
        DELETE FROM console_passes;
        UPDATE accounts SET telegram_user = NULL WHERE (kind, name) = ('reviewer', 'admin');
        UPDATE accounts SET suspended = true, suspended_by_restore = true
        WHERE NOT suspended AND (kind, name) <> ('reviewer', 'admin')";
    connection.execute(withdraw).await.map(drop)
}

impl Store {
    /// For a database that was rolled back by other means than `aaa restore`.
    pub async fn quarantine(&self, cause: &str) -> Result<()> {
        in_time(async {
            let mut transaction = self.pool.begin().await?;
            quarantine(&mut transaction, cause).await?;
            transaction.commit().await
        })
        .await
    }

    pub async fn get_restore_status(&self) -> Result<RestoreStatus> {
        let query = sqlx::query_as("SELECT restored_at, restore_unconfirmed FROM gateway");
        let (restored_at, is_unconfirmed): (Option<PgTimestamp>, bool) =
            in_time(query.fetch_one(&self.pool)).await?;
        Ok(RestoreStatus { restored_at: restored_at.map(Timestamp::from), is_unconfirmed })
    }

    /// Writes the audit event of a quarantine, once across all replicas.
    pub async fn log_restore(&self) -> Result<()> {
        let Some(restored_at) = self.get_restore_status().await?.restored_at else { return Ok(()) };
        let event = Event::new(EventKind::GatewayRestored, None, restored_at);
        let update =
            sqlx::query("UPDATE gateway SET restore_unlogged = false WHERE restore_unlogged");
        in_time(async { self.commit_logged(self.pool.begin().await?, update, &event).await })
            .await
            .map(drop)
    }

    /// Resumes the accounts that the quarantine suspended, and returns them.
    pub async fn confirm_restore(&self, admin: &Name, now: Timestamp) -> Result<Vec<Principal>> {
        let build_event = |kind| Event::new(kind, Some(admin.clone()), now);
        in_time(async {
            let mut transaction = self.pool.begin().await?;
            let confirm =
                "UPDATE gateway SET restore_unconfirmed = false WHERE restore_unconfirmed";
            if transaction.execute(confirm).await?.rows_affected() == 0 {
                return Ok(Vec::new());
            }
            mark_accounts_changed(&mut transaction).await?;
            let resume = sqlx::query(
                "WITH resumed AS (
                    UPDATE accounts SET suspended = false, suspended_by_restore = false
                    WHERE suspended_by_restore RETURNING kind, name, admin)
                SELECT * FROM resumed ORDER BY kind, name",
            );
            let resume = resume.try_map(|row| decode_principal(&row));
            let accounts = resume.fetch_all(&mut *transaction).await?;
            let mut events = vec![build_event(EventKind::RestoreConfirmed)];
            events.extend(accounts.iter().map(|account| {
                build_event(EventKind::AccountResumed).about_account(&account.name, account.role)
            }));
            self.append(&mut *transaction, &events).await?;
            transaction.commit().await?;
            Ok(accounts)
        })
        .await
    }
}
