//! Every stored task beside what the log says of it.

use std::ops::ControlFlow;

use futures_util::TryStreamExt;
use sqlx::postgres::PgRow;
use sqlx::{Connection, Executor, PgConnection, Row};

use super::error::in_time;
use super::{Result, Store};

/// A task that the tasks, the log or both know.
pub struct Pairing<'a> {
    /// Without the `aaa-`.
    pub id: &'a str,
    pub stored: Option<StoredRow<'a>>,
    /// Its events, oldest first, each from the field after the task's `id` on.
    pub events: Vec<&'a str>,
}

/// A task's text as it is stored, and the columns that decide where it shows up.
pub struct StoredRow<'a> {
    pub request: &'a str,
    pub progress: &'a str,
    pub phase: &'a str,
    pub sender: &'a str,
    pub is_open: bool,
}

impl Store {
    /// Gives `visit` each pairing, until it breaks. It is one statement, and so one snapshot, on a
    /// connection of its own with no time limit. Postgres does the matching, on disk if need be.
    pub async fn reconcile(&self, mut visit: impl FnMut(Pairing) -> ControlFlow<()>) -> Result<()> {
        let mut connection =
            in_time(PgConnection::connect_with(&self.pool.connect_options())).await?;
        in_time(
            connection.execute("SET statement_timeout = 0; SET work_mem = '128MB'; SET jit = off"),
        )
        .await?;
        // Events are cut at fixed text and not parsed: a damaged one must not stop the query.
        // `left` and `substr` would count the characters of each whole event first.
        // A task's versions are committed one after another, so their rows' ids are in order.
        let query = sqlx::query(
            r#"SELECT coalesce(logged.task, tasks.id::text), events,
                request, progress, phase, sender, due_at IS NOT NULL
            FROM tasks FULL JOIN (
                SELECT rest::varchar(36) COLLATE "C" AS task,
                    string_agg(id || ' ' || right(rest, -38), E'\n') AS events
                FROM (
                    SELECT id, split_part(string_to_table(events, E'\n'), '"task":{"id":"aaa-', 2) AS rest
                    FROM audit_log
                ) lines WHERE rest <> '' GROUP BY 1
            ) logged ON logged.task = tasks.id::text"#,
        );
        let mut rows = query.fetch(&mut connection);
        while let Some(row) = rows.try_next().await?
            && visit(pairing(&row)?).is_continue()
        {}
        Ok(())
    }
}

fn pairing(row: &PgRow) -> sqlx::Result<Pairing<'_>> {
    let (id, events, is_open): (_, Option<&str>, _) =
        (row.try_get(0)?, row.try_get(1)?, row.try_get(6)?);
    let text = |column| row.try_get::<&str, usize>(column).ok();
    let stored = || {
        Some(StoredRow {
            request: text(2)?,
            progress: text(3)?,
            phase: text(4)?,
            sender: text(5)?,
            is_open,
        })
    };
    let mut events: Vec<(&str, &str)> = events
        .iter()
        .flat_map(|all| all.split('\n'))
        .filter_map(|line| line.split_once(' '))
        .collect();
    events.sort_by_key(|(row_id, _)| (row_id.len(), *row_id));
    Ok(Pairing {
        id,
        stored: stored(),
        events: events.into_iter().map(|(_, event)| event).collect(),
    })
}
