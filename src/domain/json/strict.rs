//! The one door for JSON from outside.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::Text;

/// How deep arrays and objects may nest in one document.
pub const MAX_DEPTH: usize = 64;

/// serde_json gives these keys a meaning of its own, and could not read back a task that had one.
const RESERVED_KEYS: &str = "$serde_json::private::";

/// Reads a document that [`check`] accepts.
pub fn parse<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> serde_json::Result<T> {
    serde_json::from_str(check(bytes)?)
}

/// Returns the text of a document that is valid JSON, has no duplicate key and nests at most
/// [`MAX_DEPTH`] deep. Readers disagree on which duplicate wins, so none is allowed.
pub fn check(bytes: &[u8]) -> serde_json::Result<&str> {
    let text = str::from_utf8(bytes).map_err(de::Error::custom)?;
    let text = text.trim_start_matches('\u{feff}');
    let mut reader = serde_json::Deserializer::from_str(text);
    Check { depth: 0 }.deserialize(&mut reader)?;
    reader.end()?;
    Ok(text)
}

#[derive(Clone, Copy)]
struct Check {
    depth: usize,
}

impl Check {
    fn inner<E: de::Error>(self) -> Result<Self, E> {
        if self.depth == MAX_DEPTH {
            return Err(E::custom(format_args!("nesting is deeper than {MAX_DEPTH} levels")));
        }
        Ok(Self { depth: self.depth + 1 })
    }
}

impl<'de> DeserializeSeed<'de> for Check {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Check {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any JSON value")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_bool<E>(self, _: bool) -> Result<(), E> {
        Ok(())
    }

    fn visit_i64<E>(self, _: i64) -> Result<(), E> {
        Ok(())
    }

    fn visit_u64<E>(self, _: u64) -> Result<(), E> {
        Ok(())
    }

    fn visit_f64<E>(self, _: f64) -> Result<(), E> {
        Ok(())
    }

    fn visit_str<E>(self, _: &str) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let inner = self.inner()?;
        while items.next_element_seed(inner)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        let inner = self.inner()?;
        let mut keys: Vec<Cow<str>> = Vec::new();
        while let Some(Text(key)) = members.next_key()? {
            if key.starts_with(RESERVED_KEYS) {
                return Err(de::Error::custom(format_args!(
                    "keys like {RESERVED_KEYS}… are reserved"
                )));
            }
            keys.push(key);
            members.next_value_seed(inner)?;
        }
        keys.sort_unstable();
        match keys.array_windows().find(|[a, b]| a == b) {
            Some([key, _]) => Err(de::Error::custom(format_args!(
                "duplicate key {}",
                crate::domain::text::quoted(key)
            ))),
            None => Ok(()),
        }
    }
}
