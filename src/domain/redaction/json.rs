//! Redacts JSON by its decoded strings and by its keys, in one pass over its tokens.

use std::borrow::Cow;

use serde::de::Error as _;
use serde_json::{Error, Result};

use super::assignments::Sensitivity;
use super::{PLACEHOLDER, elements, redact_text, replace_spans};
use crate::domain::Json;
use crate::domain::json::{Node, Token, Tokens};

pub fn redact_json(json: &Json) -> Cow<'_, Json> {
    let mut writer = Writer { tokens: json.tokens(), output: Vec::new(), is_redacted: false };
    match writer.write_document() {
        Ok(None) => Cow::Borrowed(json),
        Ok(Some(redacted)) => Cow::Owned(redacted),
        // A `Json` is always valid. Otherwise none of it is disclosed.
        Err(_) => Cow::Owned(Json::null()),
    }
}

struct Writer<'a> {
    tokens: Tokens<'a>,
    /// Every value is followed by a comma, which `write_closing_bracket` removes.
    output: Vec<u8>,
    is_redacted: bool,
}

impl<'a> Writer<'a> {
    /// Returns `None` if the document has no secret.
    fn write_document(&mut self) -> Result<Option<Json>> {
        let root = self.tokens.item().ok_or_else(|| Error::custom("the document is empty"))?;
        self.write_value(root, None)?;
        self.output.pop();
        self.is_redacted.then(|| serde_json::from_slice(&self.output)).transpose()
    }

    /// `sensitivity` comes from the key that holds the value.
    fn write_value(&mut self, token: Token<'a>, sensitivity: Option<Sensitivity>) -> Result<()> {
        match token {
            Token::Object => self.write_object(sensitivity),
            Token::Array => self.write_array(sensitivity, false),
            Token::Scalar(text) => match (Node::of(text)?, sensitivity) {
                (Node::String(text), _) => match sensitivity.and_then(|s| s.find_secret(&text)) {
                    Some(span) => self.write_string(replace_spans(&text, [span])),
                    None => self.write_string(redact_text(&text)),
                },
                (Node::Integer(_), Some(Sensitivity::Password)) => {
                    self.write_string(PLACEHOLDER.to_owned().into())
                }
                _ => {
                    self.output.extend(text.bytes().chain(*b","));
                    Ok(())
                }
            },
        }
    }

    fn write_object(&mut self, mut value_sensitivity: Option<Sensitivity>) -> Result<()> {
        self.output.push(b'{');
        let mut unnamed_values = Vec::new();
        while let Some((key, value)) = self.tokens.member() {
            let mut sensitivity = Sensitivity::from_name(&key);
            // In `{"name": "DB_PASSWORD", "value": …}` the name is a value too.
            if key.eq_ignore_ascii_case("value") {
                sensitivity = value_sensitivity;
            } else if ["name", "key"].iter().any(|label| key.eq_ignore_ascii_case(label))
                && let Some(name) = decode_string(&value)
            {
                value_sensitivity = value_sensitivity.or(Sensitivity::from_name(&name));
            }
            self.write_string(redact_text(&key))?;
            self.output.pop();
            self.output.push(b':');
            let start = self.output.len();
            let scalar = if let Token::Scalar(text) = &value { Some(*text) } else { None };
            self.write_value(value, sensitivity)?;
            if sensitivity.is_none() && key.eq_ignore_ascii_case("value") {
                unnamed_values.extend(scalar.map(|text| (text, start..self.output.len())));
            }
        }
        // A value that came before its name is written again.
        if value_sensitivity.is_some() {
            for (text, span) in unnamed_values.into_iter().rev() {
                let suffix = self.output.split_off(span.end);
                self.output.truncate(span.start);
                self.write_value(Token::Scalar(text), value_sensitivity)?;
                self.output.extend(suffix);
            }
        }
        self.write_closing_bracket(b'}');
        Ok(())
    }

    /// `is_nested` is true inside another array, where two strings are a name and a value.
    fn write_array(&mut self, sensitivity: Option<Sensitivity>, is_nested: bool) -> Result<()> {
        self.output.push(b'[');
        let mut words = Vec::new();
        while let Some(item) = self.tokens.item() {
            if let Some(word) = decode_string(&item).filter(|_| sensitivity.is_none()) {
                words.push(word);
                continue;
            }
            self.write_words(&std::mem::take(&mut words), false)?;
            match item {
                Token::Array => self.write_array(sensitivity, true)?,
                _ => self.write_value(item, sensitivity)?,
            }
        }
        self.write_words(&words, is_nested && words.len() == 2)?;
        self.write_closing_bracket(b']');
        Ok(())
    }

    fn write_words(&mut self, words: &[Cow<str>], is_pair: bool) -> Result<()> {
        for (word, spans) in words.iter().zip(elements::find_secrets(words, is_pair)) {
            self.write_string(replace_spans(word, spans))?;
        }
        Ok(())
    }

    /// An owned `text` is one that was redacted.
    fn write_string(&mut self, text: Cow<str>) -> Result<()> {
        self.is_redacted |= matches!(text, Cow::Owned(_));
        serde_json::to_writer(&mut self.output, &text)?;
        self.output.push(b',');
        Ok(())
    }

    fn write_closing_bracket(&mut self, bracket: u8) {
        self.output.pop_if(|last| *last == b',');
        self.output.extend([bracket, b',']);
    }
}

fn decode_string<'a>(token: &Token<'a>) -> Option<Cow<'a, str>> {
    let Token::Scalar(text) = token else { return None };
    if let Ok(Node::String(text)) = Node::of(text) { Some(text) } else { None }
}
