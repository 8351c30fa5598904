//! The claim values that make a JWT a reviewer or an admin, stored to detect a removal.

use jiff::Timestamp;

use super::accounts::mark_accounts_changed;
use super::error::in_time;
use super::timestamp::PgTimestamp;
use super::{Result, Store};
use crate::domain::Event;

/// No row records which mapping admitted a reviewer, so this applies to every JWT reviewer.
const REVOKE_JWT_REVIEWERS: &str = "
    WITH passes AS (DELETE FROM console_passes WHERE reviewer LIKE 'jwt:%'),
    links AS (UPDATE accounts SET telegram_user = NULL WHERE name LIKE 'jwt:%'),
    approvals AS (UPDATE standing_approvals SET revoked = true WHERE reviewer LIKE 'jwt:%')
    UPDATE gateway SET jwt_role_mappings = $1, jwt_roles_revoked_at = $2";

impl Store {
    /// Stores `mappings`. If a stored mapping is not among them, also revokes what JWT reviewers
    /// hold and granted, logs `event`, and returns true.
    pub async fn set_jwt_role_mappings(&self, mappings: &[String], event: &Event) -> Result<bool> {
        in_time(async {
            let mut transaction = self.pool.begin().await?;
            let extend = "UPDATE gateway SET jwt_role_mappings = $1 WHERE jwt_role_mappings <@ $1";
            let extended = sqlx::query(extend).bind(mappings).execute(&mut *transaction).await?;
            if extended.rows_affected() > 0 {
                return transaction.commit().await.map(|()| false);
            }
            mark_accounts_changed(&mut transaction).await?;
            let revoke =
                sqlx::query(REVOKE_JWT_REVIEWERS).bind(mappings).bind(PgTimestamp(event.at));
            self.commit_logged(transaction, revoke, event).await
        })
        .await
    }

    pub async fn get_jwt_roles_revoked_at(&self) -> Result<Option<Timestamp>> {
        let query = sqlx::query_scalar("SELECT jwt_roles_revoked_at FROM gateway");
        let revoked_at: Option<PgTimestamp> = in_time(query.fetch_one(&self.pool)).await?;
        Ok(revoked_at.map(Into::into))
    }
}
