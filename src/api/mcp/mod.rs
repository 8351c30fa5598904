//! MCP over streamable HTTP. It keeps no session, so any replica serves any request.

mod messages;
mod report;
mod tasks;
mod tools;

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::{FromRequest, Request, State};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use jsonrpsee::types::Id;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use url::Url;

use super::body::MAX_BODY_BYTES;
use super::extract::{JsonText, admit};
use super::{App, jsonrpc};
use crate::load::exchange::Carrier;
use crate::service::Result;
use tools::Tools;

pub(super) fn routes(public_url: &Url) -> Router<App> {
    let (scheme, host) = (public_url.scheme(), public_url.host_str().unwrap_or_default());
    let port = public_url.port_or_known_default().unwrap_or_default();
    // rmcp's default takes only a loopback Host, which shuts out proxies and containers. What it
    // guards against, a page that rebinds its name, is stopped by the check of Origin instead.
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_allowed_origins([format!("{scheme}://{host}:{port}")])
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(MAX_BODY_BYTES);
    let handler = async move |State(app), request| {
        let served = serve(app, config, request).await;
        served.unwrap_or_else(|error| jsonrpc::failure(&Id::Null, error))
    };
    Router::new().route("/mcp", post(handler))
}

async fn serve(app: App, config: StreamableHttpServerConfig, request: Request) -> Result<Response> {
    let caller = admit(&app, request.headers()).await?;
    let (mut head, body) = request.into_parts();
    let JsonText(body) =
        JsonText::from_request(Request::from_parts(head.clone(), body), &app).await?;
    // rmcp keeps the headers with the request, which it may log.
    head.headers.remove("authorization");
    head.headers.remove("x-a2a-key");

    let carrier = Carrier::of_this_request();
    let tools = Tools { service: app.service, caller, body: body.as_str().into(), carrier };
    let sessions = Arc::new(NeverSessionManager::default());
    let transport = StreamableHttpService::new(move || Ok(tools.clone()), sessions, config);
    Ok(transport.handle(Request::from_parts(head, Body::from(body))).await.into_response())
}
