//! Agent to agent: what A2A has no operation for. Sending is A2A's own.

pub mod directory;
pub mod inbox;
mod view;

use utoipa_axum::router::OpenApiRouter;

pub use view::MessageView;

use super::App;

pub(super) fn routes() -> OpenApiRouter<App> {
    directory::routes().merge(inbox::routes())
}
