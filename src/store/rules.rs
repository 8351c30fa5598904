//! The active rule set, and what each replica reports of its own rules file.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sqlx::postgres::PgRow;
use sqlx::{PgExecutor, Row};

use super::accounts::mark_accounts_changed;
use super::error::in_time;
use super::timestamp::PgTimestamp;
use super::{Result, Store};
use crate::domain::{Digest, Event};

/// A replica that has not reported for this long counts as stopped.
const RULE_FILE_REPORT_TTL: Duration = Duration::from_secs(5);

pub struct StoredRules {
    pub digest: Digest,
    pub activated_at: Timestamp,
    /// None if the caller already has the rule set with this digest.
    pub source: Option<String>,
}

/// One replica's rules file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RuleFileReport {
    pub host: String,
    pub port: u16,
    pub path: String,
    /// Of the file's last version that compiled.
    pub digest: Digest,
    /// Why its latest version was not loaded.
    pub error: Option<String>,
    pub reported_at: Timestamp,
}

impl RuleFileReport {
    /// Names the replica and the cause, unless its file is the active rule set.
    pub fn describe_difference(&self, active_digest: Option<Digest>) -> Option<String> {
        let Self { host, port, path, digest, .. } = self;
        match &self.error {
            Some(error) => Some(format!("replica {host}:{port} did not load its file: {error}")),
            None if Some(*digest) == active_digest => None,
            None => Some(format!(
                "replica {host}:{port} has a file that differs from the active rules: {path}, digest {digest}"
            )),
        }
    }
}

impl Store {
    pub async fn get_active_rules(&self, known: Option<Digest>) -> Result<Option<StoredRules>> {
        in_time(get_active_rules(&self.pool, known)).await
    }

    /// Replaces the rules of all replicas with a digest and its source, or with none. If they are
    /// active already, nothing changes or is logged.
    pub async fn activate_rules(&self, rules: Option<(Digest, &str)>, event: &Event) -> Result<()> {
        let change = match rules {
            Some((digest, source)) => sqlx::query(
                "INSERT INTO active_rules (digest, activated_at, source) VALUES ($1, $2, $3)
                ON CONFLICT (singleton) DO UPDATE SET digest = $1, activated_at = $2, source = $3
                WHERE active_rules.digest <> $1",
            )
            .bind(digest.0)
            .bind(PgTimestamp(event.at))
            .bind(source),
            None => sqlx::query("DELETE FROM active_rules"),
        };
        in_time(async {
            let mut transaction = self.pool.begin().await?;
            mark_accounts_changed(&mut transaction).await?;
            self.commit_logged(transaction, change, event).await.map(drop)
        })
        .await
    }

    /// The database sets `reported_at`, so that no replica's clock decides which are running.
    pub async fn report_rule_file(&self, report: &RuleFileReport) -> Result<()> {
        let upsert = sqlx::query(
            "WITH pruned AS (
                DELETE FROM replica_rule_files WHERE replica <> $1 AND reported_at < now() - interval '7d'
            )
            INSERT INTO replica_rule_files (replica, host, port, path, digest, error, reported_at, stopped)
            VALUES ($1, $2, $3, $4, $5, $6, now(), false)
            ON CONFLICT (replica) DO UPDATE SET digest = $5, error = $6, reported_at = now()",
        )
        .bind(self.replica)
        .bind(&report.host)
        .bind(i32::from(report.port))
        .bind(&report.path)
        .bind(report.digest.0)
        .bind(&report.error);
        in_time(upsert.execute(&self.pool)).await.map(drop)
    }

    pub async fn report_replica_stopped(&self) -> Result<()> {
        let update = sqlx::query("UPDATE replica_rule_files SET stopped = true WHERE replica = $1");
        in_time(update.bind(self.replica).execute(&self.pool)).await.map(drop)
    }

    /// The files of the other running replicas.
    pub async fn list_peer_rule_files(&self) -> Result<Vec<RuleFileReport>> {
        in_time(list_rule_files(&self.pool, Some(self.replica))).await
    }

    /// The digest that any replica last reported for this file.
    pub async fn get_reported_digest(&self, host: &str, path: &str) -> Result<Option<Digest>> {
        let query = sqlx::query_scalar(
            "SELECT digest FROM replica_rule_files WHERE host = $1 AND path = $2
            ORDER BY reported_at DESC LIMIT 1",
        );
        Ok(in_time(query.bind(host).bind(path).fetch_optional(&self.pool)).await?.map(Digest))
    }
}

pub(super) async fn get_active_rules(
    executor: impl PgExecutor<'_>,
    known: Option<Digest>,
) -> sqlx::Result<Option<StoredRules>> {
    let query = sqlx::query_as(
        "SELECT digest, activated_at, CASE WHEN digest IS DISTINCT FROM $1 THEN source END
        FROM active_rules",
    );
    let row = query.bind(known.map(|digest| digest.0)).fetch_optional(executor).await?;
    Ok(row.map(|(digest, PgTimestamp(activated_at), source)| StoredRules {
        digest: Digest(digest),
        activated_at,
        source,
    }))
}

/// A replica that was killed and restarted is listed once.
pub(super) async fn list_rule_files(
    executor: impl PgExecutor<'_>,
    excluded_replica: Option<i64>,
) -> sqlx::Result<Vec<RuleFileReport>> {
    let query = sqlx::query(
        "SELECT * FROM (
            SELECT DISTINCT ON (host, port) * FROM replica_rule_files ORDER BY host, port, reported_at DESC
        ) latest
        WHERE NOT stopped AND reported_at > now() - make_interval(secs => $1)
            AND replica IS DISTINCT FROM $2
        ORDER BY host, port",
    );
    let query = query.bind(RULE_FILE_REPORT_TTL.as_secs_f64()).bind(excluded_replica);
    let decode_report = |row: PgRow| {
        Ok(RuleFileReport {
            host: row.try_get("host")?,
            port: row.try_get::<i32, _>("port")?.try_into().map_err(sqlx::Error::decode)?,
            path: row.try_get("path")?,
            digest: Digest(row.try_get("digest")?),
            error: row.try_get("error")?,
            reported_at: row.try_get::<PgTimestamp, _>("reported_at")?.0,
        })
    };
    query.try_map(decode_report).fetch_all(executor).await
}
