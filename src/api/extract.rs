//! Reading a request: its caller, body, path and query. Every refusal is a JSON error.

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::HeaderMap;
use axum::http::request::Parts;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::App;
use super::body::{self, MAX_BODY_BYTES};
use crate::domain::text::shortened;
use crate::domain::{Principal, TaskId, json};
use crate::service::{Error, ErrorKind, Result};

pub const MAX_PAGE_SIZE: u16 = 1000;

pub(super) struct Caller(pub Principal);

impl FromRequestParts<App> for Caller {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        admit(app, &parts.headers).await.map(Self)
    }
}

pub(super) async fn admit(app: &App, headers: &HeaderMap) -> Result<Principal> {
    app.service.admit(&tokens(headers)?).await
}

pub(super) fn tokens(headers: &HeaderMap) -> Result<Vec<&str>> {
    let values = |name: &'static str| headers.get_all(name).iter().filter_map(|v| v.to_str().ok());
    let bearers = values("authorization").filter_map(|value| {
        let (scheme, token) = value.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then_some(token)
    });
    let tokens: Vec<&str> = bearers
        .chain(values("x-a2a-key"))
        .map(str::trim)
        .filter(|token| !token.is_empty())
        .collect();
    if tokens.len() > 2 {
        return Err(Error::new(ErrorKind::Unauthenticated, "send each credential header once"));
    }
    Ok(tokens)
}

/// A body that is empty or else passes [`json::check`].
pub(super) struct JsonText(pub String);

impl<S: Sync> FromRequest<S> for JsonText {
    type Rejection = Error;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        let body = body::read(request, MAX_BODY_BYTES).await?;
        if body.trim_ascii().is_empty() {
            return Ok(Self(String::new()));
        }
        let text = json::check(&body).map_err(|error| {
            Error::new(ErrorKind::NotJson, format!("the body is not acceptable JSON: {error}"))
        })?;
        Ok(Self(text.to_owned()))
    }
}

/// Reads an operation's arguments from checked JSON. No text at all is `{}`.
pub(super) fn arguments<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T> {
    let text = if text.is_empty() { "{}" } else { text.trim_start() };
    if !text.starts_with('{') {
        return Err(Error::invalid("the arguments must be a JSON object"));
    }
    // Tracking the path costs as much as reading, so only a failure is read again with it.
    let tracked =
        |_| serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text));
    serde_json::from_str(text).or_else(tracked).map_err(|error| {
        let cause = error.inner().to_string();
        // The position is within the arguments, which is not where the caller would look.
        let cause =
            shortened(cause.rsplit_once(" at line ").map_or(&cause, |(cause, _)| cause), 300);
        Error::invalid(match error.path().iter().next() {
            Some(_) => format!("{}: {cause}", shortened(&error.path().to_string(), 100)),
            None => cause.into_owned(),
        })
    })
}

pub(super) struct Body<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = Error;

    async fn from_request(request: Request, state: &S) -> Result<Self> {
        arguments(&JsonText::from_request(request, state).await?.0).map(Self)
    }
}

#[derive(FromRequestParts)]
#[from_request(via(axum::extract::Path), rejection(Error))]
pub(super) struct Path<T>(pub T);

#[derive(FromRequestParts)]
#[from_request(via(axum::extract::Query), rejection(Error))]
pub(super) struct Query<T>(pub T);

impl From<axum::extract::rejection::PathRejection> for Error {
    fn from(rejection: axum::extract::rejection::PathRejection) -> Self {
        Self::invalid(shortened(&rejection.body_text(), 300).into_owned())
    }
}

impl From<axum::extract::rejection::QueryRejection> for Error {
    fn from(rejection: axum::extract::rejection::QueryRejection) -> Self {
        Self::invalid(shortened(&rejection.body_text(), 300).into_owned())
    }
}

pub(super) fn page_size(given: Option<u16>) -> Result<u16> {
    match given {
        None => Ok(100),
        Some(size @ 1..=MAX_PAGE_SIZE) => Ok(size),
        Some(_) => Err(Error::invalid(format!("pageSize must be from 1 to {MAX_PAGE_SIZE}"))),
    }
}

/// An id that this gateway could not have made is simply not found.
pub(super) fn task_id(text: &str) -> Result<TaskId> {
    text.parse().map_err(|_| Error::task_not_found())
}
