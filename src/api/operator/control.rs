//! What seals without a reviewer: the rules, standing approvals, and the halt that stops both.

use axum::Json;
use axum::extract::State;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use uuid::Uuid;

use crate::api::App;
use crate::api::extract::{Body, Caller, Path};
use crate::domain::{Digest, Halt, StandingApproval};
use crate::service::{Result, RuleFileReport};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(rules))
        .routes(routes!(standing_approvals))
        .routes(routes!(revoke))
        .routes(routes!(current_halt, halt))
        .routes(routes!(resume))
}

/// With no active rules, `count` is 0 and the other fields are null or empty.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RulesStatus {
    pub count: usize,
    pub digest: Option<Digest>,
    pub loaded_at: Option<Timestamp>,
    /// The file, as this replica sees it.
    pub path: Option<String>,
    pub reload_error: Option<String>,
    pub source: Option<String>,
    /// The rules file of each running replica that has one.
    pub replicas: Vec<RuleFileReport>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct StandingList {
    pub standing_approvals: Vec<StandingApproval>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Revoked {
    pub id: Uuid,
}

/// Unlike the other requests it passes over unknown fields: no slip may keep a halt from working.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct HaltRequest {
    pub reason: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct HaltStatus {
    pub halt: Option<Halt>,
}

/// Say which rules are in force, and which file each replica has
#[utoipa::path(get, path = "/rules", responses((status = 200, body = RulesStatus)))]
async fn rules(State(app): State<App>, Caller(caller): Caller) -> Result<Json<RulesStatus>> {
    let rules = app.service.rules(&caller).await?;
    let (active, own_file) = (rules.active.as_ref(), rules.own_file.as_ref());
    Ok(Json(RulesStatus {
        count: active.map_or(0, |active| active.set.len()),
        digest: active.map(|active| active.set.digest()),
        loaded_at: active.map(|active| active.since),
        path: own_file.map(|file| file.path.clone()),
        reload_error: own_file.and_then(|file| file.error.clone()),
        source: active.map(|active| active.set.source().to_owned()),
        replicas: rules.files().cloned().collect(),
    }))
}

/// List the standing approvals that can still be used
#[utoipa::path(get, path = "/standing-approvals", responses((status = 200, body = StandingList)))]
async fn standing_approvals(
    State(app): State<App>,
    Caller(caller): Caller,
) -> Result<Json<StandingList>> {
    Ok(Json(StandingList { standing_approvals: app.service.standing_approvals(&caller).await? }))
}

/// End a standing approval
#[utoipa::path(post, path = "/standing-approvals/{id}/revoke", params(("id" = Uuid, Path)), responses((status = 200, body = Revoked)))]
async fn revoke(
    State(app): State<App>,
    Caller(caller): Caller,
    Path(id): Path<Uuid>,
) -> Result<Json<Revoked>> {
    app.service.revoke_standing_approval(&caller, id).await?;
    Ok(Json(Revoked { id }))
}

/// Say whether the gateway is halted
#[utoipa::path(get, path = "/halt", responses((status = 200, body = HaltStatus)))]
async fn current_halt(State(app): State<App>, Caller(caller): Caller) -> Result<Json<HaltStatus>> {
    Ok(Json(HaltStatus { halt: app.service.current_halt(&caller).await? }))
}

/// Stop all automatic approval and every redemption
#[utoipa::path(post, path = "/halt", request_body = HaltRequest, responses((status = 200, body = HaltStatus)))]
async fn halt(
    State(app): State<App>,
    Caller(caller): Caller,
    Body(body): Body<HaltRequest>,
) -> Result<Json<HaltStatus>> {
    Ok(Json(HaltStatus { halt: app.service.halt(&caller, body.reason).await? }))
}

/// Lift the halt, as an admin
#[utoipa::path(post, path = "/resume", responses((status = 200, body = HaltStatus)))]
async fn resume(State(app): State<App>, Caller(caller): Caller) -> Result<Json<HaltStatus>> {
    app.service.resume(&caller).await?;
    Ok(Json(HaltStatus { halt: None }))
}
