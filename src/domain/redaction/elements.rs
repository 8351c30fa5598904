//! Secrets in adjacent strings of an array: an argument vector, an environment or a header pair.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::assignments::{Sensitivity, has_scheme};
use super::{Span, compile_pattern, merge_spans};

/// The part of an element before its value.
static NAME_PREFIX: LazyLock<Regex> = LazyLock::new(|| compile_pattern(r"^[\w.-]+="));
/// The shell option whose argument is a script, and so has delimiters of its own.
static SCRIPT_OPTION: LazyLock<Regex> = LazyLock::new(|| compile_pattern(r"^-[a-z]{0,3}c$"));

/// The sorted, disjoint spans of the secrets in each of `elements`. With `is_pair`, the first
/// element is the name of the second.
pub(super) fn find_secrets(elements: &[Cow<str>], is_pair: bool) -> Vec<Vec<Span>> {
    // They are also scanned as one command line, for `["--password", "…"]`.
    let line_spans =
        if elements.len() > 1 { super::find_secrets(&elements.join(" ")) } else { Vec::new() };
    let (mut remaining, mut start, mut previous) = (line_spans.as_slice(), 0, "");
    let mut result = Vec::new();
    for element in elements {
        let end = start + element.len();
        while let [first, rest @ ..] = remaining
            && first.end <= start
        {
            remaining = rest;
        }
        let mut spans = super::find_secrets(element);
        let has_own_secret = !spans.is_empty();
        let overlapping = remaining.iter().take_while(|span| span.start < end);
        spans.extend(
            overlapping.map(|span| span.start.max(start) - start..span.end.min(end) - start),
        );
        if !SCRIPT_OPTION.is_match(previous) {
            // No shell splits an element, so a value extends to the element's end.
            let value_start = NAME_PREFIX.find(element).map(|prefix| prefix.end());
            for span in &mut spans {
                if !has_own_secret || Some(span.start) == value_start {
                    span.end = element.len();
                }
            }
            spans.extend(value_start.and_then(|index| find_assigned_password(element, index)));
            spans.extend(find_named_value(previous, element, is_pair));
        }
        result.push(merge_spans(spans));
        (start, previous) = (end + 1, element);
    }
    result
}

/// The password in `NAME=value`, whatever characters it has.
fn find_assigned_password(element: &str, value_start: usize) -> Option<Span> {
    let sensitivity = Sensitivity::from_name(&element[..value_start - 1])
        .filter(|sensitivity| *sensitivity == Sensitivity::Password)?;
    let span = sensitivity.find_secret(&element[value_start..])?;
    Some(value_start + span.start..element.len())
}

/// The secret in `value`, if the element before it, `name`, is its option or its header name.
fn find_named_value(name: &str, value: &str, is_pair: bool) -> Option<Span> {
    let sensitivity = Sensitivity::from_name(name).filter(|_| !name.contains([' ', '/', '=']))?;
    let is_password_option =
        sensitivity == Sensitivity::Password && name.starts_with('-') && !value.starts_with('-');
    (is_pair || is_password_option || has_scheme(value)).then(|| sensitivity.find_secret(value))?
}
