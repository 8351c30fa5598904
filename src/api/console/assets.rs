//! The style sheets, scripts and icon, compiled in.

use std::sync::LazyLock;

use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};

use crate::api::extract::Path;
use crate::domain::Digest;
use crate::service::{Error, ErrorKind, Result};

const CSS: &str = "text/css; charset=utf-8";
const JS: &str = "text/javascript; charset=utf-8";

macro_rules! asset {
    ($name:literal, $media_type:expr) => {
        ($name, $media_type, include_str!(concat!("../../../templates/assets/", $name)))
    };
}

const ASSETS: [(&str, &str, &str); 9] = [
    asset!("base.css", CSS),
    asset!("lists.css", CSS),
    asset!("pages.css", CSS),
    asset!("console.js", JS),
    asset!("keys.js", JS),
    asset!("live.js", JS),
    asset!("queue.js", JS),
    asset!("session.js", JS),
    asset!("icon.svg", "image/svg+xml"),
];

/// Part of each asset's address, so that browsers can keep it for good.
pub(super) static VERSION: LazyLock<String> =
    LazyLock::new(|| const_hex::encode(&Digest::of(ASSETS.map(|(.., text)| text).concat()).0[..6]));

pub(super) async fn serve(Path((version, name)): Path<(String, String)>) -> Result<Response> {
    let found = ASSETS.into_iter().find(|(known, ..)| *known == name);
    let (_, media_type, text) =
        found.ok_or_else(|| Error::new(ErrorKind::NotFound, "there is no such file"))?;
    // During an upgrade, the page may have come from a replica of another version.
    let caching = if version == *VERSION { "max-age=31536000, immutable" } else { "no-store" };
    Ok(([(CONTENT_TYPE, media_type), (CACHE_CONTROL, caching)], text).into_response())
}
