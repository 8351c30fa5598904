//! Showing other people's text so that it cannot pass for anything else.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// Control, zero-width and bidirectional characters, and line breaks.
const CONTROL_CLASS: &str = r"\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}";
/// Spaces other than U+0020, symbols with an empty glyph, and the private-use and unassigned
/// code points, which a font may draw as a blank.
const BLANK_CLASS: &str =
    r"[\p{Zs}--\x20]\u{2800}\u{303f}\u{fffc}\u{13441}\u{13442}\u{16fe4}\u{1d159}\p{Co}\p{Cn}";

static CONTROL: LazyLock<Regex> = LazyLock::new(|| compile_class(&[CONTROL_CLASS]));
static HIDDEN: LazyLock<Regex> = LazyLock::new(|| compile_class(&[CONTROL_CLASS, BLANK_CLASS]));

#[expect(clippy::expect_used, reason = "the classes are constants, and tested")]
fn compile_class(classes: &[&str]) -> Regex {
    Regex::new(&format!("[{}]", classes.concat())).expect("valid")
}

fn escape_match(found: &Captures) -> String {
    found[0].escape_default().to_string()
}

/// Escapes control characters, line breaks and every blank but U+0020, for display to a person.
pub fn visible(text: &str) -> Cow<'_, str> {
    HIDDEN.replace_all(text, escape_match)
}

/// Escapes control characters and line breaks only, for text that a program reads.
pub fn escape_control_characters(text: &str) -> Cow<'_, str> {
    CONTROL.replace_all(text, escape_match)
}

/// The check on names and ids. It accepts blanks such as U+00A0, which stored names may contain.
pub fn has_control_character(text: &str) -> bool {
    CONTROL.is_match(text)
}

/// The same compact JSON, with those characters as escapes. Some readers end a line at U+2028.
pub fn visible_json(json: &str) -> Cow<'_, str> {
    HIDDEN.replace_all(json, |found: &Captures| {
        found[0].encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect::<String>()
    })
}

/// At most `limit` characters of `text`, with an ellipsis where it was cut.
pub fn shortened(text: &str, limit: usize) -> Cow<'_, str> {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// A caller's word as an error message may repeat it: short, visible and in quotes.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", visible(&shortened(text, 80)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hidden_characters_are_spelled_out_and_writing_systems_are_left_alone() {
        assert_eq!(visible("a\u{1b}[2J\r\n\u{202e}\u{e0041}"), r"a\u{1b}[2J\r\n\u{202e}\u{e0041}");
        assert_eq!(visible(r#"नमस्ते "café" \ 😀"#), r#"नमस्ते "café" \ 😀"#);
    }

    #[test]
    fn every_blank_but_the_space_is_escaped_for_display() {
        let whitespace = ('\0'..=char::MAX).filter(|c| c.is_whitespace() && *c != ' ');
        for blank in whitespace.chain("\u{2800}\u{3164}\u{ffa0}\u{1d159}\u{e000}\u{ffff}".chars()) {
            assert_eq!(visible(&format!("a {blank}")), format!("a {}", blank.escape_default()));
        }
    }

    #[test]
    fn a_blank_is_not_a_control_character() {
        let name = "a\u{a0}\u{3000}\u{2800}b";
        assert!(!has_control_character(name) && has_control_character("a\u{200b}"));
        assert_eq!(escape_control_characters(name), name);
    }

    #[test]
    fn json_keeps_its_value_when_made_visible() {
        assert_eq!(visible_json("\"é\u{85}\u{2028}\u{e0041}\""), r#""é\u0085\u2028\udb40\udc41""#);
    }

    #[test]
    fn shortening_counts_characters() {
        assert_eq!(shortened("ééé", 3), "ééé");
        assert_eq!(shortened("éééé", 3), "ééé…");
    }
}
