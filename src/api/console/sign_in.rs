//! Signing in, by token or by one-use link, and out.

use askama::Template;
use axum::Json;
use axum::extract::State;
use axum::http::header::{ORIGIN, SET_COOKIE};
use axum::http::{HeaderMap, Uri};
use axum::response::{IntoResponse, Response};
use cookie::{Cookie, SameSite};
use headers::authorization::Bearer;
use headers::{Authorization, HeaderMapExt};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use url::{Url, form_urlencoded};

use super::markup::{Marked, render, sentence};
use super::root::{Root, get_target};
use super::visit::{Form, SESSION_COOKIE, Stranger, Visit};
use crate::api::App;
use crate::api::error::with_status;
use crate::api::extract::Query;
use crate::domain::Secret;
use crate::load::SMALL_BODY_BYTES;
use crate::outbound;
use crate::service::console::IssuedPass;
use crate::service::{Error, ErrorKind, Result};

#[derive(Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SignInLink {
    #[schema(value_type = String)]
    pub url: Url,
    pub expires_at: Timestamp,
}

impl SignInLink {
    pub fn new(public_url: &Url, link: &IssuedPass) -> Self {
        let mut url = outbound::join(public_url, ["console", "sign-in"]);
        url.query_pairs_mut().append_pair("link", link.secret.expose());
        Self { url, expires_at: link.expires_at }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Fields {
    token: String,
    link: Option<Secret>,
    /// Where to go afterwards: what follows `/console`.
    next: String,
}

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignInPage {
    root: Root,
    link: Option<Secret>,
    next: String,
    problem: Option<Marked>,
    /// Whether its script repeats the request with the origin key from `localStorage`.
    is_resumable: bool,
}

/// To the sign-in page, and from there back to `wanted`.
pub(super) fn detour(root: Root, wanted: Option<&Uri>) -> Response {
    let next = wanted.map(get_target);
    let mut query = form_urlencoded::Serializer::new(String::new());
    query.extend_pairs(next.filter(|next| !next.is_empty()).map(|next| ("next", next)));
    root.with_key(None).redirect(&format!("/sign-in?{}", query.finish()))
}

/// The response to a request for `uri` that has a cookie but no valid origin key, as a link in a
/// notice has.
pub(super) fn render_resumable(uri: &Uri) -> Response {
    let (root, next) = (Root::from(uri).with_key(None), get_target(uri));
    let page = SignInPage { root, link: None, next, problem: None, is_resumable: true };
    with_status(ErrorKind::Unauthenticated, render(&page))
}

/// A link only fills in the form, so that a preview of it spends nothing.
pub(super) async fn show(uri: Uri, Query(Fields { link, next, .. }): Query<Fields>) -> Response {
    render(&SignInPage { root: Root::from(&uri), link, next, problem: None, is_resumable: false })
}

pub(super) async fn submit(
    State(app): State<App>,
    uri: Uri,
    headers: HeaderMap,
    _: Stranger,
    Form(Fields { token, link, next }): Form<Fields, SMALL_BODY_BYTES>,
) -> Response {
    let root = Root::from(&uri);
    let signed_in = match link {
        Some(link) => app.service.sign_in_by_link(&link).await,
        None => app.service.sign_in(&Secret::new(token.trim())).await,
    };
    match signed_in {
        Ok(session) => {
            let cookie = session_cookie(&session, needs_https(&headers, app.service.public_url()));
            let root = root.with_key(Some(app.service.derive_origin_key(&session.secret)));
            let next = if stays_in_console(&next) { &next } else { "" };
            ([(SET_COOKIE, cookie.to_string())], root.redirect(next)).into_response()
        }
        Err(error) => {
            let problem = Some(sentence(&error));
            let page = SignInPage { root, link: None, next, problem, is_resumable: false };
            with_status(error.kind, render(&page))
        }
    }
}

pub(super) async fn sign_out(State(app): State<App>, visit: Visit) -> Result<Response> {
    app.service.sign_out(&visit.session).await?;
    let removal = Cookie::build(SESSION_COOKIE).removal().to_string();
    Ok(([(SET_COOKIE, removal)], detour(visit.root, None)).into_response())
}

/// Make a one-use link that signs the calling reviewer in to the console
#[utoipa::path(post, path = "/console/links", responses((status = 200, body = SignInLink)))]
pub(super) async fn new_link(
    State(app): State<App>,
    headers: HeaderMap,
) -> Result<Json<SignInLink>> {
    let bearer = headers.typed_get::<Authorization<Bearer>>().ok_or_else(|| {
        Error::new(ErrorKind::Unauthenticated, "send a reviewer's token in Authorization: Bearer")
    })?;
    let link = app.service.link_for(&Secret::new(bearer.token())).await?;
    Ok(Json(SignInLink::new(app.service.public_url(), &link)))
}

/// It names no path, so the browser confines it to the console under whatever prefix it sees.
/// It is Lax, so that a link in a notice opens signed in.
fn session_cookie(session: &IssuedPass, secure: bool) -> Cookie<'_> {
    let seconds = session.expires_at.duration_since(Timestamp::now()).as_secs();
    Cookie::build((SESSION_COOKIE, session.secret.expose()))
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(secure)
        .max_age(cookie::time::Duration::seconds(seconds))
        .build()
}

/// Someone on the gateway's own machine may go around the proxy that does its TLS.
fn needs_https(headers: &HeaderMap, public_url: &Url) -> bool {
    let origin = headers.get(ORIGIN).and_then(|origin| Url::parse(origin.to_str().ok()?).ok());
    match origin {
        Some(origin) if origin.scheme() == "https" => true,
        Some(origin) if outbound::is_loopback(&origin) => false,
        _ => public_url.scheme() == "https",
    }
}

fn stays_in_console(next: &str) -> bool {
    let (path, query) = next.split_once('?').unwrap_or((next, ""));
    (path.is_empty() || path.starts_with('/'))
        && path.chars().all(|c| c.is_ascii_alphanumeric() || "/-".contains(c))
        && query.chars().all(|c| c.is_ascii_graphic())
}
