//! Replaces the secrets in text, JSON and actions before they are sent to a third party.
//!
//! Each function borrows its input if it finds no secret, and runs in linear time. A redaction
//! can cover a command, so nothing may be approved on a redacted copy.

mod assignments;
mod elements;
mod formats;
mod json;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::ops::Range;

use regex::Regex;

pub use json::redact_json;

use crate::domain::{Action, Content, Part};

/// The text that replaces a secret.
pub const PLACEHOLDER: &str = "[redacted]";

/// Byte offsets into a text.
type Span = Range<usize>;

pub fn redact_text(text: &str) -> Cow<'_, str> {
    replace_spans(text, find_secrets(text))
}

/// Redacts the content, file name, media type and metadata of every part.
pub fn redact_action(action: &Action) -> Cow<'_, Action> {
    let parts: Vec<Part> = action.parts.iter().map(redact_part).collect();
    if parts == action.parts {
        return Cow::Borrowed(action);
    }
    Cow::Owned(Action { sender: action.sender.clone(), recipient: action.recipient.clone(), parts })
}

fn redact_part(part: &Part) -> Part {
    let redact = |text: &str| redact_text(text).into_owned();
    let content = match &part.content {
        Content::Text(text) => Content::Text(redact(text)),
        Content::Url(url) => Content::Url(redact(url)),
        Content::Data(data) => Content::Data(redact_json(data).into_owned()),
        Content::Raw(bytes) => Content::Raw(match redact_text(&String::from_utf8_lossy(bytes)) {
            Cow::Owned(redacted) => redacted.into_bytes(),
            Cow::Borrowed(_) => bytes.clone(),
        }),
    };
    Part {
        content,
        filename: part.filename.as_deref().map(redact),
        media_type: part.media_type.as_deref().map(redact),
        metadata: part.metadata.as_ref().map(|metadata| redact_json(metadata).into_owned()),
    }
}

/// The spans of the secrets in `text`, sorted and disjoint.
fn find_secrets(text: &str) -> Vec<Span> {
    merge_spans(formats::find_secrets(text).chain(assignments::find_secrets(text)).collect())
}

fn merge_spans(mut spans: Vec<Span>) -> Vec<Span> {
    // The stable sort merges the few sorted runs in linear time.
    spans.sort_by_key(|span| span.start);
    spans.dedup_by(|next, previous| {
        let overlaps = next.start <= previous.end;
        if overlaps {
            previous.end = previous.end.max(next.end);
        }
        overlaps
    });
    spans
}

/// `spans` must be sorted and disjoint.
fn replace_spans(text: &str, spans: impl IntoIterator<Item = Span>) -> Cow<'_, str> {
    let (mut redacted, mut offset) = (String::new(), 0);
    for span in spans {
        redacted.extend([&text[offset..span.start], PLACEHOLDER]);
        offset = span.end;
    }
    if redacted.is_empty() { text.into() } else { (redacted + &text[offset..]).into() }
}

/// Compiles a pattern in verbose mode, with ASCII-only `\b`, `\d` and `\w`: their Unicode forms
/// need a slower engine or a much larger automaton.
#[expect(clippy::expect_used, reason = "the patterns are constants, and tested")]
fn compile_pattern(pattern: &str) -> Regex {
    let pattern = pattern.replace(r"\b", r"(?-u:\b)");
    let pattern = pattern.replace(r"\d", "[0-9]").replace(r"\w", "[[:word:]]");
    Regex::new(&format!("(?x){pattern}")).expect("valid pattern")
}
