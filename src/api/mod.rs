//! The wire formats. Each is a thin codec over the one service layer, and decides nothing.

pub mod a2a;
mod aaa;
pub mod agents;
mod body;
pub mod console;
mod dev_tokens;
mod error;
mod extract;
mod jsonrpc;
mod mcp;
mod metrics;
mod openapi;
pub mod operator;
mod public;
pub mod receipts;
mod reply;
mod traffic;

use std::sync::Arc;

use axum::Router;
use axum::middleware::{from_fn_with_state, map_request};
use axum::response::IntoResponse;
use tower_http::catch_panic::CatchPanicLayer;

pub use dev_tokens::DEV_TOKENS;
pub use extract::MAX_PAGE_SIZE;

use crate::service::{Error, ErrorKind, Service};

/// What every handler is given.
#[derive(Clone)]
pub struct App {
    service: Arc<Service>,
    cards: Arc<a2a::Cards>,
}

pub fn router(service: Arc<Service>) -> anyhow::Result<Router> {
    let public_url = service.public_url();
    let cards = Arc::new(a2a::Cards::new(public_url, service.signing_key(), service.limits())?);
    let app = App { service: service.clone(), cards };
    let router = Router::new()
        .merge(public::routes(&app))
        .merge(metrics::routes())
        .merge(aaa::routes())
        .merge(a2a::routes(&app))
        .merge(openapi::serve(
            operator::routes()
                .merge(receipts::routes())
                .merge(agents::routes())
                .merge(console::api_routes()),
            public_url,
        )?)
        .merge(mcp::routes(public_url))
        .merge(console::routes(public_url))
        .fallback(async || Error::new(ErrorKind::NotFound, "there is no such route"))
        .method_not_allowed_fallback(async || {
            Error::new(ErrorKind::WrongHttpMethod, "this route does not take that HTTP method")
        })
        .layer((
            from_fn_with_state(service.limits().client_timeout, traffic::oversee),
            CatchPanicLayer::custom(|_| Error::internal("a handler panicked").into_response()),
            map_request(dev_tokens::reject_remote_dev_tokens),
        ));
    Ok(router.with_state(app))
}
