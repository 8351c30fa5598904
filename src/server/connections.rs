//! The cap on connections.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::Router;
use axum::body::Body;
use axum::http::header::CONNECTION;
use axum::http::{HeaderValue, Request, Version};
use axum::response::{IntoResponse, Response};
use axum_server::ConnectionShutdown;
use futures_util::future::{self, Either, TryFutureExt};
use hyper::body::Incoming;
use tower::{Service, service_fn};

use crate::service::{Error, ErrorKind};
use crate::telemetry::metrics::{Limit, METRICS};

/// Connections past the cap that are kept long enough to be told so. More are just closed.
const OVERFLOW: usize = 64;
/// Answered past the cap too, or a full replica would be restarted, and go unwatched.
const ALWAYS_SERVED: [&str; 2] = ["/health", "/metrics"];

pub(super) struct Connections {
    cap: usize,
    open: AtomicUsize,
}

/// Lives as long as its connection does.
struct Place {
    all: Arc<Connections>,
    past_cap: bool,
}

impl Connections {
    pub(super) fn up_to(cap: usize) -> Arc<Self> {
        Self { cap, open: AtomicUsize::new(0) }.into()
    }

    /// The service for a new connection.
    pub(super) fn accept(
        self: &Arc<Self>,
        mut router: Router,
    ) -> io::Result<
        impl Service<Request<Incoming>, Response = Response, Error = Infallible, Future: Send>
        + Clone
        + Send
        + use<>,
    > {
        let before = self.open.fetch_add(1, Ordering::Relaxed);
        METRICS.connections.inc();
        let place = Arc::new(Place { all: self.clone(), past_cap: before >= self.cap });
        if place.past_cap {
            METRICS.shed(Limit::Connections);
        }
        if before >= self.cap.saturating_add(OVERFLOW) {
            return Err(io::ErrorKind::QuotaExceeded.into());
        }
        Ok(service_fn(move |request: Request<Incoming>| {
            let is_last = place.ends_after(&request);
            let answer = if place.past_cap && !ALWAYS_SERVED.contains(&request.uri().path()) {
                let message = "the gateway has too many connections; try again";
                Either::Left(future::ok(
                    Error::new(ErrorKind::Unavailable, message).into_response(),
                ))
            } else {
                Either::Right(router.call(request.map(Body::new)))
            };
            answer.map_ok(move |mut response| {
                if is_last {
                    response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
                }
                response
            })
        }))
    }
}

impl Place {
    /// Whether the answer must say that the connection ends. Near the cap none is kept idle, so
    /// a caller who is being refused cannot sit on the last places.
    fn ends_after(&self, request: &Request<Incoming>) -> bool {
        if request.version() < Version::HTTP_2 {
            let Connections { cap, open } = &*self.all;
            return self.past_cap || open.load(Ordering::Relaxed) > cap - cap / 8;
        }
        if self.past_cap
            && let Some(connection) = request.extensions().get::<ConnectionShutdown>()
        {
            connection.graceful_shutdown();
        }
        false
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.all.open.fetch_sub(1, Ordering::Relaxed);
        METRICS.connections.dec();
    }
}
