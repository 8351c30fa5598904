//! Writing JSON and event streams.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use axum::http::HeaderValue;
use axum::http::header::CONTENT_TYPE;
use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Response, Sse};
use futures_util::{Stream, StreamExt};

use crate::domain::text::visible_json;

/// The Python SDK's client gives up after five silent seconds.
const KEEP_ALIVE: Duration = Duration::from_secs(2);

pub(super) fn json(text: impl Into<String>) -> Response {
    let mut response = Response::new(Body::from(text.into()));
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

/// A stream of JSON documents. An `Err` is sent as an event named `error`.
pub(super) fn events(
    documents: impl Stream<Item = Result<String, String>> + Send + 'static,
) -> Response {
    let events = documents.map(|document| {
        Ok::<_, Infallible>(match document {
            Ok(text) => Event::default().data(visible_json(&text)),
            Err(text) => Event::default().event("error").data(visible_json(&text)),
        })
    });
    let stream = Sse::new(events).keep_alive(KeepAlive::new().interval(KEEP_ALIVE));
    ([("x-accel-buffering", "no")], stream).into_response()
}
