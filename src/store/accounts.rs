//! Agents and reviewers.

use sqlx::postgres::PgRow;
use sqlx::{PgConnection, Row};

use super::batch::Batched;
use super::error::in_time;
use super::timestamp::PgTimestamp;
use super::{Result, Store, decode, decode_name, encode};
use crate::domain::wake::Wake;
use crate::domain::{Account, AccountKind, Digest, Event, Persona, PersonaChange, Principal, Role};

#[derive(Debug, Clone)]
pub enum AccountChange {
    /// Does nothing if the name is taken.
    Create { token: Digest },
    /// None revokes the account, which also ends its standing approvals and its Telegram link.
    SetToken(Option<Digest>),
    /// Adds the account if it is new: a JWT's subject has none until it is suspended.
    SetSuspended(bool),
    /// Does nothing if that user is linked to another reviewer. Adds the account as above.
    SetTelegramUser(Option<i64>),
    /// Adds the account as above.
    SetPersona(PersonaChange),
    /// Adds the account as above.
    SetWake(Option<Wake>),
}

impl Store {
    /// A number that moves whenever any account changes.
    pub async fn accounts_revision(&self) -> Result<i64> {
        self.revision.submit(ReadRevision).await
    }

    pub async fn accounts(&self) -> Result<Vec<Account>> {
        let query = sqlx::query(
            "SELECT kind, name, admin, token_digest, suspended, telegram_user, description, dm_policy,
                listed, wake, created_at, reissued_at FROM accounts",
        );
        in_time(query.try_map(from_row).fetch_all(&self.pool)).await
    }

    /// Says whether the change was made.
    pub async fn change_account(
        &self,
        who: &Principal,
        change: AccountChange,
        event: &Event,
    ) -> Result<bool> {
        let statement =
            |sql| sqlx::query(sql).bind(who.role.kind().as_str()).bind(who.name.as_str());
        let may_revoke = matches!(change, AccountChange::SetToken(_));
        let query = match change {
            AccountChange::Create { token } => statement(
                "INSERT INTO accounts (kind, name, admin, token_digest) VALUES ($1, $2, $3, $4)
                ON CONFLICT (kind, name) DO NOTHING",
            )
            .bind(who.role == Role::Admin)
            .bind(token.0),
            // Reissuing repeats the revocation, which a replica may have learnt of 1.5 s late.
            AccountChange::SetToken(token) => statement(
                "WITH revocation AS (
                    SELECT FROM accounts WHERE kind = $1 AND name = $2
                        AND ($3::bytea IS NULL OR token_digest IS NULL)
                ), ended AS (
                    UPDATE standing_approvals SET revoked = true
                    WHERE EXISTS (SELECT FROM revocation) AND NOT revoked
                        AND $2 = CASE $1 WHEN 'agent' THEN agent ELSE reviewer COLLATE \"C\" END
                )
                UPDATE accounts SET token_digest = $3,
                    reissued_at = CASE WHEN token_digest IS NULL THEN $4 ELSE reissued_at END,
                    telegram_user = CASE WHEN NOT EXISTS (SELECT FROM revocation) THEN telegram_user END
                WHERE kind = $1 AND name = $2",
            )
            .bind(token.map(|token| token.0))
            .bind(PgTimestamp(event.at)),
            AccountChange::SetSuspended(suspended) => statement(
                "INSERT INTO accounts (kind, name, suspended) VALUES ($1, $2, $3)
                ON CONFLICT (kind, name) DO UPDATE
                SET suspended = $3, awaits_hire = false, suspended_by_restore = false",
            )
            .bind(suspended),
            AccountChange::SetTelegramUser(user) => statement(
                "INSERT INTO accounts (kind, name, telegram_user) SELECT $1, $2, $3
                WHERE NOT EXISTS (SELECT FROM accounts WHERE telegram_user = $3 AND name <> $2)
                ON CONFLICT (kind, name) DO UPDATE SET telegram_user = $3",
            )
            .bind(user),
            AccountChange::SetPersona(change) => statement(
                "INSERT INTO accounts AS old (kind, name, description, dm_policy, listed)
                VALUES ($1, $2, coalesce($3, ''), coalesce($4, 'pairing'), coalesce($5, true))
                ON CONFLICT (kind, name) DO UPDATE SET description = coalesce($3, old.description),
                    dm_policy = coalesce($4, old.dm_policy), listed = coalesce($5, old.listed)",
            )
            .bind(change.description)
            .bind(change.dm_policy.map(|policy| policy.as_str()))
            .bind(change.listed),
            AccountChange::SetWake(wake) => statement(
                "INSERT INTO accounts (kind, name, wake) VALUES ($1, $2, $3)
                ON CONFLICT (kind, name) DO UPDATE SET wake = $3",
            )
            .bind(wake.as_ref().map(encode).transpose()?),
        };
        in_time(async {
            let mut transaction = self.pool.begin().await?;
            if may_revoke {
                // The writer locks standing approvals before the gateway's row, and so must this.
                let lock = sqlx::query(
                    "SELECT FROM standing_approvals WHERE NOT revoked AND (agent = $1 OR reviewer = $1)
                    ORDER BY id FOR UPDATE",
                );
                lock.bind(who.name.as_str()).execute(&mut *transaction).await?;
            }
            mark_accounts_changed(&mut transaction).await?;
            self.commit_logged(transaction, query, event).await
        })
        .await
    }
}

pub(super) async fn mark_accounts_changed(connection: &mut PgConnection) -> sqlx::Result<()> {
    let query = sqlx::query("UPDATE gateway SET accounts_revision = accounts_revision + 1");
    query.execute(connection).await.map(drop)
}

pub(super) struct ReadRevision;

impl Batched for ReadRevision {
    type Output = i64;

    async fn run(connection: &mut PgConnection, jobs: &[Self]) -> sqlx::Result<Vec<i64>> {
        let query = sqlx::query_scalar("SELECT accounts_revision FROM gateway");
        Ok(vec![query.fetch_one(connection).await?; jobs.len()])
    }
}

pub(super) fn decode_principal(row: &PgRow) -> sqlx::Result<Principal> {
    let role = if row.try_get::<&str, _>("kind")? == AccountKind::Agent.as_str() {
        Role::Agent
    } else if row.try_get("admin")? {
        Role::Admin
    } else {
        Role::Reviewer
    };
    Ok(Principal { name: decode_name(row.try_get("name")?)?, role })
}

fn from_row(row: PgRow) -> sqlx::Result<Account> {
    Ok(Account {
        principal: decode_principal(&row)?,
        token_digest: row.try_get::<Option<[u8; 32]>, _>("token_digest")?.map(Digest),
        telegram_user: row.try_get("telegram_user")?,
        suspended: row.try_get("suspended")?,
        wake: row.try_get::<Option<&str>, _>("wake")?.map(decode).transpose()?,
        persona: Persona {
            description: row.try_get("description")?,
            dm_policy: row.try_get::<&str, _>("dm_policy")?.parse().map_err(sqlx::Error::decode)?,
            listed: row.try_get("listed")?,
        },
        created_at: row.try_get::<PgTimestamp, _>("created_at")?.0,
        reissued_at: row.try_get::<Option<PgTimestamp>, _>("reissued_at")?.map(Into::into),
    })
}
