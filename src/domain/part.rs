//! One piece of a message, read from any dialect's spelling and written in one.

use std::borrow::Cow;
use std::collections::BTreeMap;

use base64::Engine;
use base64::alphabet::STANDARD as STANDARD_ALPHABET;
use base64::engine::general_purpose::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use serde::de::IgnoredAny;
use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};

use super::json::{self, Json};
use super::text::quoted;
use super::{Action, Digest, Invalid};

/// Its JSON is the A2A 1.0 shape, which the digest is defined over.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "PartFields")]
pub struct Part {
    pub content: Content,
    pub filename: Option<String>,
    pub media_type: Option<String>,
    pub metadata: Option<Json>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Content {
    Text(String),
    Data(Json),
    Raw(Vec<u8>),
    Url(String),
}

impl From<Content> for Part {
    fn from(content: Content) -> Self {
        Self { content, filename: None, media_type: None, metadata: None }
    }
}

impl Part {
    /// The tool comes first, so that the start of the action names it. No `args` is `{}`.
    pub fn tool_call(tool: &str, args: Option<Json>) -> serde_json::Result<Self> {
        #[derive(Serialize)]
        struct Call<'a> {
            tool: &'a str,
            args: Json,
        }
        let args = args.map_or_else(|| json::parse(b"{}"), Ok)?;
        Ok(Content::Data(Json::of(&Call { tool, args })?).into())
    }

    pub fn check_count(count: usize) -> Result<(), Invalid> {
        match count {
            0 => Err(Invalid::new("parts is empty: a message needs at least one part")),
            1..=Action::MAX_PARTS => Ok(()),
            _ => Err(Invalid(format!("a message holds at most {} parts", Action::MAX_PARTS))),
        }
    }

    /// Reads parts that hold no field but a part's own. Elsewhere others are ignored, but an
    /// executor must not be told that it may run something that was never digested.
    pub fn read_exactly(parts: &Json) -> Result<Vec<Self>, Invalid> {
        let unreadable = |error| Invalid(format!("parts: {error}"));
        let written: Vec<Spelling> = serde_json::from_str(parts.text()).map_err(unreadable)?;
        written.iter().try_for_each(Spelling::check)?;
        serde_json::from_str(parts.text()).map_err(unreadable)
    }

    /// The content as text, followed by whatever else the part carries.
    pub fn transcript(&self) -> Cow<'_, str> {
        let mut text = match &self.content {
            Content::Text(text) => Cow::from(text),
            Content::Data(data) => data.text().into(),
            Content::Raw(bytes) => match str::from_utf8(bytes) {
                Ok(text) => format!("[{} bytes, which as text are:]\n{text}", bytes.len()).into(),
                Err(_) => format!(
                    "[{} bytes of binary content, SHA-256 {}]",
                    bytes.len(),
                    Digest::of(bytes)
                )
                .into(),
            },
            Content::Url(url) => format!("[content at {url}]").into(),
        };
        for (label, value) in self.labels() {
            text.to_mut().push_str(&format!("\n[{label}: {value}]"));
        }
        text
    }

    /// The bytes that it holds.
    pub fn size(&self) -> usize {
        let content = match &self.content {
            Content::Text(text) | Content::Url(text) => text.len(),
            Content::Data(data) => data.text().len(),
            Content::Raw(bytes) => bytes.len(),
        };
        content + self.labels().map(|(_, value)| value.len()).sum::<usize>()
    }

    /// What the part carries besides its content.
    pub fn labels(&self) -> impl Iterator<Item = (&'static str, &str)> {
        [
            ("filename", self.filename.as_deref()),
            ("media type", self.media_type.as_deref()),
            ("metadata", self.metadata.as_ref().map(Json::text)),
        ]
        .into_iter()
        .filter_map(|(label, value)| Some((label, value?)))
    }
}

impl Serialize for Part {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        match &self.content {
            Content::Text(text) => map.serialize_entry("text", text)?,
            Content::Data(data) => map.serialize_entry("data", data)?,
            Content::Raw(bytes) => map.serialize_entry("raw", &STANDARD.encode(bytes))?,
            Content::Url(url) => map.serialize_entry("url", url)?,
        }
        if let Some(filename) = &self.filename {
            map.serialize_entry("filename", filename)?;
        }
        if let Some(media_type) = &self.media_type {
            map.serialize_entry("mediaType", media_type)?;
        }
        if let Some(metadata) = &self.metadata {
            map.serialize_entry("metadata", metadata)?;
        }
        map.end()
    }
}

