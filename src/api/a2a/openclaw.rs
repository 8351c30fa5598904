//! For OpenClaw's built-in A2A channel, which tells its model "sent" of any task and passes on
//! only the message of a JSON-RPC error under HTTP 200.

use axum::Router;
use axum::extract::{Request, State};
use axum::response::Response;
use axum::routing::post;

use super::{App, Call, Dialect, render};
use crate::api::extract::{Path, arguments};
use crate::api::jsonrpc::{self, Envelope};
use crate::api::reply;
use crate::domain::text::quoted;
use crate::domain::{Name, Phase, Task};
use crate::service::{Error, ErrorKind, Result, Wait};

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/a2a/openclaw", post(async |State(app), request| serve(app, None, request).await))
        .route(
            "/agents/{name}/a2a/openclaw",
            post(async |State(app), Path(name), request| serve(app, Some(name), request).await),
        )
}

async fn serve(app: App, recipient: Option<Name>, request: Request) -> Result<Response> {
    let (caller, body) = jsonrpc::receive(&app, request).await?;
    let outcome = async {
        let envelope = Envelope::read(&body)?;
        if !["SendMessage", "message/send"].contains(&envelope.method()) {
            return Err(Error::new(ErrorKind::UnknownMethod, "this route takes only SendMessage"));
        }
        let call = Call { app, caller, dialect: Dialect::V1, recipient };
        let (task, _) = call.submit(arguments(envelope.params())?, Some(Wait::ForVerdict)).await?;
        match objection(&task) {
            Some(message) => Err(Error::new(ErrorKind::NotSealed, message)),
            None => render::sent(&task, Dialect::V1, Some(0)),
        }
    };
    Ok(reply::json(jsonrpc::response(&Envelope::id_in(&body), outcome.await)))
}

/// What the model must be told, unless "sent" is true enough.
fn objection(task: &Task) -> Option<String> {
    let what = match task.state().phase() {
        Phase::Sent if task.is_over_budget() => render::OVER_BUDGET,
        Phase::Sealed | Phase::Sent | Phase::Completed => return None,
        Phase::Held | Phase::Unpaired => {
            "HOLD_888: this is held for a person to decide. Do not proceed, and do not send it again."
        }
        Phase::Voided => "VOID: this is refused. Do not proceed.",
        Phase::Submitted => "There is no verdict yet. Do not proceed.",
        Phase::Canceled | Phase::Failed => "This has ended without approval or answer.",
    };
    let grounds = task.state().grounds();
    let why = grounds.map(|by| by.reason.as_deref().map_or_else(|| by.basis.to_string(), quoted));
    Some(format!(
        "{what} Task {}{}",
        task.id,
        why.map(|why| format!(": {why}")).unwrap_or_default()
    ))
}
