//! The HTTP+JSON binding.

use axum::Router;
use axum::extract::{FromRequestParts, Request};
use axum::http::header::{ACCEPT, CACHE_CONTROL, CONTENT_TYPE};
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method};
use axum::middleware::{Next, from_fn};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use futures_util::StreamExt;
use serde::Deserialize;

use super::operations::Items;
use super::request::{PushConfig, PushConfigRequest, TaskRequest, Text};
use super::{App, Call, Dialect};
use crate::api::error::rest_body;
use crate::api::extract::{Body, Path, Query, admit};
use crate::api::reply;
use crate::domain::Name;
use crate::service::{Error, ErrorKind, Result};

const MEDIA_TYPE: &str = "application/a2a+json";

pub(super) fn routes() -> Router<App> {
    let routes = Router::new()
        .route(
            "/message:send",
            post(async |call: Call, Body(request)| call.send(request).await.map(Reply)),
        )
        .route(
            "/message:stream",
            post(async |call: Call, Body(request)| call.stream(request).await.map(events)),
        )
        .route(
            "/tasks",
            get(async |call: Call, Query(request)| call.list(request).await.map(Reply)),
        )
        .route("/tasks/{id}", get(task).post(task))
        .route(
            "/tasks/{id}/pushNotificationConfigs",
            get(list_push_configs).post(create_push_config),
        )
        .route("/tasks/{id}/pushNotificationConfigs/{config}", get(push_config).delete(push_config))
        .route("/extendedAgentCard", get(extended_card))
        .route_layer(from_fn(mirror_media_type));
    Router::new().nest("/a2a/rest", routes.clone()).nest("/a2a/rest/{tenant}", routes)
}

/// The parameters of a path, which may or may not start with a tenant.
#[derive(Default, Deserialize)]
#[serde(default)]
struct InPath {
    tenant: Option<Name>,
    id: String,
    config: String,
}

impl FromRequestParts<App> for Call {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let caller = admit(app, &parts.headers).await?;
        let Path(InPath { tenant, .. }) = Path::from_request_parts(parts, app).await?;
        Ok(Self {
            app: app.clone(),
            recipient: tenant,
            caller,
            dialect: Dialect::only_v1(&parts.headers, &parts.uri)?,
        })
    }
}

/// A router cannot match a suffix of a parameter, so `:cancel` and `:subscribe` are split off here.
async fn task(
    call: Call,
    method: Method,
    Path(InPath { id: path, .. }): Path<InPath>,
    Query(mut request): Query<TaskRequest>,
) -> Result<Response> {
    let (id, verb) = path.rsplit_once(':').unwrap_or((&path, ""));
    request.id = Text(Some(id.to_owned()));
    match (verb, method == Method::POST) {
        ("", false) => Ok(Reply(call.get(request).await?).into_response()),
        ("cancel", true) => Ok(Reply(call.cancel(request).await?).into_response()),
        ("subscribe", _) => call.subscribe(request).await.map(events),
        ("" | "cancel", _) => Err(Error::new(
            ErrorKind::WrongHttpMethod,
            "get a task with GET, and cancel it with POST",
        )),
        _ => Err(Error::task_not_found()),
    }
}

async fn create_push_config(
    call: Call,
    Path(InPath { id, .. }): Path<InPath>,
    Body(mut config): Body<PushConfig>,
) -> Result<Reply> {
    if config.task_id.0.replace(id.clone()).is_some_and(|in_body| in_body != id) {
        return Err(Error::invalid("the body's taskId is not the one in the path"));
    }
    call.create_push_config(config).await.map(Reply)
}

async fn list_push_configs(
    call: Call,
    Path(InPath { id, .. }): Path<InPath>,
    Query(mut request): Query<PushConfigRequest>,
) -> Result<Reply> {
    request.task_id = Text(Some(id));
    call.list_push_configs(request).await.map(Reply)
}

async fn push_config(
    call: Call,
    method: Method,
    Path(InPath { id: task_id, config: id, .. }): Path<InPath>,
    Query(mut request): Query<PushConfigRequest>,
) -> Result<Reply> {
    (request.task_id, request.id) = (Text(Some(task_id)), Text(Some(id)));
    match method {
        Method::DELETE => call.delete_push_config(request).await.map(Reply),
        _ => call.get_push_config(request).await.map(Reply),
    }
}

async fn extended_card(
    call: Call,
    Query(request): Query<TaskRequest>,
) -> Result<impl IntoResponse> {
    Ok(([(CACHE_CONTROL, "private, max-age=300")], Reply(call.extended_card(request).await?)))
}

struct Reply(String);

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        reply::json(self.0)
    }
}

fn events(items: Items) -> Response {
    reply::events(items.map(|item| item.map_err(|error| rest_body(&error).to_string())))
}

/// A2A's own media type goes to callers who name it. Others may know only plain JSON.
async fn mirror_media_type(request: Request, next: Next) -> Response {
    let named = [CONTENT_TYPE, ACCEPT]
        .iter()
        .filter_map(|name| request.headers().get(name)?.to_str().ok())
        .any(|value| value.contains(MEDIA_TYPE));
    let mut response = next.run(request).await;
    if named
        && let Some(own) =
            response.headers_mut().get_mut(CONTENT_TYPE).filter(|own| *own == "application/json")
    {
        *own = HeaderValue::from_static(MEDIA_TYPE);
    }
    response
}
