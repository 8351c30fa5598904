//! What every request passes through: its id, its place in its caller's share, and its record.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{Request, State};
use axum::http::{HeaderName, HeaderValue, Version};
use axum::middleware::Next;
use axum::response::Response;
use http_body::{Frame, SizeHint};
use opentelemetry::trace::Status;
use tracing::{Instrument, Level, Span};
use tracing_opentelemetry::OpenTelemetrySpanExt;

use crate::domain::text::shortened;
use crate::load::exchange::Exchange;
use crate::load::{Claim, Resource, SMALL_BODY_BYTES};
use crate::telemetry::metrics::{METRICS, Route};
use crate::telemetry::{REQUEST, traces};

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

pub(super) async fn oversee(
    State(patience): State<Duration>,
    request: Request,
    next: Next,
) -> Response {
    let (started, id) = (Instant::now(), request_id(&request));
    let route = Route(request.extensions().get().cloned());
    let span = span(&request, &id, &route);
    // Without its query, where a sign-in link has its secret.
    let line = tracing::enabled!(target: REQUEST, Level::INFO)
        .then(|| format!("{} {}", request.method(), request.uri().path()));

    let multiplexed = request.version() >= Version::HTTP_2;
    let exchange = Exchange::new(
        patience,
        if multiplexed { Resource::Requests } else { Resource::Connections },
    );
    let mut response = exchange.clone().run(next.run(request)).instrument(span.clone()).await;
    let (seat, status, took) = (exchange.take_seat(), response.status(), started.elapsed());

    let caller = seat.as_ref().map(|seat| seat.share.name.as_str());
    if let Some(line) = line {
        let (request, ms) = (&*shortened(&line, 200), took.as_micros() as f64 / 1000.0);
        let status = status.as_u16();
        span.in_scope(|| tracing::info!(target: REQUEST, request, caller, status, ms, "answered"));
    }
    if traces::are_on() {
        span.set_attribute("http.response.status_code", i64::from(status.as_u16()));
        span.set_attribute("aaa.caller", caller.unwrap_or_default().to_owned());
        if status.is_server_error() {
            span.set_status(Status::error(""));
        }
    }
    METRICS.answered(route, status.as_u16(), took);
    response.headers_mut().insert(REQUEST_ID, id);
    let is_small = response.size_hint().upper().is_some_and(|size| size <= SMALL_BODY_BYTES as u64);
    match seat {
        Some(seat) if !is_small => response.map(|body| Body::new(Seated { body, seat })),
        _ => response,
    }
}

/// A proxy's own id is kept, so that one search finds the request in both logs.
fn request_id(request: &Request) -> HeaderValue {
    let plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.:".contains(byte);
    let given = request.headers().get(REQUEST_ID).map(HeaderValue::as_bytes);
    let given = given.filter(|id| (1..=64).contains(&id.len()) && id.iter().all(plain));
    let fresh = const_hex::Buffer::<8>::new().const_format(&rand::random());
    // Copied, or it would keep the whole buffer that the request was read into.
    HeaderValue::from_bytes(given.unwrap_or(fresh.as_bytes()))
        .unwrap_or(HeaderValue::from_static(""))
}

fn span(request: &Request, id: &HeaderValue, route: &Route) -> Span {
    let span = tracing::error_span!(
        target: REQUEST,
        "request",
        request_id = id.to_str().ok(),
        otel.name = traces::are_on().then(|| format!("{} {}", request.method(), route.as_str())),
        otel.kind = traces::are_on().then_some("server"),
    );
    if traces::are_on() {
        let parent = request.headers().get(traces::HEADER).and_then(|header| header.to_str().ok());
        traces::continue_from(&span, parent.unwrap_or_default());
        span.set_attribute("http.request.method", request.method().to_string());
        span.set_attribute("http.route", route.as_str().to_owned());
    }
    span
}

/// A stream or a large answer. It is counted until the client has taken it.
struct Seated {
    body: Body,
    seat: Claim,
}

/// The server lets go of a body as soon as it has queued the last piece, so each large piece
/// carries its own claim.
struct Piece {
    bytes: Bytes,
    _claim: Claim,
}

impl AsRef<[u8]> for Piece {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl HttpBody for Seated {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        let polled = Pin::new(&mut self.body).poll_frame(context);
        let counted = |bytes: Bytes| match bytes.len() {
            ..=SMALL_BODY_BYTES => bytes,
            size => {
                let claim = self.seat.share.clone().overdraw(Resource::Bytes, size);
                Bytes::from_owner(Piece { bytes, _claim: claim })
            }
        };
        polled.map_ok(|frame| frame.map_data(counted))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
