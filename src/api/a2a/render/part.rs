//! A part. The domain's own JSON is the 1.0 shape; the older dialects tag it with a `kind`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Serialize;
use serde_with::skip_serializing_none;

use super::super::Dialect;
use crate::domain::{Content, Json, Part};

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum WirePart<'a> {
    V1(&'a Part),
    Text {
        kind: Option<&'static str>,
        text: &'static str,
    },
    Tagged {
        #[serde(flatten)]
        content: Tagged<'a>,
        metadata: Option<&'a Json>,
    },
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub(super) enum Tagged<'a> {
    Text { text: &'a str },
    Data { data: Object<'a> },
    File { file: File<'a> },
}

/// In 0.3, data is always an object.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Object<'a> {
    Itself(&'a Json),
    Around { value: &'a Json },
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct File<'a> {
    bytes: Option<String>,
    uri: Option<&'a str>,
    name: Option<&'a str>,
    mime_type: Option<&'a str>,
}

impl<'a> WirePart<'a> {
    pub(super) fn all(parts: &'a [Part], dialect: Dialect) -> Vec<Self> {
        parts.iter().map(if dialect == Dialect::V1 { Self::V1 } else { Self::tagged }).collect()
    }

    fn tagged(part: &'a Part) -> Self {
        let (name, mime_type) = (part.filename.as_deref(), part.media_type.as_deref());
        let file = |bytes, uri| Tagged::File { file: File { bytes, uri, name, mime_type } };
        let content = match &part.content {
            Content::Text(text) => Tagged::Text { text },
            Content::Data(data) if data.is_object() => Tagged::Data { data: Object::Itself(data) },
            Content::Data(value) => Tagged::Data { data: Object::Around { value } },
            Content::Raw(bytes) => file(Some(STANDARD.encode(bytes)), None),
            Content::Url(url) => file(None, Some(url)),
        };
        Self::Tagged { content, metadata: part.metadata.as_ref() }
    }
}
