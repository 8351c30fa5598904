//! Routes that need no credential, apart from the agent card.

use axum::extract::State;
use axum::http::header::CACHE_CONTROL;
use axum::routing::get;
use axum::{Json, Router};
use serde_json::{Value, json};

use super::App;
use crate::service::Result;

pub(super) fn routes(app: &App) -> Router<App> {
    let jwks = ([(CACHE_CONTROL, "public, max-age=300")], Json(app.service.public_keys().clone()));
    Router::new()
        .route("/health", get(health))
        .route("/ready", get(ready))
        .route("/.well-known/jwks.json", get(jwks))
}

/// The process is up. A restart would not mend a database, so that is left to `/ready`.
async fn health() -> Json<Value> {
    Json(json!({"status": "healthy", "version": env!("CARGO_PKG_VERSION")}))
}

async fn ready(State(app): State<App>) -> Result<Json<Value>> {
    app.service.check_ready().await?;
    Ok(Json(json!({"status": "ready"})))
}
