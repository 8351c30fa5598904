//! Finding tasks by their text.
//!
//! An index entry for each word of each task would cost more than the send itself. So words are
//! indexed later, for a few hundred tasks at once, and say only which spans of time to read.

use std::collections::HashSet;

use futures_util::TryStreamExt;
use jiff::Timestamp;
use sqlx::{AssertSqlSafe, Postgres, QueryBuilder, Row};

use super::error::in_time;
use super::timestamp::PgTimestamp;
use super::{Result, Store, TaskFilter};
use crate::domain::{Name, Phase, TaskId};

/// What a search looks in: the agents' names, and the parts within the stored request, so that
/// `42` is not found in every other digest. They end at the last `"digest":`, since an agent can
/// write that key too.
const SEARCHED: &str = r#"concat_ws(' ', sender, recipient, substr(
    left(request, -strpos(reverse(request), reverse('"digest":')) - 8),
    strpos(request, '"parts":') + 8)) COLLATE "default""#;

/// A shorter word starts too many others to narrow a search.
const SHORTEST_WORD: usize = 3;
const LONGEST_WORD: usize = 16;
/// A span with more than these is indexed as [`ANYTHING`].
const MAX_BYTES: i32 = 8 << 20;
const MAX_WORDS: usize = 30_000;
const ANYTHING: &str = "_";

/// The next 500 tasks, once they are so old that no commit can still land among them, and unless
/// more than 1,000 were made in the last second: sends come first.
const NEXT_SPAN: &str = "
    SELECT since, until FROM (SELECT coalesce(max(until), $1) AS since FROM search_spans) start,
        LATERAL (
            SELECT created_at AS until FROM tasks WHERE created_at > since
            ORDER BY created_at OFFSET 499 LIMIT 1
        ) stop
    WHERE until < now() - interval '1 min' AND NOT EXISTS (
        SELECT FROM tasks WHERE created_at > now() - interval '1 s' ORDER BY created_at DESC OFFSET 1000)";

impl Store {
    /// Indexes one more span, and says whether there was one to index.
    pub async fn index_for_search(&self) -> Result<bool> {
        let start = self.start_of_content().await?;
        in_time(async {
            let span = sqlx::query_as(NEXT_SPAN).bind(PgTimestamp(start)).fetch_optional(&self.pool);
            let span: Option<(PgTimestamp, PgTimestamp)> = span.await?;
            let Some((since, until)) = span else { return Ok(false) };
            let texts = sqlx::query(AssertSqlSafe(format!(
                "SELECT CASE WHEN sum(octet_length(request)) OVER () <= {MAX_BYTES} THEN {SEARCHED} END
                FROM tasks WHERE created_at >= $1 AND created_at < $2"
            )));
            let mut texts = texts.bind(since).bind(until).fetch(&self.pool);
            let mut vocabulary = Vocabulary::default();
            while let Some(row) = texts.try_next().await? {
                vocabulary.add(row.try_get(0)?);
            }
            drop(texts);
            let insert = sqlx::query(
                "INSERT INTO search_spans (since, until, words) SELECT $1, $2, array_to_tsvector($3)
                WHERE $1 = (SELECT coalesce(max(until), $1) FROM search_spans) ON CONFLICT DO NOTHING",
            );
            let insert = insert.bind(since).bind(until).bind(vocabulary.into_words());
            Ok(insert.execute(&self.pool).await?.rows_affected() > 0)
        })
        .await
    }

    /// Forgets the words of every span that may hold a task made before `time`.
    pub async fn unindex_before(&self, time: Timestamp) -> Result<()> {
        let delete =
            sqlx::query("DELETE FROM search_spans WHERE since < $1").bind(PgTimestamp(time));
        in_time(delete.execute(&self.pool)).await.map(drop)
    }

    /// Retention has erased every task made before this.
    pub(super) async fn start_of_content(&self) -> Result<Timestamp> {
        Ok(self.erased_until().await?.map_or(Timestamp::UNIX_EPOCH, |mark| mark.time()))
    }
}

/// The spans of time that a search has to read.
pub(super) struct Spans {
    words: String,
    phase: Option<Phase>,
}

