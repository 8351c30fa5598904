//! The review queue, the history, and decisions.

use axum::Json;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::view::TaskView;
use crate::api::App;
use crate::api::error::{rest_body, with_status};
use crate::api::extract::{Body, Caller, Path, Query, page_size, task_id};
use crate::domain::{Name, Part, Phase, Principal, Task, TaskId};
use crate::service::{Cursor, ErrorKind, Grant, Result, TaskFilter};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(holds))
        .routes(routes!(rejudge_all))
        .routes(routes!(tasks))
        .routes(routes!(task))
        .routes(routes!(approve))
        .routes(routes!(reject))
        .routes(routes!(rejudge))
}

#[skip_serializing_none]
#[derive(Debug, Default, Serialize, Deserialize, utoipa::IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ListQuery {
    pub agent: Option<Name>,
    pub state: Option<Phase>,
    /// Made at or after this time.
    pub since: Option<Timestamp>,
    pub page_size: Option<u16>,
    pub page_token: Option<String>,
}

#[skip_serializing_none]
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskList {
    pub tasks: Vec<TaskView>,
    pub next_page_token: String,
    /// On the first page only.
    pub total_size: Option<i64>,
}

#[skip_serializing_none]
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct HoldList {
    pub holds: Vec<TaskView>,
    pub next_page_token: String,
    pub total_size: Option<i64>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Approve {
    pub reason: Option<String>,
    pub standing: Option<Grant>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Reject {
    pub reason: Option<String>,
    pub suggestion: Option<Vec<Part>>,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RejudgeAll {
    pub page_token: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RejudgeTally {
    pub sealed: u64,
    pub voided: u64,
    pub held: u64,
    pub unavailable: u64,
    pub next_page_token: String,
}

/// List tasks in any state, oldest first
#[utoipa::path(get, path = "/tasks", params(ListQuery), responses((status = 200, body = TaskList)))]
async fn tasks(
    State(app): State<App>,
    Caller(caller): Caller,
    Query(query): Query<ListQuery>,
) -> Result<Json<TaskList>> {
    let size = page_size(query.page_size)?;
    let filter = TaskFilter {
        sender: query.agent,
        phase: query.state,
        created_since: query.since,
        ..TaskFilter::default()
    };
    let after = Cursor::from_token(query.page_token.as_deref())?;
    let (page, total_size) = app.service.tasks_for_review(&caller, &filter, after, size).await?;
    let tasks = page.tasks.into_iter().map(TaskView::from).collect();
    Ok(Json(TaskList { tasks, next_page_token: Cursor::token(page.next), total_size }))
}

/// List open holds, oldest first
#[utoipa::path(get, path = "/holds", params(ListQuery), responses((status = 200, body = HoldList)))]
async fn holds(
    app: State<App>,
    caller: Caller,
    Query(query): Query<ListQuery>,
) -> Result<Json<HoldList>> {
    let Json(list) =
        tasks(app, caller, Query(ListQuery { state: Some(Phase::Held), ..query })).await?;
    Ok(Json(HoldList {
        holds: list.tasks,
        next_page_token: list.next_page_token,
        total_size: list.total_size,
    }))
}

/// Get a task whole
#[utoipa::path(get, path = "/tasks/{id}", params(("id" = TaskId, Path)), responses((status = 200, body = TaskView)))]
async fn task(
    State(app): State<App>,
    Caller(caller): Caller,
    Path(id): Path<String>,
) -> Result<Json<TaskView>> {
    Ok(Json(app.service.task_for_review(&caller, task_id(&id)?).await?.into()))
}

/// Approve a hold. Once it is decided the answer is 409, with the task
#[utoipa::path(post, path = "/tasks/{id}/approve", params(("id" = TaskId, Path)), request_body = Approve, responses((status = 200, body = TaskView)))]
async fn approve(
    State(app): State<App>,
    Caller(caller): Caller,
    Path(id): Path<String>,
    Body(body): Body<Approve>,
) -> Result<Response> {
    let id = task_id(&id)?;
    decided(&app, &caller, id, app.service.approve(&caller, id, body.reason, body.standing).await)
        .await
}

/// Reject a hold. Once it is decided the answer is 409, with the task
#[utoipa::path(post, path = "/tasks/{id}/reject", params(("id" = TaskId, Path)), request_body = Reject, responses((status = 200, body = TaskView)))]
async fn reject(
    State(app): State<App>,
    Caller(caller): Caller,
    Path(id): Path<String>,
    Body(body): Body<Reject>,
) -> Result<Response> {
    let id = task_id(&id)?;
    decided(&app, &caller, id, app.service.reject(&caller, id, body.reason, body.suggestion).await)
        .await
}

/// Ask the judge again about a hold that its outage caused
#[utoipa::path(post, path = "/tasks/{id}/rejudge", params(("id" = TaskId, Path)), responses((status = 200, body = TaskView)))]
async fn rejudge(
    State(app): State<App>,
    Caller(caller): Caller,
    Path(id): Path<String>,
) -> Result<Response> {
    let id = task_id(&id)?;
    decided(&app, &caller, id, app.service.rejudge(&caller, id).await).await
}

/// Ask the judge again about the holds that its outage caused, until `nextPageToken` is empty
#[utoipa::path(post, path = "/holds/rejudge", request_body = RejudgeAll, responses((status = 200, body = RejudgeTally)))]
async fn rejudge_all(
    State(app): State<App>,
    Caller(caller): Caller,
    Body(body): Body<RejudgeAll>,
) -> Result<Json<RejudgeTally>> {
    let done =
        app.service.rejudge_all(&caller, Cursor::from_token(body.page_token.as_deref())?).await?;
    Ok(Json(RejudgeTally {
        sealed: done.sealed,
        voided: done.voided,
        held: done.held,
        unavailable: done.unavailable,
        next_page_token: Cursor::token(done.next),
    }))
}

/// A reviewer who lost a race gets the task too, to see who decided what.
async fn decided(
    app: &App,
    caller: &Principal,
    id: TaskId,
    result: Result<Task>,
) -> Result<Response> {
    #[derive(Serialize)]
    struct Lost {
        #[serde(flatten)]
        error: Value,
        task: TaskView,
    }
    match result {
        Err(error) if error.kind == ErrorKind::Conflict => {
            let task = app.service.task_for_review(caller, id).await?.into();
            Ok(with_status(error.kind, Json(Lost { error: rest_body(&error), task })))
        }
        result => Ok(Json(TaskView::from(result?)).into_response()),
    }
}
