//! Pairs of agents. A request is decided like any other hold.

use axum::Json;
use axum::extract::State;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::api::App;
use crate::api::extract::{Body, Caller};
use crate::domain::{Name, Task, TaskId};
use crate::service::{Pair, Result};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list, pair)).routes(routes!(revoke))
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Pairings {
    pub requests: Vec<PairingRequest>,
    pub pairs: Vec<PairView>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PairingRequest {
    pub code: String,
    pub id: TaskId,
    pub from: Name,
    pub to: Name,
    pub created_at: Timestamp,
    pub expires_at: Timestamp,
}

impl PairingRequest {
    fn of(task: &Task) -> Option<Self> {
        Some(Self {
            code: task.id.code(),
            id: task.id,
            from: task.sender().clone(),
            to: task.request.action.recipient.clone()?,
            created_at: task.created_at(),
            expires_at: task.state().expires_at()?,
        })
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PairView {
    pub agents: [Name; 2],
    pub since: Timestamp,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TwoAgents {
    pub agents: [Name; 2],
}

/// List open pairing requests, and the pairs
#[utoipa::path(get, path = "/pairings", responses((status = 200, body = Pairings)))]
async fn list(State(app): State<App>, Caller(caller): Caller) -> Result<Json<Pairings>> {
    let (requests, pairs) = app.service.pairings(&caller).await?;
    Ok(Json(Pairings {
        requests: requests.iter().filter_map(PairingRequest::of).collect(),
        pairs: pairs.into_iter().map(|Pair { agents, since }| PairView { agents, since }).collect(),
    }))
}

/// Pair two agents now
#[utoipa::path(post, path = "/pairings", request_body = TwoAgents, responses((status = 200, body = TwoAgents)))]
async fn pair(
    State(app): State<App>,
    Caller(caller): Caller,
    Body(two): Body<TwoAgents>,
) -> Result<Json<TwoAgents>> {
    app.service.pair(&caller, &two.agents).await?;
    Ok(Json(two))
}

/// End a pairing
#[utoipa::path(post, path = "/pairings/revoke", request_body = TwoAgents, responses((status = 200, body = TwoAgents)))]
async fn revoke(
    State(app): State<App>,
    Caller(caller): Caller,
    Body(two): Body<TwoAgents>,
) -> Result<Json<TwoAgents>> {
    app.service.unpair(&caller, &two.agents).await?;
    Ok(Json(two))
}
