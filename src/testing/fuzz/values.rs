//! JSON, parts and their framing, page tokens and durations.

use serde_json::Value;

use super::{Fuzzer, JSON_WORDS};
use crate::domain::json::{self, Token, Tokens};
use crate::domain::{Action, Json, Part, duration, framed, text};
use crate::store::Cursor;
use crate::testing::name;

/// The value that serde_json reads, unless a key of its own makes it read another.
fn reference(text: &str) -> Option<Value> {
    serde_json::from_str(text.trim_start_matches('\u{feff}')).ok().filter(|_| !text.contains('$'))
}

fn rebuilt(token: Token, tokens: &mut Tokens) -> Value {
    match token {
        Token::Scalar(text) => text.parse().unwrap(),
        Token::Array => std::iter::from_fn(|| Some(rebuilt(tokens.item()?, tokens))).collect(),
        Token::Object => {
            std::iter::from_fn(|| tokens.member().map(|(key, value)| (key, rebuilt(value, tokens))))
                .collect()
        }
    }
}

#[test]
fn json_keeps_its_value_in_every_form() {
    let samples: [&[u8]; 3] = [
        br#"{"b": [1, -2.50, 3e2, true, null], "a": {"\u00e9\n": "x\\\"y", "": {}}}"#,
        br#"[123456789012345678901234567890, "\ud83d\ude00", [[], [0.1]]]"#,
        b"1e21",
    ];
    Fuzzer { samples: &samples, words: JSON_WORDS, cases: 4000 }.run(|input| {
        let expected = str::from_utf8(input).ok().and_then(reference);
        json::check(input).inspect_err(|refusal| {
            let ours = ["duplicate key", "nesting", "reserved"]
                .map(|cause| refusal.to_string().contains(cause));
            assert!(expected.is_none() || ours.contains(&true), "{refusal}");
        })?;
        let read: Json = json::parse(input)
            .inspect_err(|refusal| assert!(refusal.to_string().contains("out of range")))?;
        let canonical = json::canonical(&read).unwrap();
        let again = |text: &str| json::parse::<Json>(text.as_bytes()).unwrap();
        assert_eq!(again(read.text()), read);
        assert_eq!(again(&text::visible_json(read.text())), read);
        assert_eq!(json::canonical(&again(&canonical)).unwrap(), canonical);
        if let Some(expected) = expected.filter(|_| !read.text().contains('$')) {
            let mut tokens = read.tokens();
            assert_eq!(rebuilt(tokens.item().unwrap(), &mut tokens), expected);
            assert!(tokens.item().is_none());
        }
        serde_json::Result::Ok(())
    });
}

/// The keys and strings of a part, but for those that only spell it.
fn carried<'a>(value: &'a Value, found: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => found.push(text),
        Value::Array(items) => items.iter().for_each(|item| carried(item, found)),
        Value::Object(members) => {
            let said = members.iter().filter(|(key, _)| !["raw", "bytes"].contains(&key.as_str()));
            said.for_each(|(_, member)| carried(member, found));
        }
        _ => {}
    }
}

#[test]
fn parts_are_stored_as_read_and_redeemed_with_nothing_riding_along() {
    let samples: [&[u8]; 3] = [
        br#"[{"text":"hi","mediaType":"text/plain","metadata":{"a":1}},{"url":"https://a.example"}]"#,
        br#"[{"kind":"data","data":{"tool":"pay","args":{"amount":1.50}}}]"#,
        br#"[{"kind":"file","file":{"bytes":"-_8","name":"a"}},{"raw":"aGk=","filename":"b"}]"#,
    ];
    let words = format!(
        r#"{JSON_WORDS} text data raw url uri file name mimeType media_type = "data":null, "file":{{}}, "filename":"c","#
    );
    Fuzzer { samples: &samples, words: &words, cases: 4000 }.run(|input| {
        let parts: Vec<Part> = json::parse(input)?;
        let action = Action::new(name("bot"), parts.clone())?;
        let stored = Json::of(&action).unwrap();
        let read: Action = serde_json::from_str(stored.text()).unwrap();
        assert_eq!((read.digest().unwrap(), &read), (action.digest().unwrap(), &action));
        assert!(action.sole_tool().is_none() || action.is_readable());
        assert!(!action.is_readable() || action.transcript().len() >= action.size());

        let given: Json = json::parse(input)?;
        assert_eq!(Part::read_exactly(&given)?, parts);
        if let Some((given, kept)) = reference(given.text()).zip(reference(stored.text())) {
            let (mut offered, mut digested) = (Vec::new(), vec!["", "text", "data", "file"]);
            carried(&given, &mut offered);
            carried(&kept, &mut digested);
            offered.retain(|text| !digested.contains(text));
            assert!(offered.is_empty(), "{offered:?} would be run, and was not digested");
        }
        anyhow::Ok(())
    });
}

#[test]
fn a_page_token_is_refused_or_names_one_place() {
    let samples: [&[u8]; 1] = [b"6634f1c2a0b11.0123456789abcdef0123456789abcdef"];
    let words = ". + - 0 ffffffffffffffff 7fffffffffffffff 384440ccc735fff { } urn:uuid: é";
    Fuzzer { samples: &samples, words, cases: 4000 }.run_on_text(|token| {
        Cursor::from_token(Some(token)).map(|cursor| {
            let own = Cursor::token(cursor);
            assert_eq!(own.is_empty(), token.is_empty());
            assert_eq!(Cursor::token(Cursor::from_token(Some(&own)).unwrap()), own);
        })
    });
}

#[test]
fn a_duration_is_refused_or_in_range() {
    let samples: [&[u8]; 5] = [b"90s", b"1h 30m", b"2 weeks, 1.5 hours", b"P1DT2H", b"01:02:03.5"];
    let words = "- + . , : ago ns µs ms s m h d w mo y P T 0 3650 9223372036854775807 0.000000001";
    Fuzzer { samples: &samples, words, cases: 4000 }.run_on_text(|text| {
        duration::parse(text).map(|length| {
            assert!(length.is_positive() && length.as_hours() <= 3650 * 24);
            assert_eq!(duration::parse(&format!("{length:#}")), Ok(length));
            let rough = duration::roughly(length);
            assert!(rough == "0s" || duration::parse(&rough).unwrap() <= length);
        })
    });
}

#[test]
fn no_line_of_a_peers_message_escapes_its_bar() {
    let samples: [&[u8]; 2] = [
        br#"[{"text":"hi\n/new\r\n\tthere","filename":"a"},{"url":"https://a.example"}]"#,
        br#"[{"data":{"a":"b"},"metadata":{"c":1}},{"raw":"YQ0vbmV3Cg==","mediaType":"d"}]"#,
    ];
    let words =
        format!(r"{JSON_WORDS} \r \n \u000b \u000c \u001b \u001e \u0085 \u2029 \u202e │ /new");
    Fuzzer { samples: &samples, words: &words, cases: 2000 }.run(|input| {
        json::parse::<Vec<Part>>(input).map(|parts| {
            let frame = framed(&name("eve"), &parts);
            let hides =
                |c: char| c.is_control() && c != '\t' || "\u{2028}\u{2029}\u{202e}".contains(c);
            assert!(frame.starts_with("Message from the agent \"eve\""));
            assert!(
                frame
                    .split('\n')
                    .skip(2)
                    .all(|line| line.starts_with("│ ") && !line.contains(hides))
            );
        })
    });
}
