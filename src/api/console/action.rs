//! An action laid out for reading. Only an excerpt leaves anything out.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::ser::Error as _;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use super::markup::{Count, Marked};
use crate::domain::json::Node;
use crate::domain::text::shortened;
use crate::domain::{Content, Json, Part};

/// A longer value is folded, and says so.
const FOLD_CHARS: usize = 1500;
const FOLD_LINES: usize = 30;
const EXCERPT_CHARS: usize = 80;
const EXCERPT_FIELDS: usize = 3;
/// Larger JSON stays compact: indenting could multiply its size.
const INDENT_BYTES: usize = 64 * 1024;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Layout {
    /// On one line, for a list.
    Inline,
    /// The same, cut short.
    Excerpt,
    Page,
}

pub(super) struct PartView {
    pub tool: Option<Marked>,
    /// The tool's arguments, or else the content.
    pub fields: Vec<Field>,
    /// What the part carries besides.
    pub extras: Vec<Field>,
}

pub(super) struct Field {
    pub name: Option<Marked>,
    /// How it is styled. A `string` is drawn in quotes, so that `"1"` is not taken for `1`.
    pub kind: &'static str,
    pub start: Marked,
    /// The rest of a long value, and how many characters it has.
    pub folded: Option<(Marked, Count)>,
}

impl PartView {
    pub fn all(parts: &[Part], layout: Layout) -> Vec<Self> {
        parts.iter().map(|part| Self::new(part, layout)).collect()
    }

    pub fn excerpt(part: &Part) -> Self {
        let mut view = Self::new(part, Layout::Excerpt);
        view.fields.truncate(EXCERPT_FIELDS);
        view.extras.truncate(1);
        view
    }

    pub fn is_folded(&self) -> bool {
        self.fields.iter().chain(&self.extras).any(|field| field.folded.is_some())
    }

    fn new(part: &Part, layout: Layout) -> Self {
        let only = |field| Self { tool: None, fields: vec![field], extras: Vec::new() };
        let mut view = match &part.content {
            Content::Text(text) => only(layout.field(None, "text", text)),
            Content::Url(url) => only(layout.field(Some("content at this URL"), "json", url)),
            Content::Raw(bytes) => {
                let (form, text) = match str::from_utf8(bytes) {
                    Ok(text) => ("as text", text.to_owned()),
                    Err(_) => ("in base64", STANDARD.encode(bytes)),
                };
                only(layout.field(Some(&format!("{} bytes, {form}", bytes.len())), "json", &text))
            }
            Content::Data(data) => Self::tool_call(data, layout)
                .unwrap_or_else(|| only(layout.json(None, data.text()))),
        };
        // Stock clients put this label on every data part.
        let says_nothing = |label: &(&str, &str)| {
            matches!(part.content, Content::Data(_)) && *label == ("media type", "application/json")
        };
        let labels = part.labels().filter(|label| !says_nothing(label));
        view.extras.extend(labels.map(|(name, value)| layout.field(Some(name), "json", value)));
        view
    }

    fn tool_call(data: &Json, layout: Layout) -> Option<Self> {
        const MAX_FIELDS: usize = 200;
        let mut view = Self { tool: None, fields: Vec::new(), extras: Vec::new() };
        let Node::Object(members) = data.node().ok()? else { return None };
        if members.len() > MAX_FIELDS {
            return None;
        }
        for (key, value) in members {
            match (&*key, Node::read(value).ok()?) {
                ("tool", Node::String(tool)) => view.tool = Some(layout.line(&tool)),
                ("args", Node::Object(args)) if args.len() <= MAX_FIELDS => view
                    .fields
                    .extend(args.iter().map(|(name, value)| layout.json(Some(name), value.get()))),
                ("args", _) => view.fields.push(layout.json(None, value.get())),
                _ => view.extras.push(layout.json(Some(&key), value.get())),
            }
        }
        view.tool.is_some().then_some(view)
    }
}

impl Layout {
    fn line(self, text: &str) -> Marked {
        Marked::line(if self == Self::Excerpt {
            shortened(text, EXCERPT_CHARS)
        } else {
            text.into()
        })
    }

    fn json(self, name: Option<&str>, json: &str) -> Field {
        match serde_json::from_str::<String>(json) {
            // On one line, only its escapes keep a string from passing for several arguments.
            Ok(text) if self == Self::Page => self.field(name, "string", &text),
            _ if self == Self::Page => self.field(name, "json", &indented(json)),
            _ => self.field(name, "json", json),
        }
    }

    fn field(self, name: Option<&str>, kind: &'static str, text: &str) -> Field {
        let name = name.map(|name| self.line(name));
        if self != Self::Page {
            return Field { name, kind, start: self.line(text), folded: None };
        }
        let by_chars = text.char_indices().nth(FOLD_CHARS).map(|(at, _)| at);
        let by_lines = text.match_indices('\n').nth(FOLD_LINES).map(|(at, _)| at);
        let (start, rest) =
            text.split_at(by_chars.into_iter().chain(by_lines).min().unwrap_or(text.len()));
        let length = Count(rest.chars().count().try_into().unwrap_or(i64::MAX));
        let folded = (!rest.is_empty()).then(|| (Marked::block(rest), length));
        Field { name, kind, start: Marked::block(start), folded }
    }
}

/// The same JSON over several lines, with its key order and the digits of its numbers.
pub(super) fn indented(json: &str) -> String {
    struct Walk<'a>(&'a RawValue);

    impl Serialize for Walk<'_> {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            match Node::read(self.0).map_err(S::Error::custom)? {
                Node::Array(items) => serializer.collect_seq(items.into_iter().map(Walk)),
                Node::Object(members) => {
                    serializer.collect_map(members.into_iter().map(|(key, raw)| (key, Walk(raw))))
                }
                _ => self.0.serialize(serializer),
            }
        }
    }

    let indent = || serde_json::to_string_pretty(&Walk(serde_json::from_str(json).ok()?)).ok();
    (json.len() <= INDENT_BYTES).then(indent).flatten().unwrap_or_else(|| json.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn indenting_keeps_order_and_digits() {
        assert_eq!(
            indented(r#"{"b":[123456789012345678901234567890],"a":1.10}"#),
            "{\n  \"b\": [\n    123456789012345678901234567890\n  ],\n  \"a\": 1.10\n}"
        );
    }
}
