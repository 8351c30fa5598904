//! Reading a request to the console: who makes it, from where, and with what form.

use axum::extract::rejection::FormRejection;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::HeaderMap;
use axum::http::header::COOKIE;
use axum::http::request::Parts;
use cookie::Cookie;
use serde::de::DeserializeOwned;

use super::markup::{Marked, When};
use super::root::Root;
use crate::api::{App, body};
use crate::domain::text::shortened;
use crate::domain::{Halt, Principal, Role, Secret};
use crate::service::{Error, ErrorKind, Result};

pub(super) const SESSION_COOKIE: &str = "aaa_session";

/// The values of all cookies with the session's name. Another port of the host can add its own.
pub(super) fn get_session_cookies(headers: &HeaderMap) -> impl Iterator<Item = Secret> {
    (headers.get_all(COOKIE).iter())
        .flat_map(|header| Cookie::split_parse(String::from_utf8_lossy(header.as_bytes())))
        .flatten()
        .filter(|cookie| cookie.name() == SESSION_COOKIE)
        .map(|cookie| Secret::new(cookie.value()))
}

/// A signed-in reviewer's request, with what the frame of every page shows.
pub(super) struct Visit {
    pub caller: Principal,
    pub session: Secret,
    pub root: Root,
    pub halt: Option<HaltView>,
}

pub(super) struct HaltView {
    pub by: String,
    pub at: When,
    pub reason: Option<Marked>,
}

impl Visit {
    pub fn is_admin(&self) -> bool {
        self.caller.role == Role::Admin
    }
}

impl FromRequestParts<App> for Visit {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let root = Root::from(&parts.uri);
        let session = get_session_cookies(&parts.headers)
            .find(|session| root.key == Some(app.service.derive_origin_key(session)))
            .ok_or_else(|| Error::new(ErrorKind::Unauthenticated, "sign in first"))?;
        let caller = app.service.admit_session(&session).await?;
        let halt = app.service.current_halt(&caller).await?.map(|Halt { by, at, reason }| {
            HaltView { by: by.to_string(), at: When(at), reason: reason.map(Marked::line) }
        });
        Ok(Self { caller, session, root, halt })
    }
}

/// Someone who has yet to sign in.
pub(super) struct Stranger;

impl FromRequestParts<App> for Stranger {
    type Rejection = Error;

    async fn from_request_parts(_: &mut Parts, app: &App) -> Result<Self> {
        app.service.admit_stranger().map(|()| Self)
    }
}

pub(super) struct Form<T, const MAX_BYTES: usize = { 2 << 20 }>(pub T);

impl<S: Send + Sync, T: DeserializeOwned, const MAX_BYTES: usize> FromRequest<S>
    for Form<T, MAX_BYTES>
{
    type Rejection = Error;

    async fn from_request(request: Request, state: &S) -> Result<Self> {
        let (head, unread) = request.into_parts();
        let bytes = body::read(Request::new(unread), MAX_BYTES).await?;
        let form = axum::Form::from_request(Request::from_parts(head, bytes.into()), state).await?;
        Ok(Self(form.0))
    }
}

impl From<FormRejection> for Error {
    fn from(rejection: FormRejection) -> Self {
        Self::invalid(shortened(&rejection.body_text(), 300).into_owned())
    }
}

/// A form sends the fields that were left blank, too.
pub(super) fn filled(field: &str) -> Option<&str> {
    Some(field.trim()).filter(|field| !field.is_empty())
}
