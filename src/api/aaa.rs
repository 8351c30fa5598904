//! The AAA dialect: JSON-RPC bodies on fixed paths, with errors under their HTTP status.

use axum::Router;
use axum::extract::{Request, State};
use axum::response::Response;
use axum::routing::{get, post};
use jsonrpsee::types::Id;
use serde::Serialize;

use super::a2a::{Call, Dialect, SendRequest, TaskRequest, WireTask, encode};
use super::extract::{Path, arguments, task_id};
use super::jsonrpc::{self, Envelope};
use super::{App, reply};
use crate::service::{Error, ErrorKind, Result};

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/a2a/message/send", post(send))
        .route("/a2a/message/stream", post(stream))
        .route("/a2a/tasks/{id}", get(poll).post(poll))
        .route("/a2a/tasks/{id}/cancel", post(cancel))
        .route("/a2a/tasks/{id}/subscribe", get(subscribe).post(subscribe))
}

async fn send(State(app): State<App>, request: Request) -> Response {
    serve(app, request, async |call, body| {
        let envelope = Envelope::read(body)?;
        // One shipped client sends every method to this path.
        let result = match envelope.method() {
            "GetTask" | "tasks/get" => call.get(arguments(envelope.params())?).await,
            "CancelTask" | "tasks/cancel" => call.cancel(arguments(envelope.params())?).await,
            _ => call.send(message_in(&envelope)?).await,
        };
        Ok(success(&envelope.id(), result?))
    })
    .await
}

async fn stream(State(app): State<App>, request: Request) -> Response {
    serve(app, request, async |call, body| {
        let envelope = Envelope::read(body)?;
        Ok(jsonrpc::events(envelope.id(), call.stream(message_in(&envelope)?).await?))
    })
    .await
}

async fn subscribe(State(app): State<App>, Path(id): Path<String>, request: Request) -> Response {
    serve(app, request, async |call, body| {
        Ok(jsonrpc::events(Envelope::id_in(body), call.subscribe(TaskRequest::of(id)).await?))
    })
    .await
}

async fn poll(State(app): State<App>, Path(id): Path<String>, request: Request) -> Response {
    /// To a poll with no envelope, clients differ: one reads the body as the task, another
    /// reads its `result`.
    #[derive(Serialize)]
    struct BothReadings<'a> {
        jsonrpc: &'static str,
        #[serde(flatten)]
        task: &'a WireTask<'a>,
        result: &'a WireTask<'a>,
    }
    serve(app, request, async |call, body| {
        let task = call.task(task_id(&id)?).await?;
        let task = &WireTask::new(&task, Dialect::Aaa, None);
        match Envelope::id_in(body) {
            Id::Null => {
                Ok(reply::json(encode(&BothReadings { jsonrpc: "2.0", task, result: task })?))
            }
            id => Ok(success(&id, encode(task)?)),
        }
    })
    .await
}

async fn cancel(State(app): State<App>, Path(id): Path<String>, request: Request) -> Response {
    /// The task, and beside its fields the dialect's own form.
    #[derive(Serialize)]
    struct Canceled<'a> {
        #[serde(flatten)]
        fields: &'a WireTask<'a>,
        success: bool,
        message: &'static str,
        task: &'a WireTask<'a>,
    }
    serve(app, request, async |call, body| {
        let task = call.canceled(task_id(&id)?).await?;
        let task = &WireTask::new(&task, Dialect::Aaa, None);
        let result = Canceled { fields: task, success: true, message: "Task cancelled", task };
        Ok(success(&Envelope::id_in(body), encode(&result)?))
    })
    .await
}

/// On these routes the path says what is wanted, so any method name will do for a send.
fn message_in(envelope: &Envelope) -> Result<SendRequest> {
    arguments(envelope.params()).map_err(|error| {
        let names_a_send = envelope.method().to_ascii_lowercase().contains("message");
        if names_a_send || envelope.params().contains(r#""message""#) {
            return error;
        }
        Error::new(ErrorKind::UnknownMethod, "this route takes SendMessage, GetTask and CancelTask")
    })
}

fn success(id: &Id, result: String) -> Response {
    reply::json(jsonrpc::response(id, Ok(result)))
}

async fn serve(
    app: App,
    request: Request,
    handle: impl AsyncFnOnce(Call, &str) -> Result<Response>,
) -> Response {
    match jsonrpc::receive(&app, request).await {
        Ok((caller, body)) => {
            handle(Call { app, caller, dialect: Dialect::Aaa, recipient: None }, &body)
                .await
                .unwrap_or_else(|error| jsonrpc::failure(&Envelope::id_in(&body), error))
        }
        Err(error) => jsonrpc::failure(&Id::Null, error),
    }
}
