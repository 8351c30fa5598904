//! Walking a whole document in one pass, with its numbers as written, which serde cannot give.

use serde_json::value::RawValue;

use super::Node;

#[derive(Debug)]
pub enum Token<'a> {
    /// Its items follow, to its end.
    Array,
    /// Keys and values follow in turn, to its end.
    Object,
    Scalar(&'a str),
}

/// The tokens of text that is known to be valid JSON.
pub struct Tokens<'a>(pub(super) &'a str);

impl<'a> Tokens<'a> {
    pub fn of(raw: &'a RawValue) -> Self {
        Self(raw.get())
    }

    /// The next item of the array or object being read, or None at its end.
    pub fn item(&mut self) -> Option<Token<'a>> {
        let text = self.0.trim_start_matches([' ', '\t', '\r', '\n', ',', ':']);
        let (token, length) = match text.as_bytes().first()? {
            b'[' => (Some(Token::Array), 1),
            b'{' => (Some(Token::Object), 1),
            b']' | b'}' => (None, 1),
            first => {
                let is_end = |c: char| c.is_ascii_whitespace() || matches!(c, ',' | ']' | '}');
                let length = if *first == b'"' {
                    string_length(text)?
                } else {
                    text.find(is_end).unwrap_or(text.len())
                };
                (Some(Token::Scalar(&text[..length])), length)
            }
        };
        self.0 = &text[length..];
        token
    }

    /// The next key of the object being read with the start of its value, or None at its end.
    pub fn member(&mut self) -> Option<(std::borrow::Cow<'a, str>, Token<'a>)> {
        let Token::Scalar(key) = self.item()? else { return None };
        let Ok(Node::String(key)) = Node::of(key) else { return None };
        Some((key, self.item()?))
    }
}

fn string_length(text: &str) -> Option<usize> {
    let (bytes, mut at) = (text.as_bytes(), 1);
    loop {
        at += memchr::memchr2(b'"', b'\\', bytes.get(at..)?)?;
        if bytes[at] == b'"' {
            return Some(at + 1);
        }
        at += 2;
    }
}
