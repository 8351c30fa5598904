//! The overview: verdicts, waiting times, what causes holds, and the judge's health.

use askama::Template;
use axum::extract::State;
use axum::response::Response;
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use super::chart::{Bar, Columns};
use super::markup::{Count, When, render};
use super::visit::Visit;
use crate::api::App;
use crate::api::extract::Query;
use crate::domain::Phase;
use crate::domain::duration::roughly;
use crate::service::console::{Overview, Ruled, Tally, Waits};
use crate::service::{Error, Result, TaskFilter};

const VERDICTS: [(&str, &str); 3] = [("sealed", "SEAL"), ("held", "HOLD_888"), ("voided", "VOID")];
const JUDGE_CALLS: [(&str, &str); 2] = [("answered", "Answered"), ("failed", "Unavailable")];

struct Period {
    name: &'static str,
    label: &'static str,
    steps: i32,
    step: SignedDuration,
}

static PERIODS: [Period; 3] = [
    Period { name: "24h", label: "24 hours", steps: 24, step: SignedDuration::from_hours(1) },
    Period { name: "7d", label: "7 days", steps: 28, step: SignedDuration::from_hours(6) },
    Period { name: "30d", label: "30 days", steps: 30, step: SignedDuration::from_hours(24) },
];

#[derive(Deserialize)]
pub(super) struct Within {
    within: Option<String>,
}

#[derive(Template)]
#[template(path = "overview.html")]
struct OverviewPage {
    visit: Visit,
    periods: &'static [Period],
    period: &'static Period,
    waiting: Count,
    oldest: Option<When>,
    ruled: Count,
    held: Count,
    median_wait: Option<String>,
    long_wait: Option<String>,
    verdicts: Columns,
    judge_calls: Columns,
    last_answer: Option<When>,
    last_outage: Option<When>,
    waits: Vec<Bar>,
    agents: Vec<Bar>,
    rules: Vec<Bar>,
}

pub(super) async fn show(
    State(app): State<App>,
    visit: Visit,
    Query(Within { within }): Query<Within>,
) -> Result<Response> {
    let named = PERIODS.iter().find(|period| Some(period.name) == within.as_deref());
    let period = named.unwrap_or(&PERIODS[0]);
    let since = period.start()?;
    let open = TaskFilter { phase: Some(Phase::Held), ..TaskFilter::default() };
    let (Overview { ruled, waits, agents, rules }, (queue, waiting)) = tokio::try_join!(
        app.service.overview(&visit.caller, since, period.step),
        app.service.tasks_for_review(&visit.caller, &open, None, 1),
    )?;
    let labels = period.labels(since);
    let in_step = |step| ruled.iter().filter(move |group| usize::try_from(group.step) == Ok(step));
    let latest = |call| {
        let calls = ruled.iter().filter(|group| judge_call(group) == Some(call));
        calls.map(|group| group.latest).max().map(When)
    };
    Ok(render(&OverviewPage {
        visit,
        periods: &PERIODS,
        period,
        waiting: Count(waiting.unwrap_or_default()),
        oldest: queue.tasks.first().map(|task| When(task.created_at())),
        ruled: Count(sum(ruled.iter())),
        held: Count(sum(ruled.iter().filter(|group| group.phase == Phase::Held.as_str()))),
        median_wait: waits.median.map(roughly),
        long_wait: waits.ninetieth_percentile.map(roughly),
        verdicts: Columns::new(&VERDICTS, &labels, |step, phase| {
            sum(in_step(step).filter(|group| group.phase == phase))
        }),
        judge_calls: Columns::new(&JUDGE_CALLS, &labels, |step, call| {
            sum(in_step(step).filter(|group| judge_call(group) == Some(call)))
        }),
        last_answer: latest("answered"),
        last_outage: latest("failed"),
        waits: wait_bars(waits),
        agents: ranking(agents),
        rules: ranking(rules),
    }))
}

impl Period {
    /// Steps begin on round times, and the last is the one under way.
    fn start(&self) -> Result<Timestamp> {
        let (now, step) = (Timestamp::now().as_second(), self.step.as_secs());
        Timestamp::from_second((now / step + 1 - i64::from(self.steps)) * step)
            .map_err(Error::internal)
    }

    fn labels(&self, start: Timestamp) -> Vec<String> {
        let format = if self.step.as_hours() < 24 { "%b %-d, %H:%M" } else { "%b %-d" };
        (0..self.steps)
            .map(|index| (start + self.step * index).strftime(format).to_string())
            .collect()
    }
}

/// The series of [`JUDGE_CALLS`] that these rulings belong to, if they are the judge's.
fn judge_call(group: &Ruled) -> Option<&'static str> {
    match group.basis.as_str() {
        "judge" | "unreadable_part" | "redacted" => Some("answered"),
        "judge_unavailable" => Some("failed"),
        _ => None,
    }
}

fn sum<'a>(groups: impl Iterator<Item = &'a Ruled>) -> i64 {
    groups.map(|group| group.count).sum()
}

fn ranking(tallies: Vec<Tally>) -> Vec<Bar> {
    Bar::all(tallies.into_iter().map(|Tally { name, count }| (name, count)).collect())
}

fn wait_bars(waits: Waits) -> Vec<Bar> {
    let bounds = Waits::BOUNDS.map(|seconds| roughly(SignedDuration::from_secs(seconds.into())));
    let labels = bounds.iter().map(|bound| format!("Under {bound}")).chain(["Longer".to_owned()]);
    Bar::all(labels.zip(waits.counts).collect())
}
