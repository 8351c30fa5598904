//! The JSON-RPC binding, for 1.0 and 0.3.

use axum::Router;
use axum::extract::{Request, State};
use axum::response::Response;
use axum::routing::post;
use jsonrpsee::types::Id;
use serde::de::DeserializeOwned;

use super::{App, Call, Dialect, Extension};
use crate::api::error::spelling;
use crate::api::extract::{Path, arguments};
use crate::api::jsonrpc::{self, Envelope};
use crate::api::reply;
use crate::domain::Name;
use crate::domain::text::quoted;
use crate::service::{Error, ErrorKind, Result};

pub(super) fn routes() -> Router<App> {
    let own = post(|State(app), request| serve(app, None, request));
    let of_agent = post(|State(app), Path(name), request| serve(app, Some(name), request));
    Router::new()
        .route("/a2a", own.clone())
        .route("/a2a/", own)
        .route("/agents/{name}/a2a", of_agent.clone())
        .route("/agents/{name}/a2a/", of_agent)
}

async fn serve(app: App, recipient: Option<Name>, request: Request) -> Response {
    let version = Dialect::requested(request.headers(), request.uri());
    let extension = Extension::asked_in(request.headers());
    let (caller, body) = match jsonrpc::receive(&app, request).await {
        Ok(received) => received,
        Err(error) => return failure(&Id::Null, error),
    };
    let answer = async {
        let envelope = Envelope::read(&body)?;
        let call = Call { app, caller, recipient, dialect: dialect(version?, envelope.method())? };
        dispatch(call, &envelope).await
    };
    extension.confirm(answer.await.unwrap_or_else(|error| failure(&Envelope::id_in(&body), error)))
}

async fn dispatch(call: Call, envelope: &Envelope<'_>) -> Result<Response> {
    let params = envelope.params();
    let result = match envelope.method() {
        "SendMessage" | "message/send" => run(Call::send, call, params).await,
        "GetTask" | "tasks/get" => run(Call::get, call, params).await,
        "ListTasks" => run(Call::list, call, params).await,
        "CancelTask" | "tasks/cancel" => run(Call::cancel, call, params).await,
        "CreateTaskPushNotificationConfig" | "tasks/pushNotificationConfig/set" => {
            run(Call::create_push_config, call, params).await
        }
        "GetTaskPushNotificationConfig" | "tasks/pushNotificationConfig/get" => {
            run(Call::get_push_config, call, params).await
        }
        "ListTaskPushNotificationConfigs" | "tasks/pushNotificationConfig/list" => {
            run(Call::list_push_configs, call, params).await
        }
        "DeleteTaskPushNotificationConfig" | "tasks/pushNotificationConfig/delete" => {
            run(Call::delete_push_config, call, params).await
        }
        "GetExtendedAgentCard" | "agent/getAuthenticatedExtendedCard" => {
            run(Call::extended_card, call, params).await
        }
        "SendStreamingMessage" | "message/stream" => {
            return Ok(jsonrpc::events(envelope.id(), run(Call::stream, call, params).await?));
        }
        "SubscribeToTask" | "tasks/resubscribe" => {
            return Ok(jsonrpc::events(envelope.id(), run(Call::subscribe, call, params).await?));
        }
        other => Err(Error::new(
            ErrorKind::UnknownMethod,
            format!("there is no method {}", quoted(other)),
        )),
    };
    Ok(reply::json(jsonrpc::response(&envelope.id(), Ok(result?))))
}

/// Boxed, or every request would carry the state of the largest operation.
async fn run<P: DeserializeOwned, T, F: Future<Output = Result<T>>>(
    operation: impl FnOnce(Call, P) -> F,
    call: Call,
    params: &str,
) -> Result<T> {
    let running = Box::pin(operation(call, arguments(params)?));
    running.await
}

/// With no version given the method's name decides, since OpenClaw sends 1.0 methods without one.
fn dialect(version: Option<Dialect>, method: &str) -> Result<Dialect> {
    let named = if method.contains('/') { Dialect::V03 } else { Dialect::V1 };
    match version {
        Some(version) if version != named => {
            let message = format!("A2A {} has no method {}", version.version(), quoted(method));
            Err(Error::new(ErrorKind::UnknownMethod, message))
        }
        _ => Ok(named),
    }
}

/// The protocol's own errors go under HTTP 200, or stock clients would not read their codes.
/// The others, such as 401 and 503, are for HTTP clients and proxies to act on.
fn failure(id: &Id, error: Error) -> Response {
    if spelling(error.kind).is_standard() {
        reply::json(jsonrpc::response(id, Err(error)))
    } else {
        jsonrpc::failure(id, error)
    }
}
