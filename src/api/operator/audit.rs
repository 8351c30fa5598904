//! The audit log.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, TryStreamExt};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::api::App;
use crate::api::extract::{Caller, Query};
use crate::service::{CheckProgress, Result};

const JSON_LINES: &str = "application/jsonl";

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(checkpoint)).routes(routes!(export)).routes(routes!(check))
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct LatestCheckpoint {
    /// A JWT over the whole log so far.
    pub checkpoint: Option<String>,
}

#[skip_serializing_none]
#[derive(Debug, Default, Clone, Copy, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Period {
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

/// Get the log's latest signed checkpoint
#[utoipa::path(get, path = "/audit/checkpoint", responses((status = 200, body = LatestCheckpoint)))]
async fn checkpoint(
    State(app): State<App>,
    Caller(caller): Caller,
) -> Result<Json<LatestCheckpoint>> {
    Ok(Json(LatestCheckpoint { checkpoint: app.service.checkpoint(&caller).await? }))
}

/// Stream the signed blocks that cover a period, as JSON Lines
#[utoipa::path(get, path = "/audit/export", params(Period), responses((status = 200, body = String, content_type = JSON_LINES)))]
async fn export(
    State(app): State<App>,
    Caller(caller): Caller,
    Query(period): Query<Period>,
) -> Result<Response> {
    Ok(lines(app.service.export_log(&caller, period.since, period.until).await?))
}

/// Check every stored task against the log, streaming progress as JSON Lines
#[utoipa::path(get, path = "/audit/check", responses((status = 200, body = CheckProgress, content_type = JSON_LINES)))]
async fn check(State(app): State<App>, Caller(caller): Caller) -> Result<Response> {
    let progress = app.service.check_store(&caller).await?;
    Ok(lines(progress.map_ok(|progress| format!("{}\n", serde_json::json!(progress)))))
}

/// An error breaks the connection, so that a reader cannot take a part for the whole.
fn lines(text: impl Stream<Item = Result<String>> + Send + 'static) -> Response {
    ([(CONTENT_TYPE, JSON_LINES)], Body::from_stream(text)).into_response()
}
