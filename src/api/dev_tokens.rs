//! Restricts the published development tokens to requests that originate on this machine.
//!
//! A loopback listener is still reachable through a tunnel or a reverse proxy, and by a web page
//! whose host name resolves to 127.0.0.1 (DNS rebinding).

use axum::extract::Request;
use axum::http::header::{HOST, ORIGIN};
use axum::http::uri::Authority;
use url::Url;

use super::extract::tokens;
use crate::outbound::is_loopback;
use crate::service::{Error, ErrorKind, Result};

/// Printed in public documents, and so accepted only under `--dev`.
pub const DEV_TOKENS: [&str; 2] = ["aaa-a2a-token-dev", "aaa-a2a-apikey-dev"];
const PROXY_HEADERS: [&str; 6] =
    ["forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip"];

pub(super) async fn reject_remote_dev_tokens(mut request: Request) -> Result<Request> {
    let tokens = tokens(request.headers()).unwrap_or_default();
    if tokens.iter().any(|token| DEV_TOKENS.contains(token))
        && let Some(header) = find_remote_header(&request)
    {
        // Some clients send a development token next to a valid one, which is then used alone.
        let other = tokens.iter().find(|token| !DEV_TOKENS.contains(token));
        let other = other.and_then(|token| token.parse().ok()).ok_or_else(|| {
            let message = format!(
                "the development tokens are accepted only under --dev and from this machine, and \
                 the {header} header indicates another: use a token from `aaa agents add`"
            );
            Error::new(ErrorKind::Unauthenticated, message)
        })?;
        request.headers_mut().remove("authorization");
        request.headers_mut().insert("x-a2a-key", other);
    }
    Ok(request)
}

/// The name of a header that shows a proxy, or a host or origin that is not loopback.
fn find_remote_header(request: &Request) -> Option<&'static str> {
    let headers = request.headers();
    let get_values = |name| headers.get_all(name).iter().map(|value| value.to_str().unwrap_or(""));
    let is_loopback_url = |url: &str| Url::parse(url).is_ok_and(|url| is_loopback(&url));
    // HTTP/2 carries the host in the URI.
    let mut hosts = get_values(HOST).chain(request.uri().authority().map(Authority::as_str));
    if !hosts.all(|host| is_loopback_url(&format!("http://{host}"))) {
        return Some("host");
    }
    if !get_values(ORIGIN).all(is_loopback_url) {
        return Some("origin");
    }
    PROXY_HEADERS.into_iter().find(|name| headers.contains_key(*name))
}
