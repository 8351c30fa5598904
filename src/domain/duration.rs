//! Lengths of time as people write them.

use jiff::{SignedDuration, Span, SpanRelativeTo};

use super::Invalid;
use super::text::quoted;

const LONGEST: SignedDuration = SignedDuration::from_hours(3650 * 24);

/// Reads a positive duration such as `90s`, `1h 30m` or `7d`. A day is 24 hours.
pub fn parse(text: &str) -> Result<SignedDuration, Invalid> {
    let span = text.trim().to_ascii_lowercase().parse::<Span>();
    span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()))
        .ok()
        .filter(|duration| duration.is_positive() && *duration <= LONGEST)
        .ok_or_else(|| {
            Invalid(format!(
                "{} is not a duration such as 30s, 15m, 12h or 7d, up to 3650d",
                quoted(text)
            ))
        })
}

/// A length of time in its largest unit, whatever its sign.
pub fn roughly(duration: SignedDuration) -> String {
    match duration.as_secs().unsigned_abs() {
        seconds @ 0..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m", seconds / 60),
        seconds @ 3600..86_400 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duration_has_a_unit_and_is_positive() {
        for (text, seconds) in
            [("90s", 90), ("1h 30m", 5400), (" 7D", 604_800), ("2 weeks", 1_209_600)]
        {
            assert_eq!(parse(text), Ok(SignedDuration::from_secs(seconds)));
        }
        for text in ["", "7", "0s", "-1h", "1 month", "3651d"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
