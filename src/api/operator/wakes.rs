//! How agents are woken, and hiring.

use axum::Json;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::api::App;
use crate::api::extract::{Body, Caller, Path};
use crate::domain::wake::Wake;
use crate::domain::{Name, TaskId};
use crate::service::{IssuedToken, Probe, Result};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(get, set, clear))
        .routes(routes!(test))
        .routes(routes!(hire))
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct WakeView {
    /// Null for an agent that only reads its inbox.
    pub wake: Option<Wake>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewHire {
    pub name: Name,
    pub description: Option<String>,
    pub wake: Option<Wake>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Proposed {
    #[serde(flatten)]
    pub issued: IssuedToken,
    /// The hold whose approval makes the token work.
    pub request: TaskId,
}

/// See how an agent is woken, without the secrets, as an admin
#[utoipa::path(get, path = "/agents/{name}/wake", params(("name" = Name, Path)), responses((status = 200, body = WakeView)))]
async fn get(
    State(app): State<App>,
    Caller(caller): Caller,
    Path(name): Path<Name>,
) -> Result<Json<WakeView>> {
    Ok(Json(WakeView { wake: app.service.wake(&caller, &name).await? }))
}

/// Set how an agent is woken, as an admin
#[utoipa::path(put, path = "/agents/{name}/wake", params(("name" = Name, Path)), request_body = Wake, responses((status = 200, body = WakeView)))]
async fn set(
    app: State<App>,
    caller: Caller,
    name: Path<Name>,
    Body(wake): Body<Wake>,
) -> Result<Json<WakeView>> {
    app.service.set_wake(&caller.0, &name.0, Some(wake)).await?;
    get(app, caller, name).await
}

/// Leave an agent to read its inbox, as an admin
#[utoipa::path(delete, path = "/agents/{name}/wake", params(("name" = Name, Path)), responses((status = 200, body = WakeView)))]
async fn clear(app: State<App>, caller: Caller, name: Path<Name>) -> Result<Json<WakeView>> {
    app.service.set_wake(&caller.0, &name.0, None).await?;
    get(app, caller, name).await
}

/// Test an agent's URL and credential without starting a run, as an admin
#[utoipa::path(post, path = "/agents/{name}/test", params(("name" = Name, Path)), responses((status = 200, body = Probe)))]
async fn test(
    State(app): State<App>,
    Caller(caller): Caller,
    Path(name): Path<Name>,
) -> Result<Json<Probe>> {
    app.service.test_agent(&caller, &name).await.map(Json)
}

/// Propose an agent for review, as an admin. The token is not shown again
#[utoipa::path(post, path = "/hires", request_body = NewHire, responses((status = 200, body = Proposed)))]
async fn hire(
    State(app): State<App>,
    Caller(caller): Caller,
    Body(NewHire { name, description, wake }): Body<NewHire>,
) -> Result<Json<Proposed>> {
    let (issued, request) = app.service.hire(&caller, name, description, wake).await?;
    Ok(Json(Proposed { issued, request: request.id }))
}
