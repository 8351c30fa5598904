//! Standard A2A. The operations are written once, over JSON; each binding only carries them.

mod card;
mod dialect;
mod grpc;
mod openclaw;
mod operations;
mod render;
mod request;
mod rest;
mod rpc;

use axum::Router;
use axum::extract::Request;
use axum::http::{HeaderMap, HeaderValue};
use axum::middleware::{Next, from_fn};
use axum::response::Response;

pub(super) use card::Cards;
pub(super) use dialect::Dialect;
pub(super) use operations::Call;
pub use render::push_notification;
pub(super) use render::{WireTask, encode};
pub(super) use request::{SendRequest, TaskRequest};

use super::App;

const VERDICT_EXTENSION: &str = "urn:aaa-gateway:verdict:v1";

pub(super) fn routes(app: &App) -> Router<App> {
    let confirming = from_fn(async |request: Request, next: Next| {
        Extension::asked_in(request.headers()).confirm(next.run(request).await)
    });
    // JSON-RPC confirms by itself, which spares the busiest route a layer.
    let layered = rest::routes().merge(grpc::routes(app.clone())).route_layer(confirming);
    layered.merge(rpc::routes()).merge(card::routes()).merge(openclaw::routes())
}

/// The verdict is in every task's metadata; a client that asks for it is told so, in the header
/// that it asked in.
struct Extension(Option<&'static str>);

impl Extension {
    fn asked_in(headers: &HeaderMap) -> Self {
        Self(["a2a-extensions", "x-a2a-extensions"].into_iter().find(|name| {
            let lists = headers.get_all(*name).iter().filter_map(|list| list.to_str().ok());
            lists.flat_map(|list| list.split(',')).any(|uri| uri.trim() == VERDICT_EXTENSION)
        }))
    }

    fn confirm(self, mut response: Response) -> Response {
        if let Some(name) = self.0 {
            response.headers_mut().insert(name, HeaderValue::from_static(VERDICT_EXTENSION));
        }
        response
    }
}
