//! `/metrics`, for admins and the scraper.

use axum::Router;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::IntoResponse;
use axum::routing::get;

use super::App;
use super::extract::tokens;
use crate::service::Result;
use crate::telemetry::metrics;

pub(super) fn routes() -> Router<App> {
    Router::new().route("/metrics", get(scrape))
}

async fn scrape(State(app): State<App>, headers: HeaderMap) -> Result<impl IntoResponse> {
    let document = app.service.metrics(&tokens(&headers)?).await?;
    Ok(([(CONTENT_TYPE, metrics::CONTENT_TYPE), (CACHE_CONTROL, "no-store")], document))
}
