//! The one set-up of outgoing HTTP: no redirects, no proxy from the environment, bounded replies.

mod guard;

use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderValue};
use reqwest::{Client, ClientBuilder, Method, RequestBuilder, Response, redirect};
use url::{Host, Url};

pub use guard::AddressGuard;

use crate::domain::wake::Endpoint;

/// For URLs that the operator chose. URLs that agents give go through [`AddressGuard`].
pub fn client() -> ClientBuilder {
    reqwest::Client::builder()
        .user_agent(concat!("aaa-gateway/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .no_proxy()
        .connect_timeout(Duration::from_secs(5))
        // Under the 5 s after which Node and uvicorn close an idle connection.
        .pool_idle_timeout(Duration::from_secs(4))
}

/// A request to an endpoint that an admin has set.
pub fn request(client: &Client, endpoint: &Endpoint) -> RequestBuilder {
    let method = endpoint.method.and_then(|method| method.to_ascii_uppercase().parse().ok());
    let request = client.request(method.unwrap_or(Method::POST), endpoint.url.clone());
    let headers = endpoint.headers().filter_map(|(name, value)| {
        let mut value = HeaderValue::from_str(value.expose()).ok()?;
        value.set_sensitive(true);
        Some(HeaderMap::from_iter([(name.parse().ok()?, value)]))
    });
    headers.fold(request, RequestBuilder::headers)
}

#[derive(Debug, thiserror::Error)]
pub enum BodyError {
    #[error("the reply is larger than {0} bytes")]
    TooLarge(usize),
    #[error(transparent)]
    Broken(#[from] reqwest::Error),
}

pub async fn read_body(mut response: Response, limit: usize) -> Result<Vec<u8>, BodyError> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > limit {
            return Err(BodyError::TooLarge(limit));
        }
        body.extend(&chunk);
    }
    Ok(body)
}

/// An error with all its causes and without its URL, which may hold a secret.
pub fn describe(error: reqwest::Error) -> String {
    format!("{:#}", anyhow::Error::from(error.without_url()))
}

/// Reads an `http` or `https` URL.
pub fn parse_url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).map_err(|error| error.to_string())?;
    match url.scheme() {
        "http" | "https" => Ok(url),
        _ => Err("the URL must start with http:// or https://".to_owned()),
    }
}

/// `base` with more path, keeping the path that it has.
pub fn join<'a>(base: &Url, segments: impl IntoIterator<Item = &'a str>) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        Some(Host::Domain(name)) => name == "localhost",
        None => false,
    }
}

/// Loopback has several names.
pub fn is_same_server(one: &Url, other: &Url) -> bool {
    one == other || (is_loopback(one) && is_loopback(other) && one.port() == other.port())
}
