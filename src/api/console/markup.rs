//! Values that write their own HTML. All else is escaped by the templates.

use std::fmt::{self, Display};

use askama::Template;
use askama::filters::{Escaper, Html as Escape, HtmlSafe};
use axum::response::{Html, IntoResponse, Response};
use jiff::Timestamp;

use crate::domain::duration::roughly;
use crate::domain::text::visible;
use crate::service::Error;

pub(super) fn render(page: &impl Template) -> Response {
    page.render().map(Html).map_err(Error::internal).into_response()
}

/// Someone else's text. Hidden characters are spelled out and highlighted, which tells them from
/// the same spelling typed as text.
pub(super) struct Marked {
    text: String,
    keeps_lines: bool,
}

impl Marked {
    pub fn line(text: impl ToString) -> Self {
        Self { text: text.to_string(), keeps_lines: false }
    }

    pub fn block(text: impl ToString) -> Self {
        Self { text: text.to_string(), keeps_lines: true }
    }

    fn hides(&self, c: char) -> bool {
        let plain = c == ' ' || c.is_ascii_graphic() || c == '\n' && self.keeps_lines;
        !plain && visible(c.encode_utf8(&mut [0; 4])).starts_with('\\')
    }
}

impl HtmlSafe for Marked {}

impl Display for Marked {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut rest = self.text.as_str();
        while let Some(start) = rest.find(|c| self.hides(c)) {
            let (plain, tail) = rest.split_at(start);
            let (hidden, tail) = tail.split_at(tail.find(|c| !self.hides(c)).unwrap_or(tail.len()));
            Escape.write_escaped_str(&mut *f, plain)?;
            write!(f, "<mark>{}</mark>", visible(hidden))?;
            rest = tail;
        }
        Escape.write_escaped_str(f, rest)
    }
}

/// A phrase with its first letter in upper case.
pub(super) fn capitalized(phrase: impl ToString) -> Marked {
    let mut text = phrase.to_string();
    if let Some(first) = text.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    Marked::line(text)
}

pub(super) fn sentence(error: &Error) -> Marked {
    capitalized(format_args!("{error}."))
}

/// A time, as its distance from now.
#[derive(Clone, Copy)]
pub(super) struct When(pub Timestamp);

impl When {
    pub fn exact(&self) -> String {
        self.0.strftime("%Y-%m-%d %H:%M:%S UTC").to_string()
    }
}

impl HtmlSafe for When {}

impl Display for When {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let ahead = self.0.duration_since(Timestamp::now());
        let (before, after) = if ahead.is_positive() { ("in ", "") } else { ("", " ago") };
        let (at, exact, distance) = (self.0, self.exact(), roughly(ahead));
        write!(f, r#"<time datetime="{at:.0}" title="{exact}">{before}{distance}{after}</time>"#)
    }
}

/// A number with its thousands set apart.
#[derive(Clone, Copy, Default)]
pub(super) struct Count(pub i64);

impl Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        indicatif::HumanCount(self.0.unsigned_abs()).fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hidden_characters_are_highlighted_and_their_spelling_is_not() {
        let text = "<é\u{202e}\0\n\\u{202e}";
        assert_eq!(Marked::line(text).to_string(), r"&#60;é<mark>\u{202e}\u{0}\n</mark>\u{202e}");
        assert_eq!(
            Marked::block(text).to_string(),
            "&#60;é<mark>\\u{202e}\\u{0}</mark>\n\\u{202e}"
        );
    }
}
