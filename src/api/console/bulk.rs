//! Deciding rows of the queue: exactly the ids that the form names, each with its own outcome.

use askama::Template;
use axum::extract::State;
use axum::response::Response;
use futures_util::future::join_all;
use serde::Deserialize;

use super::lists::QUEUE_PAGE;
use super::markup::{Marked, render, sentence};
use super::row::{Row, fits_a_row};
use super::visit::{Form, Visit};
use crate::api::App;
use crate::api::extract::{Path, Query, task_id};
use crate::domain::{Principal, Task, TaskId};
use crate::service::{Error, Result};

/// A live page can grow past its first size.
const MAX_IDS: usize = 2 * QUEUE_PAGE as usize;

type Fields = Vec<(String, String)>;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Decision {
    Approve,
    Reject,
}

#[derive(Template)]
#[template(path = "outcomes.html")]
struct OutcomesPage {
    visit: Visit,
    summary: String,
    reports: Vec<Report>,
}

struct Report {
    id: TaskId,
    /// The task as it now stands, if it can be read.
    row: Option<Row>,
    /// Why the reviewer's decision was not taken.
    refusal: Option<Marked>,
}

pub(super) async fn decide(
    State(app): State<App>,
    visit: Visit,
    Path(decision): Path<Decision>,
    Form(fields): Form<Fields>,
) -> Result<Response> {
    let reason = fields.iter().find(|(name, _)| name == "reason").map(|(_, reason)| reason);
    let decide = async |id| {
        let result = decide_one(&app, &visit.caller, decision, id, reason.cloned()).await;
        Report::new(&app, &visit.caller, id, result).await
    };
    let reports = join_all(ids(&fields)?.into_iter().map(decide)).await;
    let refused = reports.iter().filter(|report| report.refusal.is_some()).count();
    let done = match decision {
        Decision::Approve => "approved",
        Decision::Reject => "rejected",
    };
    let summary = match refused {
        0 => format!("You {done} {}.", reports.len()),
        _ => format!("You {done} {} of {}.", reports.len() - refused, reports.len()),
    };
    Ok(render(&OutcomesPage { visit, summary, reports }))
}

/// What has become of some tasks. The live queue asks about the rows that have left it.
pub(super) async fn outcomes(
    State(app): State<App>,
    visit: Visit,
    Query(fields): Query<Fields>,
) -> Result<Response> {
    let look_up = async |id| {
        let task = app.service.task_for_review(&visit.caller, id).await;
        Report::new(&app, &visit.caller, id, task).await
    };
    let reports = join_all(ids(&fields)?.into_iter().map(look_up)).await;
    Ok(render(&OutcomesPage { visit, summary: "Outcomes".to_owned(), reports }))
}

async fn decide_one(
    app: &App,
    caller: &Principal,
    decision: Decision,
    id: TaskId,
    reason: Option<String>,
) -> Result<Task> {
    match decision {
        Decision::Reject => app.service.reject(caller, id, reason, None).await,
        Decision::Approve => {
            if !fits_a_row(&app.service.task_for_review(caller, id).await?.request.action) {
                return Err(Error::invalid(
                    "the queue shows only part of this action; open it to approve",
                ));
            }
            app.service.approve(caller, id, reason, None).await
        }
    }
}

impl Report {
    async fn new(app: &App, caller: &Principal, id: TaskId, result: Result<Task>) -> Self {
        let (task, refusal) = match result {
            Ok(task) => (Some(task), None),
            Err(error) => (app.service.task_for_review(caller, id).await.ok(), Some(error)),
        };
        let row = task.map(|task| Row::new(&task, &caller.name));
        Self { id, row, refusal: refusal.as_ref().map(sentence) }
    }
}

fn ids(fields: &Fields) -> Result<Vec<TaskId>> {
    let mut ids = Vec::new();
    for (_, text) in fields.iter().filter(|(name, _)| name == "id") {
        let id = task_id(text)?;
        if !ids.contains(&id) {
            ids.push(id);
        }
        if ids.len() > MAX_IDS {
            return Err(Error::invalid(format!("select at most {MAX_IDS} holds at once")));
        }
    }
    if ids.is_empty() { Err(Error::invalid("no hold was selected")) } else { Ok(ids) }
}
