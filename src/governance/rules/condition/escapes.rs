//! Rejects string escapes that silently change what a pattern matches.
//!
//! A pattern is decoded three times: by TOML, by CEL and by the regex parser. An escape that an
//! outer layer consumes, such as `\b`, reaches the regex parser as a character with another meaning.

use std::iter;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::domain::Invalid;

/// Each match is the source of one decoded character, or a TOML line continuation.
#[expect(clippy::expect_used, reason = "the pattern is a constant, and tested")]
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)\\(?:[xX].{2}|u.{4}|U.{8}|[0-3].{2}|[ \t\n]+|.)|.").expect("valid")
});

/// A condition, with the TOML escapes that it was written with.
pub struct Escapes<'a> {
    condition: &'a str,
    /// For each byte of `condition`, the TOML source of its character. Empty for a literal string.
    toml_tokens: Vec<&'a str>,
}

impl<'a> Escapes<'a> {
    /// `toml_string` is `condition` as the file has it, with its quotes.
    pub fn new(condition: &'a str, toml_string: &'a str) -> Self {
        let body = match toml_string.strip_prefix("\"\"\"") {
            Some(body) => body.strip_prefix('\n').unwrap_or(body),
            None => toml_string.strip_prefix('"').unwrap_or_default(),
        };
        let toml_tokens = split_tokens(body)
            .filter(|token| token.trim_end() != "\\")
            .zip(condition.chars())
            .flat_map(|(token, decoded)| iter::repeat_n(token, decoded.len_utf8()))
            .collect();
        Self { condition, toml_tokens }
    }

    /// Checks the CEL literal at `span`, whose value is `text`. Outside a pattern only `\b` is
    /// rejected, since it is a mistake there too: `contains("\bdrop")`, `startsWith("C:\bin")`.
    pub fn check_literal(
        &self,
        span: Range<usize>,
        text: &str,
        is_pattern: bool,
    ) -> Result<(), Invalid> {
        let literal = self.condition.get(span.clone()).unwrap_or_default();
        let is_raw = literal.starts_with(['r', 'R']);
        let quote_length = match literal.get(usize::from(is_raw)..).and_then(|rest| rest.get(..3)) {
            Some("\"\"\"" | "'''") => 3,
            _ => 1,
        };
        let start = span.start + usize::from(is_raw) + quote_length;
        let body =
            self.condition.get(start..span.end.saturating_sub(quote_length)).unwrap_or_default();
        let is_verbose = is_pattern && has_verbose_flag(text);
        let changes_meaning = |token: &str, decoded: char| {
            let is_escape = token.len() > 1 && token.starts_with('\\') && token != r"\\";
            let is_syntax = is_metacharacter(decoded) || is_verbose && decoded.is_whitespace();
            token == r"\b" || is_pattern && is_escape && is_syntax
        };

        for (offset, decoded) in body.char_indices() {
            // CEL reads an unescaped carriage return as a line feed.
            if let Some(token) = self.toml_tokens.get(start + offset)
                && (changes_meaning(token, decoded) || decoded == '\r')
            {
                return Err(Invalid(format!(
                    "TOML decodes {token} to {decoded:?} in a double-quoted string: put the \
                     condition in single quotes and use a raw string, as in '''… r\"{}\" …'''",
                    get_raw_spelling(token, decoded)
                )));
            }
        }
        let mut cel_tokens = split_tokens(if is_raw { "" } else { body }).zip(text.chars());
        match cel_tokens.find(|(token, decoded)| changes_meaning(token, *decoded)) {
            Some((token, decoded)) => Err(Invalid(format!(
                "CEL decodes {token} to {decoded:?} in a string that is not raw: use a raw \
                 string, as in r\"{0}\", or write \\{0}",
                get_raw_spelling(token, decoded)
            ))),
            None => Ok(()),
        }
    }
}

fn split_tokens(source: &str) -> impl Iterator<Item = &str> {
    TOKEN.find_iter(source).map(|token| token.as_str())
}

fn is_metacharacter(character: char) -> bool {
    regex::escape(character.encode_utf8(&mut [0; 4])).starts_with('\\')
}

/// Whether `pattern` may enable `(?x)`, under which unescaped whitespace is ignored.
fn has_verbose_flag(pattern: &str) -> bool {
    let mut groups = pattern.split("(?").skip(1);
    groups.any(|group| group.chars().take_while(char::is_ascii_alphabetic).any(|flag| flag == 'x'))
}

/// The regex syntax for what the author of the escape `token` meant.
fn get_raw_spelling(token: &str, decoded: char) -> String {
    match token {
        _ if is_metacharacter(decoded) => format!("\\{decoded}"),
        _ if token.len() == 2 => token.to_owned(),
        _ => format!("\\x{{{:x}}}", u32::from(decoded)),
    }
}
