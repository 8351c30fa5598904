//! A point in time, as a command line gives it.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use crate::domain::duration;

pub fn parse_time(text: &str) -> Result<Timestamp, &'static str> {
    // A date parses from a time with no offset too, which must not be taken for its midnight.
    let date = || {
        Some(text)
            .filter(|text| text.len() == 10)?
            .parse::<Date>()
            .ok()?
            .to_zoned_datetime(TimeZone::UTC)
            .ok()
            .map(|start| start.timestamp())
    };
    let ago = || Timestamp::now().checked_sub(duration::parse(text).ok()?).ok();
    text.parse()
        .ok()
        .or_else(date)
        .or_else(ago)
        .ok_or("expected 2027-01-31T09:00:00Z, 2027-01-31 or 7d")
}
