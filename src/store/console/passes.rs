//! Sessions and sign-in links.

use jiff::Timestamp;
use sqlx::Row;
use sqlx::postgres::PgRow;

use crate::domain::{Digest, Principal, Role};
use crate::store::error::in_time;
use crate::store::timestamp::PgTimestamp;
use crate::store::{Result, Store, decode_name};

#[derive(Debug, Clone, Copy)]
pub enum PassKind {
    Session,
    Link,
}

/// What is kept of a secret that lets a reviewer into the console.
#[derive(Debug)]
pub struct Pass {
    pub holder: Principal,
    pub binding: Digest,
    pub expires_at: Timestamp,
    pub credential_expires_at: Option<Timestamp>,
}

impl PassKind {
    fn as_str(self) -> &'static str {
        match self {
            Self::Session => "session",
            Self::Link => "link",
        }
    }
}

impl Store {
    /// Also clears away the passes that have expired.
    pub async fn add_pass(&self, kind: PassKind, digest: Digest, pass: &Pass) -> Result<()> {
        let query = sqlx::query(
            "WITH cleared AS (DELETE FROM console_passes WHERE expires_at < now())
            INSERT INTO console_passes
                (kind, digest, reviewer, admin, binding, expires_at, credential_expires_at)
            VALUES ($1, $2, $3, $4, $5, $6, $7)",
        )
        .bind(kind.as_str())
        .bind(digest.0)
        .bind(pass.holder.name.as_str())
        .bind(pass.holder.role == Role::Admin)
        .bind(pass.binding.0)
        .bind(PgTimestamp(pass.expires_at))
        .bind(pass.credential_expires_at.map(PgTimestamp));
        in_time(query.execute(&self.pool)).await.map(drop)
    }

    pub async fn pass(&self, kind: PassKind, digest: Digest) -> Result<Option<Pass>> {
        let query = sqlx::query("SELECT * FROM console_passes WHERE kind = $1 AND digest = $2");
        let query = query.bind(kind.as_str()).bind(digest.0);
        in_time(query.try_map(from_row).fetch_optional(&self.pool)).await
    }

    /// Removes a pass. Of racing callers, one gets it.
    pub async fn take_pass(&self, kind: PassKind, digest: Digest) -> Result<Option<Pass>> {
        let query =
            sqlx::query("DELETE FROM console_passes WHERE kind = $1 AND digest = $2 RETURNING *");
        let query = query.bind(kind.as_str()).bind(digest.0);
        in_time(query.try_map(from_row).fetch_optional(&self.pool)).await
    }
}

fn from_row(row: PgRow) -> sqlx::Result<Pass> {
    let role = if row.try_get("admin")? { Role::Admin } else { Role::Reviewer };
    let credential_expires_at: Option<PgTimestamp> = row.try_get("credential_expires_at")?;
    Ok(Pass {
        holder: Principal { name: decode_name(row.try_get("reviewer")?)?, role },
        binding: Digest(row.try_get("binding")?),
        expires_at: row.try_get::<PgTimestamp, _>("expires_at")?.0,
        credential_expires_at: credential_expires_at.map(|PgTimestamp(time)| time),
    })
}
