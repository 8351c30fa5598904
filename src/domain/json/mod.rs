//! JSON that means one thing to every reader: the judge, the reviewer and the digest.

mod rewrite;
mod strict;
#[cfg(test)]
mod tests;
mod tokens;

use std::borrow::Cow;
use std::fmt;

use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

pub use strict::{MAX_DEPTH, check, parse};
pub use tokens::{Token, Tokens};

use rewrite::{Form, rewrite};

/// A JSON value kept as text, so that key order and the digits of numbers survive.
///
/// White space is dropped and strings are spelled one way: `"\u0072m"` cannot hide `"rm"`.
/// Outside input must come through [`parse`], which bounds depth and refuses duplicate keys.
#[derive(Debug, Clone, Serialize)]
#[serde(transparent)]
pub struct Json(Box<RawValue>);

impl Json {
    pub fn of(value: &impl Serialize) -> serde_json::Result<Self> {
        serde_json::value::to_raw_value(value).map(Self)
    }

    pub fn null() -> Self {
        Self(RawValue::NULL.to_owned())
    }

    pub fn text(&self) -> &str {
        self.0.get()
    }

    pub fn is_object(&self) -> bool {
        self.text().starts_with('{')
    }

    pub fn tokens(&self) -> Tokens<'_> {
        Tokens::of(&self.0)
    }

    pub fn node(&self) -> serde_json::Result<Node<'_>> {
        Node::read(&self.0)
    }
}

impl From<Json> for String {
    fn from(json: Json) -> Self {
        Box::<str>::from(json.0).into()
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.text() == other.text()
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = Box::<RawValue>::deserialize(deserializer)?;
        rewrite(raw.get(), Form::Compact)
            .and_then(RawValue::from_string)
            .map(Self)
            .map_err(de::Error::custom)
    }
}

/// A value's JSON text. It starts with room for a usual task: growing costs as much as writing.
pub fn text_of(value: &impl Serialize) -> serde_json::Result<String> {
    let mut bytes = Vec::with_capacity(2048);
    serde_json::to_writer(&mut bytes, value)?;
    String::from_utf8(bytes).map_err(de::Error::custom)
}

/// RFC 8785, except that integers keep their digits: as doubles, two chat ids or two amounts
/// beyond 2^53 could share one form.
pub fn canonical(value: &impl Serialize) -> serde_json::Result<String> {
    rewrite(&text_of(value)?, Form::Canonical)
}

/// Reads a field for which `null` is a value and not an absence.
pub fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Json>, D::Error> {
    Json::deserialize(deserializer).map(Some)
}

/// One level of a JSON value. Children stay unread until asked for.
#[derive(Debug)]
pub enum Node<'a> {
    Null,
    Bool(bool),
    /// The digits as written, of any length.
    Integer(&'a str),
    /// A number written with a fraction or an exponent.
    Float(&'a str),
    String(Cow<'a, str>),
    Array(Vec<&'a RawValue>),
    Object(Vec<(Cow<'a, str>, &'a RawValue)>),
}

impl<'a> Node<'a> {
    pub fn read(raw: &'a RawValue) -> serde_json::Result<Self> {
        Self::of(raw.get())
    }

    /// Reads the text of one valid value.
    pub fn of(text: &'a str) -> serde_json::Result<Self> {
        Ok(match text.as_bytes().first() {
            Some(b'n') => Self::Null,
            Some(b't') => Self::Bool(true),
            Some(b'f') => Self::Bool(false),
            Some(b'"') => Self::String(match text[1..].strip_suffix('"') {
                Some(plain) if memchr::memchr(b'\\', plain.as_bytes()).is_none() => plain.into(),
                _ => serde_json::from_str::<Text>(text)?.0,
            }),
            Some(b'[') => Self::Array(serde_json::from_str(text)?),
            Some(b'{') => {
                Self::Object(serde_json::Deserializer::from_str(text).deserialize_map(Members)?)
            }
            _ if text.contains(['.', 'e', 'E']) => Self::Float(text),
            _ => Self::Integer(text),
        })
    }
}

/// A string that is borrowed from the input unless it holds escapes.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

struct Members;

impl<'de> Visitor<'de> for Members {
    type Value = Vec<(Cow<'de, str>, &'de RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::new();
        while let Some((Text(key), value)) = map.next_entry()? {
            members.push((key, value));
        }
        Ok(members)
    }
}
