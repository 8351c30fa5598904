//! The reviewer's console: pages rendered from `templates/`, which work without their script.

mod accounts;
mod action;
mod assets;
mod bulk;
mod chart;
mod controls;
mod decide;
mod filter;
mod guard;
mod lists;
mod markup;
mod overview;
mod root;
mod row;
mod sign_in;
mod task;
mod visit;

use axum::Router;
use axum::middleware::from_fn_with_state;
use axum::response::Redirect;
use axum::routing::{any, get, post};
use url::Url;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub use sign_in::SignInLink;

use super::App;
use crate::service::{Error, ErrorKind};

pub(super) fn routes(public_url: &Url) -> Router<App> {
    let not_found = async || Error::new(ErrorKind::NotFound, "there is no such page");
    Router::new()
        .route("/console", get(lists::queue))
        .route("/console/", get(lists::queue))
        .route("/console/changes", get(lists::changes))
        .route("/console/history", get(lists::history))
        .route("/console/outcomes", get(bulk::outcomes))
        .route("/console/holds/{decision}", post(bulk::decide))
        .route("/console/tasks/{id}", get(task::show))
        .route("/console/tasks/{id}/{choice}", post(decide::decide))
        .route("/console/overview", get(overview::show))
        .route("/console/controls", get(controls::show))
        .route("/console/halt", post(controls::halt))
        .route("/console/resume", post(controls::resume))
        .route("/console/standing-approvals/{id}/revoke", post(controls::revoke))
        .route("/console/accounts", get(accounts::show).post(accounts::create))
        .route("/console/accounts/rotate", post(accounts::rotate))
        .route("/console/accounts/test", post(accounts::test))
        .route("/console/accounts/{action}", post(accounts::act))
        .route("/console/sign-in", get(sign_in::show).post(sign_in::submit))
        .route("/console/sign-out", post(sign_in::sign_out))
        .route("/console/assets/{version}/{name}", get(assets::serve))
        .route("/console/{*unknown}", any(not_found))
        .route_layer(from_fn_with_state(public_url.clone(), guard::guard))
        .route("/", get(Redirect::to("console")))
}

/// What takes a bearer and no cookie, and answers in JSON.
pub(super) fn api_routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(sign_in::new_link))
}
