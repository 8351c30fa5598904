//! Getting and redeeming receipts.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, HeaderValue};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::App;
use super::extract::{Body, Caller, Path, task_id};
use crate::domain::{Name, Part, TaskId};
use crate::service::Result;

pub const IDEMPOTENCY_KEY: &str = "idempotency-key";

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(receipt)).routes(routes!(redeem))
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Issued {
    /// A JWT, which the keys at `/.well-known/jwks.json` verify.
    pub receipt: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Redeem {
    pub receipt: String,
    /// What is about to be run.
    #[schema(value_type = Vec<Part>)]
    pub parts: crate::domain::Json,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Redeemed {
    pub task_id: TaskId,
    pub redeemed_by: Name,
    pub redeemed_at: Timestamp,
}

/// Get the receipt of one of the calling agent's sealed tasks
#[utoipa::path(get, path = "/receipts/{id}", params(("id" = TaskId, Path)), responses((status = 200, body = Issued)))]
async fn receipt(
    State(app): State<App>,
    Caller(caller): Caller,
    Path(id): Path<String>,
) -> Result<Json<Issued>> {
    Ok(Json(Issued { receipt: app.service.receipt(&caller, task_id(&id)?).await? }))
}

/// Spend a receipt, as any agent. Run the action only if this succeeds
#[utoipa::path(
    post, path = "/receipts/redeem", request_body = Redeem, responses((status = 200, body = Redeemed)),
    params(("Idempotency-Key" = Option<String>, Header, description = "A retry with the same key gets the first answer")),
)]
async fn redeem(
    State(app): State<App>,
    Caller(caller): Caller,
    headers: HeaderMap,
    Body(body): Body<Redeem>,
) -> Result<Json<Redeemed>> {
    let key = headers.get(IDEMPOTENCY_KEY).map(HeaderValue::as_bytes).filter(|key| !key.is_empty());
    let (task_id, redemption) =
        app.service.redeem(&caller, &body.receipt, Part::read_exactly(&body.parts)?, key).await?;
    Ok(Json(Redeemed { task_id, redeemed_by: redemption.by, redeemed_at: redemption.at }))
}
