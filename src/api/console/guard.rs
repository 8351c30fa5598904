//! What every page passes through: the check against forged requests, error pages and headers.

use askama::Template;
use axum::extract::{Request, State};
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, HOST, ORIGIN, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderName, HeaderValue, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use url::Url;

use super::markup::{Marked, render, sentence};
use super::root::{Root, get_target};
use super::sign_in;
use super::visit::get_session_cookies;
use crate::api::error::{spelling, with_status};
use crate::service::{Error, ErrorKind};

const HEADERS: [(HeaderName, &str); 4] = [
    (
        CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
         connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    (CACHE_CONTROL, "no-store"),
    // Under `no-referrer`, browsers would blank the Origin of our own forms.
    (REFERRER_POLICY, "same-origin"),
    (X_CONTENT_TYPE_OPTIONS, "nosniff"),
];

#[derive(Template)]
#[template(path = "error.html")]
struct ErrorPage {
    root: Root,
    status: StatusCode,
    problem: Marked,
}

pub(super) async fn guard(State(public_url): State<Url>, request: Request, next: Next) -> Response {
    let (uri, reads) =
        (request.uri().clone(), matches!(*request.method(), Method::GET | Method::HEAD));
    let (mut root, is_cross_origin) = (Root::from(&uri), is_cross_origin(&request));
    let has_cookie = get_session_cookies(request.headers()).next().is_some();
    // Another port can set a cookie of its own session, and then link here with that session's key.
    let has_foreign_key = root.key.take_if(|_| is_cross_origin).is_some();
    let mut response = if reads && has_foreign_key {
        root.redirect(&get_target(&uri))
    } else if reads || comes_from_our_page(&request, &public_url) {
        next.run(request).await
    } else {
        let message = "this request did not come from the console's own page, so nothing was done";
        Error::new(ErrorKind::Forbidden, message).into_response()
    };
    if let Some(error) = response.extensions_mut().remove::<Error>() {
        let is_unauthenticated = error.kind == ErrorKind::Unauthenticated;
        response = if is_unauthenticated && reads && has_cookie {
            sign_in::render_resumable(&uri)
        } else if is_unauthenticated {
            sign_in::detour(root, reads.then_some(&uri))
        } else {
            let (status, problem) = (spelling(error.kind).http, sentence(&error));
            with_status(error.kind, render(&ErrorPage { root, status, problem }))
        };
    }
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

fn is_cross_origin(request: &Request) -> bool {
    let site = request.headers().get("sec-fetch-site");
    site.is_some_and(|site| site == "same-site" || site == "cross-site")
}

/// No page can set these headers. Unlike tower-http's layer, this refuses a request with neither.
fn comes_from_our_page(request: &Request, public_url: &Url) -> bool {
    let header = |name: &str| request.headers().get(name).and_then(|value| value.to_str().ok());
    if let Some(site) = header("sec-fetch-site") {
        return site == "same-origin";
    }
    // Browsers send only Origin over plain HTTP off loopback.
    let Some(origin) = header(ORIGIN.as_str()) else { return false };
    let host = request.uri().authority().map(|host| host.as_str()).or(header(HOST.as_str()));
    origin == public_url.origin().ascii_serialization()
        || origin.split_once("://").is_some_and(|(_, authority)| Some(authority) == host)
}
