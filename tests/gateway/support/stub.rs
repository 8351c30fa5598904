//! Servers on loopback that answer as a test tells them to.

use std::sync::Arc;

use axum::Router;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::{eventually, text};

#[derive(Debug, Clone)]
pub struct Received {
    pub path: String,
    pub headers: HeaderMap,
    pub text: String,
    pub body: Value,
}

pub struct Stub {
    pub url: String,
    received: Arc<Mutex<Vec<Received>>>,
    _server: AbortOnDropHandle<()>,
}

impl Stub {
    pub async fn start<F, R>(answer: impl Fn(Received) -> F + Clone + Send + Sync + 'static) -> Self
    where
        F: Future<Output = R> + Send,
        R: IntoResponse,
    {
        let received = Arc::<Mutex<Vec<Received>>>::default();
        let record = received.clone();
        let handler = async move |uri: Uri, headers: HeaderMap, text: String| {
            let request = Received {
                path: uri.path().into(),
                headers,
                body: text.parse().unwrap_or_default(),
                text,
            };
            record.lock().push(request.clone());
            answer(request).await.into_response()
        };
        let router =
            Router::new().fallback(handler).layer(axum::extract::DefaultBodyLimit::disable());
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server = tokio::spawn(async { axum::serve(listener, router).await.unwrap() });
        Self { url, received, _server: AbortOnDropHandle::new(server) }
    }

    pub async fn accepting() -> Self {
        Self::start(async |_| StatusCode::OK).await
    }

    pub fn received(&self) -> Vec<Received> {
        self.received.lock().clone()
    }

    /// All requests, once there are at least so many.
    pub async fn wait_for(&self, count: usize) -> Vec<Received> {
        eventually("requests", async || Some(self.received()).filter(|all| all.len() >= count))
            .await
    }
}

/// An `http` judge whose verdict is the first word of the candidate, so `SEAL this` is sealed.
pub struct Judge {
    pub stub: Stub,
    state: watch::Sender<State>,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Answering,
    Stalled,
    Failing,
}

impl Judge {
    pub async fn start() -> Self {
        let (state, current) = watch::channel(State::Answering);
        let answer = move |request: Received| Self::answer(request, current.clone());
        Self { stub: Stub::start(answer).await, state }
    }

    async fn answer(request: Received, mut state: watch::Receiver<State>) -> Response {
        if !state
            .wait_for(|state| *state != State::Stalled)
            .await
            .is_ok_and(|state| *state == State::Answering)
        {
            return StatusCode::INTERNAL_SERVER_ERROR.into_response();
        }
        let verdict = text(&request.body["candidate"]).split_whitespace().next();
        axum::Json(
            json!({"verdict": verdict, "reason": "Neither SEAL nor VOID nor HOLD_888 is prose."}),
        )
        .into_response()
    }

    /// Keeps every call waiting until `recover`.
    pub fn stall(&self) {
        self.state.send_replace(State::Stalled);
    }

    pub fn fail(&self) {
        self.state.send_replace(State::Failing);
    }

    pub fn recover(&self) {
        self.state.send_replace(State::Answering);
    }

    pub fn calls(&self) -> usize {
        self.stub.received().len()
    }
}
