//! The API of reviewers and admins. The CLI reads and writes these same types.
//!
//! A request with an unknown field is refused: an approval must not mean less than its sender
//! thought, as one with a `suggestion` would.

pub mod accounts;
pub mod audit;
pub mod control;
pub mod pairing;
pub mod review;
pub mod view;
pub mod wakes;

use utoipa_axum::router::OpenApiRouter;

use super::App;
use crate::domain::AccountKind;

pub(super) fn routes() -> OpenApiRouter<App> {
    let routes = review::routes()
        .merge(control::routes())
        .merge(audit::routes())
        .merge(accounts::restore_routes())
        .merge(pairing::routes())
        .merge(wakes::routes())
        .nest("/agents", accounts::routes(AccountKind::Agent))
        .nest("/reviewers", accounts::routes(AccountKind::Reviewer));
    OpenApiRouter::new().nest("/operator", routes)
}
