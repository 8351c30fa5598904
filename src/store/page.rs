//! Listing tasks, a page at a time, by keyset.

use jiff::Timestamp;
use sqlx::{Postgres, QueryBuilder, Row};
use uuid::Uuid;

use super::error::in_time;
use super::search::{self, Spans};
use super::tasks::from_row;
use super::timestamp::PgTimestamp;
use super::{Result, Store};
use crate::domain::text::escape_control_characters;
use crate::domain::{Invalid, Name, Phase, Task};

/// A page ends early at this many stored bytes, which keeps it under the 4 MiB that stock gRPC
/// clients accept. It always holds at least one task.
pub(super) const PAGE_BYTES: i64 = 2 << 20;

#[derive(Debug, Clone, Default)]
pub struct TaskFilter {
    pub sender: Option<Name>,
    pub recipient: Option<Name>,
    /// The messages that the first agent may read, to and from the second if one is given.
    pub correspondence: Option<(Name, Option<Name>)>,
    pub context_id: Option<String>,
    pub phase: Option<Phase>,
    /// A second phase that will do.
    pub or_phase: Option<Phase>,
    pub status_since: Option<Timestamp>,
    pub created_since: Option<Timestamp>,
    /// The rule that governance last went by.
    pub rule: Option<String>,
    /// The [`Basis::kind`](crate::domain::Basis::kind) of what governance last said.
    pub ruled_by: Option<String>,
    /// A task's id, or text in its parts or its agents' names. Only for an order by age.
    pub search: Option<String>,
}

#[derive(Debug, Clone, Copy)]
pub enum Order {
    LatestStatusFirst,
    OldestFirst,
    NewestFirst,
}

#[derive(Debug, Default)]
pub struct Page {
    pub tasks: Vec<Task>,
    pub next: Option<Cursor>,
}

/// The sort key of the last task on a page.
#[derive(Debug, Clone, Copy)]
pub struct Cursor(Timestamp, Uuid);

impl Cursor {
    pub(super) fn time(self) -> Timestamp {
        self.0
    }

    /// The page token for the next page, which is empty after the last.
    pub fn token(next: Option<Self>) -> String {
        next.map(|Self(time, id)| format!("{:x}.{}", time.as_microsecond(), id.simple()))
            .unwrap_or_default()
    }

    pub fn from_token(token: Option<&str>) -> std::result::Result<Option<Self>, Invalid> {
        let read = |token: &str| {
            let (time, id) = token.split_once('.')?;
            let micros = u64::from_str_radix(time, 16).ok()?.try_into().ok()?;
            Some(Self(Timestamp::from_microsecond(micros).ok()?, id.parse().ok()?))
        };
        let foreign = || Invalid::new("pageToken is not one that this gateway gave out");
        token
            .filter(|token| !token.is_empty())
            .map(|token| read(token).ok_or_else(foreign))
            .transpose()
    }
}

impl Store {
    pub async fn page(
        &self,
        filter: &TaskFilter,
        order: Order,
        after: Option<Cursor>,
        size: u16,
    ) -> Result<Page> {
        let (column, beyond, direction) = match order {
            Order::LatestStatusFirst => ("status_at", "<", "DESC"),
            Order::OldestFirst => ("created_at", ">", "ASC"),
            Order::NewestFirst => ("created_at", "<", "DESC"),
        };
        let (sort, limit) = (format!("{column} {direction}, id {direction}"), u32::from(size) + 1);
        let mut query = QueryBuilder::new(
            "SELECT * FROM (
                SELECT *, count(*) OVER () AS found, row_number() OVER sorted AS position,
                    sum(octet_length(request) + octet_length(progress)) OVER sorted AS bytes
                FROM (",
        );
        let spans = Spans::of(filter);
        if let Some(spans) = &spans {
            query.push("SELECT matching.* FROM (");
            spans.push_to(self.start_of_content().await?, &mut query);
            query.push(format!(" ORDER BY 2 {direction}) spans, LATERAL ("));
        }
        query.push(format!("SELECT id, version, request, progress, {column} FROM tasks"));
        filter.push_to(&mut query, spans.is_some());
        if let Some(Cursor(time, id)) = after {
            query.push(format!(" AND ({column}, id) {beyond} (")).push_bind(PgTimestamp(time));
            query.push(", ").push_bind(id).push(")");
        }
        if spans.is_some() {
            query.push(format!(
                " AND created_at >= since AND created_at < until ORDER BY {sort} LIMIT {limit}
                ) matching ORDER BY until {direction}, {sort} LIMIT {limit}"
            ));
        } else {
            query.push(format!(" ORDER BY {sort} LIMIT {limit}"));
        }
        query.push(format!(
            ") candidates WINDOW sorted AS (ORDER BY {sort})) measured
            WHERE (position = 1 OR bytes <= {PAGE_BYTES}) AND position <= {size} ORDER BY position"
        ));

        in_time(async {
            // Planned each time: the best index depends on how common the agent or the phase is.
            let rows = query.build().persistent(false).fetch_all(&self.pool).await?;
            let next = match rows.last() {
                Some(last) if last.try_get::<i64, _>("found")? > last.try_get("position")? => {
                    let time: PgTimestamp = last.try_get(column)?;
                    Some(Cursor(time.0, last.try_get("id")?))
                }
                _ => None,
            };
            Ok(Page { tasks: rows.iter().map(from_row).collect::<sqlx::Result<_>>()?, next })
        })
        .await
    }