impl Spans {
    /// None if the filter is better served without them.
    pub(super) fn of(filter: &TaskFilter) -> Option<Self> {
        let text = filter.search.as_deref().filter(|text| text.parse::<TaskId>().is_err())?;
        let text =
            format!("{} {}", as_stored(text), filter.sender.as_ref().map_or("", Name::as_str));
        let words: Vec<_> =
            words(&text.to_ascii_lowercase()).map(|word| format!("{word}:*")).collect();
        (!words.is_empty() && filter.context_id.is_none()).then(|| Self {
            words: format!("{ANYTHING} | {}", words.join(" & ")),
            phase: filter.phase,
        })
    }

    /// A query for `since` and `until`: the spans that have the words, and what no span covers.
    pub(super) fn push_to(&self, start_of_content: Timestamp, query: &mut QueryBuilder<Postgres>) {
        // Were the planner shown a common word, it would read every span's words instead.
        query.push("SELECT since, until FROM search_spans WHERE words @@ (SELECT ");
        query.push_bind(&self.words).push("::tsquery)");
        if let Some(phase) = self.phase.filter(|phase| phase.is_open()) {
            let phase = phase.as_str();
            query.push(format!(
                " AND until > (SELECT min(created_at) FROM tasks WHERE phase = '{phase}')"
            ));
        }
        query.push(" UNION ALL SELECT ").push_bind(PgTimestamp(start_of_content)).push(
            ", coalesce((SELECT since FROM search_spans ORDER BY until LIMIT 1), 'infinity')
            UNION ALL SELECT max(until), 'infinity' FROM search_spans",
        );
    }
}

/// The condition that a task is, or holds, this text.
pub(super) fn push_match(text: &str, query: &mut QueryBuilder<Postgres>) {
    if let Ok(TaskId(id)) = text.parse() {
        query.push(" AND id = ").push_bind(id);
        return;
    }
    // The text as it is stored inside a JSON string, and as a piece of the JSON itself.
    let escaped = as_stored(text);
    let bare = Some(text).filter(|text| *text != escaped && !text.contains('\0'));
    query.push(" AND CASE WHEN false");
    for spelling in [escaped.as_str()].into_iter().chain(bare) {
        // Cutting out the parts costs more than searching the whole, so that comes second.
        for (joint, haystack) in [("OR", "request"), ("AND", SEARCHED)] {
            query.push(format!(" {joint} strpos(lower({haystack}), lower("));
            query.push_bind(spelling).push(")) > 0");
        }
    }
    // The index knows no erased task, and only how words start. What it has yet to cover must
    // be found alike.
    query.push(r#" THEN substr(request, strpos(request, '"parts":') + 8, 2) <> '[]'"#);
    if let Some(word) = words(&escaped).next().filter(|word| escaped.starts_with(word)) {
        query.push(format!(" AND {SEARCHED} ~* "));
        query.push_bind(format!(r"(^|[^a-z0-9]|\\[nrt]){word}"));
    }
    query.push(" END");
}

fn as_stored(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

/// The starts of the runs of ASCII letters and digits in JSON text. In `\nrun`, `run` is one too.
fn words(json: &str) -> impl Iterator<Item = &str> {
    fn runs(text: &str) -> impl Iterator<Item = &str> {
        text.split(|c: char| !c.is_ascii_alphanumeric())
    }
    let escaped = json.split('\\').skip(1).filter_map(|rest| rest.strip_prefix(['n', 'r', 't']));
    let all = runs(json).chain(escaped.filter_map(|rest| runs(rest).next()));
    all.filter(|run| run.len() >= SHORTEST_WORD).map(|run| &run[..run.len().min(LONGEST_WORD)])
}

#[derive(Default)]
struct Vocabulary {
    words: HashSet<String>,
    overflowed: bool,
}

impl Vocabulary {
    /// None is text that is too large to index.
    fn add(&mut self, text: Option<&str>) {
        self.overflowed |= text.is_none() || self.words.len() > MAX_WORDS;
        if let Some(text) = text.filter(|_| !self.overflowed) {
            for word in words(&text.to_ascii_lowercase()) {
                if !self.words.contains(word) {
                    self.words.insert(word.to_owned());
                }
            }
        }
    }

    fn into_words(self) -> Vec<String> {
        if self.overflowed || self.words.len() > MAX_WORDS {
            return vec![ANYTHING.to_owned()];
        }
        self.words.into_iter().collect()
    }
}
