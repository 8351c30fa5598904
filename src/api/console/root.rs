//! The console's own URLs, each of which carries the session's origin key.
//!
//! A browser sends cookies to every port of a host, so the cookie alone authenticates nothing.
//! The origin key is the other half: only the console's pages and its `localStorage` hold it.

use std::fmt;

use axum::http::Uri;
use axum::response::{IntoResponse, Redirect, Response};

use super::assets;
use crate::service::console::OriginKey;

const KEY_PREFIX: &str = "key=";

/// The console's address, relative to the page. So every link is right both behind a proxy that
/// strips a prefix and on localhost.
#[derive(Clone)]
pub(super) struct Root {
    path: String,
    /// As the request gave it. `Visit` verifies it.
    pub key: Option<OriginKey>,
}

impl From<&Uri> for Root {
    fn from(uri: &Uri) -> Self {
        let mut parameters = uri.query().unwrap_or_default().split('&');
        Self {
            path: "../".repeat(uri.path().matches('/').count().saturating_sub(1)) + "console",
            key: parameters.find_map(|parameter| parameter.strip_prefix(KEY_PREFIX)?.parse().ok()),
        }
    }
}

impl Root {
    pub fn with_key(self, key: Option<OriginKey>) -> Self {
        Self { key, ..self }
    }

    /// The query string that follows the path of every link and form, with its `?`.
    pub fn key_query(&self) -> String {
        self.key.as_ref().map(|key| format!("?{KEY_PREFIX}{}", key.expose())).unwrap_or_default()
    }

    /// `target` is what follows `/console`. Its key is replaced with this root's.
    pub fn redirect(&self, target: &str) -> Response {
        let (target, mut key_query) = (remove_key(target), self.key_query());
        if target.contains('?') {
            key_query = key_query.replace('?', "&");
        }
        Redirect::to(&format!("{self}{target}{key_query}")).into_response()
    }

    pub fn asset(&self, name: &str) -> String {
        format!("{self}/assets/{}/{name}", *assets::VERSION)
    }
}

impl fmt::Display for Root {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.path)
    }
}

/// What follows `/console` in `uri`, without the origin key.
pub(super) fn get_target(uri: &Uri) -> String {
    let target = uri.path_and_query().and_then(|target| target.as_str().strip_prefix("/console"));
    remove_key(target.unwrap_or_default())
}

fn remove_key(target: &str) -> String {
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let kept = query.split('&').filter(|pair| !pair.is_empty() && !pair.starts_with(KEY_PREFIX));
    match kept.collect::<Vec<_>>().join("&").as_str() {
        "" => path.to_owned(),
        query => format!("{path}?{query}"),
    }
}