    pub async fn count(&self, filter: &TaskFilter) -> Result<i64> {
        let mut query = QueryBuilder::new("SELECT count(*) FROM tasks");
        filter.push_to(&mut query, false);
        in_time(query.build_query_scalar().fetch_one(&self.pool)).await
    }
}

impl TaskFilter {
    fn push_to(&self, query: &mut QueryBuilder<Postgres>, in_span: bool) {
        query.push(" WHERE true");
        if let Some(sender) = &self.sender {
            // A span is read faster than its sender's whole index, which `||` rules out.
            query.push(if in_span { " AND sender || '' = " } else { " AND sender = " });
            query.push_bind(sender.as_str());
        }
        if let Some(recipient) = &self.recipient {
            query.push(" AND recipient = ").push_bind(recipient.as_str());
        }
        if let Some((agent, peer)) = &self.correspondence {
            query.push(" AND recipient IS NOT NULL AND (sender = ").push_bind(agent.as_str());
            query.push(" OR recipient = ").push_bind(agent.as_str()).push(
                " AND (phase = 'completed'
                    OR phase IN ('sent', 'failed') AND may_deliver_task(id, sender, recipient, false)))",
            );
            if let Some(peer) = peer {
                query.push(" AND ").push_bind(peer.as_str()).push(" IN (sender, recipient)");
            }
        }
        if let Some(context_id) = &self.context_id {
            query.push(" AND (context_id = ").push_bind(context_id.as_bytes());
            let own = Uuid::try_parse(context_id).ok().filter(|id| id.to_string() == *context_id);
            if let Some(id) = own {
                query.push(" OR context_id IS NULL AND id = ").push_bind(id);
            }
            query.push(")");
        }
        if let Some(phase) = self.phase {
            // Spelled out, so that the planner can match the partial indexes.
            match self.or_phase.map(Phase::as_str) {
                None => query.push(format!(" AND phase = '{}'", phase.as_str())),
                Some(or) => query.push(format!(" AND phase IN ('{}', '{or}')", phase.as_str())),
            };
            if self.sender.is_some() && phase.is_open() && self.or_phase.is_none_or(Phase::is_open)
            {
                query.push(" AND due_at IS NOT NULL");
            }
        }
        for (column, since) in
            [("status_at", self.status_since), ("created_at", self.created_since)]
        {
            if let Some(since) = since {
                // Postgres cannot hold the earliest dates that a caller can write.
                let since = since.max(Timestamp::UNIX_EPOCH);
                query.push(format!(" AND {column} >= ")).push_bind(PgTimestamp(since));
            }
        }
        for (column, name) in [("rule", &self.rule), ("ruled_by", &self.ruled_by)] {
            if let Some(name) = name {
                // No stored name has a control character, and Postgres refuses NUL.
                query
                    .push(format!(" AND {column} = "))
                    .push_bind(escape_control_characters(name).into_owned());
            }
        }
        if let Some(text) = &self.search {
            search::push_match(text, query);
        }
    }
}
