//! The queue and the history.

use askama::Template;
use axum::extract::State;
use axum::response::Response;
use futures_util::StreamExt;

use super::filter::Filter;
use super::markup::{Count, Marked, render};
use super::row::{Group, Row};
use super::visit::Visit;
use crate::api::extract::Query;
use crate::api::{App, reply};
use crate::domain::Phase;
use crate::service::{Result, TaskFilter};

pub(super) const QUEUE_PAGE: u16 = 100;
const HISTORY_PAGE: u16 = 50;

#[derive(Template)]
#[template(path = "queue.html")]
struct QueuePage {
    visit: Visit,
    filter: Filter,
    groups: Vec<Group>,
    /// Counted for the first page only.
    total: Option<Count>,
    next: Option<String>,
}

#[derive(Template)]
#[template(path = "history.html")]
struct HistoryPage {
    visit: Visit,
    filter: Filter,
    rows: Vec<Row>,
    next: Option<String>,
}

pub(super) async fn queue(
    State(app): State<App>,
    visit: Visit,
    Query(filter): Query<Filter>,
) -> Result<Response> {
    let held = TaskFilter { phase: Some(Phase::Held), ..filter.tasks()? };
    let (page, total) =
        app.service.tasks_for_review(&visit.caller, &held, filter.cursor()?, QUEUE_PAGE).await?;
    let groups = Group::all(&page.tasks, &visit.caller.name);
    let next = page.next.is_some().then(|| filter.page(page.next));
    Ok(render(&QueuePage { visit, filter, groups, total: total.map(Count), next }))
}

pub(super) async fn history(
    State(app): State<App>,
    visit: Visit,
    Query(filter): Query<Filter>,
) -> Result<Response> {
    let (tasks, after) = (filter.tasks()?, filter.cursor()?);
    let page = app.service.history(&visit.caller, &tasks, after, HISTORY_PAGE).await?;
    let rows = page.tasks.iter().map(|task| Row::new(task, &visit.caller.name)).collect();
    let next = page.next.is_some().then(|| filter.page(page.next));
    Ok(render(&HistoryPage { visit, filter, rows, next }))
}

/// Says only that it is time to look again: the page then fetches itself.
pub(super) async fn changes(State(app): State<App>, visit: Visit) -> Response {
    reply::events(app.service.queue_changes(visit.session).map(|()| Ok("{}".to_owned())))
}
