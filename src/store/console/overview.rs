//! Counts over a period that starts on an hour.

use jiff::{SignedDuration, Timestamp};
use sqlx::Row;
use sqlx::postgres::PgRow;

use crate::store::error::in_time;
use crate::store::timestamp::PgTimestamp;
use crate::store::{Result, Store};

#[derive(Debug)]
pub struct Overview {
    pub ruled: Vec<Ruled>,
    pub waits: Waits,
    /// The senders of the most holds.
    pub agents: Vec<Tally>,
    /// The rules that held the most.
    pub rules: Vec<Tally>,
}

/// How often, in one step of the period, one ruling was given on one kind of basis.
#[derive(Debug)]
pub struct Ruled {
    pub step: i32,
    pub phase: String,
    pub basis: String,
    pub count: i64,
    pub latest: Timestamp,
}

/// How long holds waited for the reviewers who decided them.
#[derive(Debug)]
pub struct Waits {
    pub median: Option<SignedDuration>,
    pub ninetieth_percentile: Option<SignedDuration>,
    /// How many were decided below each of [`Self::BOUNDS`], and then how many later still.
    pub counts: Vec<i64>,
}

#[derive(Debug)]
pub struct Tally {
    pub name: String,
    pub count: i64,
}

impl Waits {
    /// In seconds.
    pub const BOUNDS: [i32; 5] = [60, 300, 3600, 4 * 3600, 24 * 3600];
}

const RULED: &str = "
    SELECT floor(date_part('epoch', hour - $1) / $2)::integer AS step, series, name,
        sum(count)::bigint AS count, max(latest) AS latest
    FROM tallies WHERE series IN ('sealed', 'held', 'voided') AND hour >= $1 GROUP BY 1, 2, 3";

const WAITS: &str = "
    WITH waits AS (
        SELECT date_part('epoch', status_at - created_at) AS seconds FROM tasks
        WHERE created_at >= $1 AND reviewed
    ), bands AS (SELECT width_bucket(seconds, $2::float8[]) AS band, count(*) FROM waits GROUP BY 1)
    SELECT percentiles[1] AS median, percentiles[2] AS ninetieth,
        ARRAY(
            SELECT coalesce(count, 0) FROM generate_series(0, cardinality($2)) band
            LEFT JOIN bands USING (band) ORDER BY band
        ) AS counts
    FROM (
        SELECT percentile_disc(ARRAY[0.5, 0.9]) WITHIN GROUP (ORDER BY seconds) AS percentiles FROM waits
    ) ranked";

const MOST_HOLDS: &str = "
    SELECT name, sum(count)::bigint FROM tallies WHERE hour >= $1 AND series = $2
    GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 6";

impl Store {
    /// One query after another, to leave the pool's other connections to agents.
    pub async fn overview(&self, since: Timestamp, step: SignedDuration) -> Result<Overview> {
        let query = |sql| sqlx::query(sql).bind(PgTimestamp(since));
        let ruled = query(RULED).bind(step.as_secs_f64()).try_map(ruled);
        let waits = query(WAITS).bind(Waits::BOUNDS.map(f64::from)).try_map(waits);
        Ok(Overview {
            ruled: in_time(ruled.fetch_all(&self.pool)).await?,
            waits: in_time(waits.fetch_one(&self.pool)).await?,
            agents: in_time(query(MOST_HOLDS).bind("agent").try_map(tally).fetch_all(&self.pool))
                .await?,
            rules: in_time(query(MOST_HOLDS).bind("rule").try_map(tally).fetch_all(&self.pool))
                .await?,
        })
    }
}

fn ruled(row: PgRow) -> sqlx::Result<Ruled> {
    Ok(Ruled {
        step: row.try_get("step")?,
        phase: row.try_get("series")?,
        basis: row.try_get("name")?,
        count: row.try_get("count")?,
        latest: row.try_get::<PgTimestamp, _>("latest")?.0,
    })
}

fn waits(row: PgRow) -> sqlx::Result<Waits> {
    let duration = |column: &str| -> sqlx::Result<_> {
        let seconds: Option<f64> = row.try_get(column)?;
        Ok(seconds.and_then(|s| SignedDuration::try_from_secs_f64(s).ok()))
    };
    Ok(Waits {
        median: duration("median")?,
        ninetieth_percentile: duration("ninetieth")?,
        counts: row.try_get("counts")?,
    })
}

fn tally(row: PgRow) -> sqlx::Result<Tally> {
    Ok(Tally { name: row.try_get(0)?, count: row.try_get(1)? })
}