/// A part as any dialect spells it. Its `kind` is not read: the content says what it is.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a part")]
struct PartFields {
    text: Option<String>,
    #[serde(default, deserialize_with = "json::present")]
    data: Option<Json>,
    raw: Option<String>,
    url: Option<String>,
    file: Option<FileFields>,
    filename: Option<String>,
    #[serde(alias = "media_type")]
    media_type: Option<String>,
    metadata: Option<Json>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a file")]
struct FileFields {
    bytes: Option<String>,
    uri: Option<String>,
    name: Option<String>,
    mime_type: Option<String>,
}

impl TryFrom<PartFields> for Part {
    type Error = Invalid;

    fn try_from(fields: PartFields) -> Result<Self, Invalid> {
        let file = fields.file.unwrap_or_default();
        let binary = |text: Option<String>| text.as_deref().map(decode_base64).transpose();
        let mut contents: Vec<Content> = [
            fields.text.map(Content::Text),
            binary(fields.raw)?.map(Content::Raw),
            binary(file.bytes)?.map(Content::Raw),
            fields.url.map(Content::Url),
            file.uri.map(Content::Url),
        ]
        .into_iter()
        .flatten()
        .collect();
        // Some writers spell an unused `data` as null beside the content that they mean.
        let data = fields.data.filter(|data| contents.is_empty() || data.text() != "null");
        contents.extend(data.map(Content::Data));
        let Ok([content]) = <[Content; 1]>::try_from(contents) else {
            return Err(Invalid::new("a part holds exactly one of text, data, raw and url"));
        };
        if fields.metadata.as_ref().is_some_and(|metadata| !metadata.is_object()) {
            return Err(Invalid::new("a part's metadata must be an object"));
        }
        // Empty and absent are one in protobuf, so they must be one in the digest.
        let filled = |text: Option<String>| text.filter(|text| !text.is_empty());
        Ok(Self {
            content,
            filename: filled(fields.filename).or(filled(file.name)),
            media_type: filled(fields.media_type).or(filled(file.mime_type)),
            metadata: fields.metadata.filter(|metadata| metadata.text() != "{}"),
        })
    }
}

/// The places in a written part where something could pass unread.
#[derive(Deserialize)]
#[serde(expecting = "a part")]
struct Spelling {
    kind: Option<String>,
    file: Option<BTreeMap<String, IgnoredAny>>,
    #[serde(flatten)]
    others: BTreeMap<String, IgnoredAny>,
}

impl Spelling {
    fn check(&self) -> Result<(), Invalid> {
        const FIELDS: [&str; 8] =
            ["text", "data", "raw", "url", "filename", "mediaType", "media_type", "metadata"];
        let has = |field| self.others.contains_key(field);
        // A file's label is read only if the part has none of its own.
        let is_read_in_file = |field: &&String| match field.as_str() {
            "bytes" | "uri" => true,
            "name" => !has("filename"),
            "mimeType" => !has("mediaType") && !has("media_type"),
            _ => false,
        };
        let mut unread = (self.others.keys().filter(|field| !FIELDS.contains(&field.as_str())))
            .chain(
                self.file.iter().flat_map(BTreeMap::keys).filter(|field| !is_read_in_file(field)),
            );
        let refuse = |word: &str, what| {
            Err(Invalid(format!("{} is not {what} of a part, and was not approved", quoted(word))))
        };
        match (unread.next(), self.kind.as_deref()) {
            (Some(field), _) => refuse(field, "a field"),
            (None, None | Some("text" | "data" | "file")) => Ok(()),
            (None, Some(kind)) => refuse(kind, "a kind"),
        }
    }
}

/// ProtoJSON readers take both base64 alphabets, padded or not.
fn decode_base64(text: &str) -> Result<Vec<u8>, Invalid> {
    const ANY_PADDING: GeneralPurpose = GeneralPurpose::new(
        &STANDARD_ALPHABET,
        GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
    );
    ANY_PADDING
        .decode(text.replace('-', "+").replace('_', "/"))
        .map_err(|error| Invalid(format!("a part's bytes are not base64: {error}")))
}
