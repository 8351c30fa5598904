//! Writing a document again, in one spelling.

use std::borrow::Cow;

use serde::de::Error as _;
use serde_json::{Error, Result};

use super::{Node, Token, Tokens};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Compact,
    Canonical,
}

pub(super) fn rewrite(text: &str, form: Form) -> Result<String> {
    let mut writer = Writer { tokens: Tokens(text), form, out: Vec::with_capacity(text.len()) };
    let first = writer.tokens.item().ok_or_else(|| Error::custom("there is no value"))?;
    writer.value(first)?;
    // A key that cannot be read ends its object early, and must not pass for a shorter document.
    if !writer.tokens.0.trim().is_empty() {
        return Err(Error::custom("a key is not valid text"));
    }
    String::from_utf8(writer.out).map_err(Error::custom)
}

struct Writer<'a> {
    tokens: Tokens<'a>,
    form: Form,
    out: Vec<u8>,
}

impl Writer<'_> {
    fn value(&mut self, token: Token) -> Result<()> {
        match token {
            Token::Scalar(text) => self.scalar(text),
            Token::Object => self.object(),
            Token::Array => {
                self.out.push(b'[');
                while let Some(item) = self.tokens.item() {
                    self.value(item)?;
                    self.out.push(b',');
                }
                self.close(b']');
                Ok(())
            }
        }
    }

    fn scalar(&mut self, text: &str) -> Result<()> {
        match (Node::of(text)?, self.form) {
            (Node::Integer("-0"), Form::Canonical) => self.out.push(b'0'),
            (Node::Float(digits), form) => {
                // serde_json rounds roughly, and lets a few numbers past the largest double through.
                let number = digits.parse().ok().filter(|number: &f64| number.is_finite());
                let number = number.ok_or_else(|| Error::custom("number out of range"))?;
                match form {
                    Form::Compact => self.out.extend(digits.as_bytes()),
                    Form::Canonical => {
                        self.out.extend(ryu_js::Buffer::new().format(number).bytes())
                    }
                }
            }
            (Node::String(Cow::Owned(unescaped)), _) => {
                serde_json::to_writer(&mut self.out, &unescaped)?
            }
            _ => self.out.extend(text.as_bytes()),
        }
        Ok(())
    }

    fn object(&mut self) -> Result<()> {
        self.out.push(b'{');
        let (start, mut members) = (self.out.len(), Vec::new());
        while let Some((key, value)) = self.tokens.member() {
            let from = self.out.len() - start;
            serde_json::to_writer(&mut self.out, &key)?;
            self.out.push(b':');
            self.value(value)?;
            self.out.push(b',');
            if self.form == Form::Canonical {
                members.push((key, from..self.out.len() - start));
            }
        }
        if members.len() > 1 {
            members.sort_by(|(a, _), (b, _)| a.encode_utf16().cmp(b.encode_utf16()));
            let as_written = self.out.split_off(start);
            members.into_iter().for_each(|(_, span)| self.out.extend(&as_written[span]));
        }
        self.close(b'}');
        Ok(())
    }

    fn close(&mut self, bracket: u8) {
        self.out.pop_if(|last| *last == b',');
        self.out.push(bracket);
    }
}
