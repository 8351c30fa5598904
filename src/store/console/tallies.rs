//! Counting rulings by the hour, from the events that are being sealed. Each is sealed once, and
//! by one replica at a time, so no send waits for a counter.

use std::borrow::Cow;
use std::collections::HashMap;

use jiff::Timestamp;
use serde::Deserialize;
use sqlx::PgConnection;

use crate::domain::{EventKind, Phase};
use crate::store::Commit;
use crate::store::timestamp::PgTimestamp;
use crate::store::writer::column;

const HOUR: i64 = 3600;

/// The count and the latest time under each key.
pub struct Tallies(Vec<(Key, (i64, Timestamp))>);

/// The series, the hour and the name.
type Key = (&'static str, i64, String);

/// The little of an [`Event`](crate::domain::Event) that is counted.
#[derive(Deserialize)]
struct Counted<'a> {
    at: Timestamp,
    kind: EventKind,
    #[serde(borrow)]
    task: CountedTask<'a>,
}

#[derive(Deserialize)]
struct CountedTask<'a> {
    #[serde(borrow)]
    sender: Cow<'a, str>,
    state: Phase,
    #[serde(borrow)]
    basis: CountedBasis<'a>,
}

#[derive(Deserialize)]
struct CountedBasis<'a> {
    kind: &'a str,
    #[serde(borrow, default)]
    rule: Cow<'a, str>,
}

impl Tallies {
    pub fn of(commits: &[Commit]) -> Self {
        let mut counts: HashMap<_, (i64, Timestamp)> = HashMap::new();
        let events = commits.iter().flat_map(|commit| commit.events.split('\n'));
        let events = events.filter_map(|event| serde_json::from_str::<Counted>(event).ok());
        for Counted { at, task, .. } in events.filter(|event| event.kind == EventKind::Ruled) {
            let mut count = |series, name| {
                let (count, latest) =
                    counts.entry((series, at.as_second() / HOUR, name)).or_default();
                (*count, *latest) = (*count + 1, at.max(*latest));
            };
            count(task.state.as_ruled().as_str(), Cow::from(task.basis.kind));
            if task.state == Phase::Held {
                count("agent", task.sender);
                if !task.basis.rule.is_empty() {
                    count("rule", task.basis.rule);
                }
            }
        }
        let owned =
            |((series, hour, name), sum): ((_, _, Cow<str>), _)| ((series, hour, name.into()), sum);
        Self(counts.into_iter().map(owned).collect())
    }

    pub(in crate::store) async fn add_to(&self, connection: &mut PgConnection) -> sqlx::Result<()> {
        let query = sqlx::query(
            "INSERT INTO tallies AS sum (series, hour, name, count, latest)
            SELECT unnest($1::text[]), to_timestamp(unnest($2::bigint[])), unnest($3::text[]),
                unnest($4::bigint[]), unnest($5::timestamptz[])
            ON CONFLICT (series, hour, name) DO UPDATE
            SET count = sum.count + excluded.count, latest = greatest(sum.latest, excluded.latest)",
        )
        .bind(column(&self.0, |((series, ..), _)| *series))
        .bind(column(&self.0, |((_, hour, _), _)| hour * HOUR))
        .bind(column(&self.0, |((.., name), _)| name.as_str()))
        .bind(column(&self.0, |(_, (count, _))| *count))
        .bind(column(&self.0, |(_, (_, latest))| PgTimestamp(*latest)));
        query.execute(connection).await.map(drop)
    }
}
