//! The account of a proposed agent, which is created in the commit of its hire request.

use sqlx::PgConnection;

use super::writer::Batch;
use super::{Outcome, Result, Store, encode};
use crate::domain::wake::Wake;
use crate::domain::{Digest, Event};

#[derive(Clone)]
pub struct HireAccount {
    token_digest: Digest,
    description: String,
    wake: Option<String>,
    /// One `audit_log` row.
    events: String,
    tags: Vec<u8>,
}

impl Store {
    pub fn encode_hire_account(
        &self,
        token_digest: Digest,
        description: String,
        wake: Option<&Wake>,
        events: &[Event],
    ) -> Result<HireAccount> {
        let events = events.iter().map(encode).collect::<sqlx::Result<Vec<_>>>()?;
        Ok(HireAccount {
            token_digest,
            description,
            wake: wake.map(encode).transpose()?,
            tags: events.iter().flat_map(|event| self.event_key.tag(event)).collect(),
            events: events.join("\n"),
        })
    }
}

impl Batch<'_> {
    /// Must follow every other check, since the account is kept if the task is then not written.
    pub(super) async fn create_hire_accounts(
        &mut self,
        connection: &mut PgConnection,
    ) -> sqlx::Result<()> {
        let hires = self.standing().filter_map(|write| Some((write, write.hire_account.as_ref()?)));
        for (write, account) in hires.collect::<Vec<_>>() {
            let insert = sqlx::query(
                "WITH created AS (
                    INSERT INTO accounts (kind, name, token_digest, suspended, awaits_hire, description, wake)
                    VALUES ('agent', $1, $2, true, true, $3, $4)
                    ON CONFLICT (kind, name) DO NOTHING RETURNING name
                )
                INSERT INTO audit_log (events, tags) SELECT $5, $6 FROM created",
            )
            .bind(write.sender.as_str())
            .bind(account.token_digest.0)
            .bind(&account.description)
            .bind(&account.wake)
            .bind(&account.events)
            .bind(&account.tags);
            if insert.execute(&mut *connection).await?.rows_affected() == 0 {
                self.refuse(Outcome::NameTaken, |other| other.id == write.id);
            }
        }
        Ok(())
    }
}
