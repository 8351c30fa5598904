//! The JSON-RPC envelope, which standard A2A and the AAA dialect share.

use axum::extract::{FromRequest, Request};
use axum::response::Response;
use futures_util::{Stream, StreamExt};
use jsonrpsee::types::{ErrorObjectOwned, Id, ResponsePayload};

use super::error::{spelling, with_status};
use super::extract::{JsonText, admit};
use super::{App, reply};
use crate::domain::Principal;
use crate::service::{Error, ErrorKind, Result};

/// The caller and the body of a request. The body is read only for a caller who is admitted.
pub(super) async fn receive(app: &App, request: Request) -> Result<(Principal, String)> {
    let caller = admit(app, request.headers()).await?;
    Ok((caller, JsonText::from_request(request, app).await?.0))
}

pub(super) struct Envelope<'a>(jsonrpsee::types::Request<'a>);

impl<'a> Envelope<'a> {
    pub(super) fn read(body: &'a str) -> Result<Self> {
        let refuse = |cause: &str| {
            let message = format!("the body is not a JSON-RPC 2.0 request: {cause}");
            Error::new(ErrorKind::BadEnvelope, message)
        };
        match body.trim_start().chars().next() {
            None => Err(Error::new(ErrorKind::NotJson, "the body is empty")),
            Some('[') => Err(refuse("batches are not served")),
            Some(_) => serde_json::from_str(body).map(Self).map_err(|_| {
                refuse(r#"it needs jsonrpc "2.0", a method, and a string or natural number as id"#)
            }),
        }
    }

    /// The id to answer a body with, as far as one can be read from it.
    pub(super) fn id_in(body: &str) -> Id<'static> {
        #[derive(serde::Deserialize)]
        struct WithId<'a> {
            #[serde(borrow)]
            id: Id<'a>,
        }
        let object = Some(body).filter(|body| body.trim_start().starts_with('{'));
        let read = object.and_then(|body| serde_json::from_str::<WithId>(body).ok());
        read.map_or(Id::Null, |read| read.id.into_owned())
    }

    pub(super) fn id(&self) -> Id<'static> {
        self.0.id().into_owned()
    }

    pub(super) fn method(&self) -> &str {
        self.0.method_name()
    }

    pub(super) fn params(&self) -> &str {
        self.0.params.as_ref().map_or("", |params| params.get())
    }
}

impl From<Error> for ErrorObjectOwned {
    fn from(error: Error) -> Self {
        let spelling = spelling(error.kind);
        Self::owned(spelling.rpc, error.message, Some(spelling.details()))
    }
}

/// The text of a response.
pub(super) fn response(id: &Id, outcome: Result<String>) -> String {
    // Nothing here can fail to serialise. The result is JSON already, and is not read again.
    match outcome {
        Ok(result) => {
            let id = serde_json::to_string(id).unwrap_or_default();
            [r#"{"jsonrpc":"2.0","id":"#, &id, r#","result":"#, &result, "}"].concat()
        }
        Err(error) => {
            let payload = ResponsePayload::<()>::error(error);
            serde_json::to_string(&jsonrpsee::types::Response::new(payload, id.clone()))
                .unwrap_or_default()
        }
    }
}

/// An error under its own HTTP status.
pub(super) fn failure(id: &Id, error: Error) -> Response {
    with_status(error.kind, reply::json(response(id, Err(error))))
}

/// An event stream in which each item is a whole response.
pub(super) fn events(
    id: Id<'static>,
    items: impl Stream<Item = Result<String>> + Send + 'static,
) -> Response {
    reply::events(items.map(move |item| {
        if item.is_ok() { Ok(response(&id, item)) } else { Err(response(&id, item)) }
    }))
}
