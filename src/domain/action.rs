//! What an agent asks to do. One value is judged, shown to the reviewer and digested.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::json::{self, Node};
use super::{Content, Digest, Invalid, Name, Part};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Action {
    pub sender: Name,
    /// None asks for a verdict.
    pub recipient: Option<Name>,
    pub parts: Vec<Part>,
}

impl Action {
    pub const MAX_PARTS: usize = 1000;

    /// A request for a verdict.
    pub fn new(sender: Name, parts: Vec<Part>) -> Result<Self, Invalid> {
        Part::check_count(parts.len())?;
        Ok(Self { sender, recipient: None, parts })
    }

    /// The same parts, for an agent and not for a verdict.
    pub fn to(self, recipient: Option<Name>) -> Self {
        Self { recipient, ..self }
    }

    /// SHA-256 of this action's canonical JSON.
    pub fn digest(&self) -> Result<Digest, Invalid> {
        json::canonical(self).map(Digest::of).map_err(|error| Invalid(error.to_string()))
    }

    /// Whether a judge that reads only text can know what every part holds.
    pub fn is_readable(&self) -> bool {
        self.parts.iter().all(|part| matches!(part.content, Content::Text(_) | Content::Data(_)))
    }

    /// The bytes that its parts hold.
    pub fn size(&self) -> usize {
        self.parts.iter().map(Part::size).sum()
    }

    /// Every part as text, one to a line.
    pub fn transcript(&self) -> String {
        self.parts.iter().map(Part::transcript).collect::<Vec<_>>().join("\n")
    }

    /// The transcript, after a line that tells a message from an action.
    pub fn candidate(&self) -> String {
        match &self.recipient {
            None => self.transcript(),
            Some(recipient) => format!(
                "The agent {} sends this to the agent {recipient}, which may act on it:\n{}",
                self.sender,
                self.transcript()
            ),
        }
    }

    /// The tool that this action calls, if that call is all it holds: one data part with a
    /// `tool` name, `args` and nothing else, so that nothing can ride along with it.
    pub fn sole_tool(&self) -> Option<Cow<'_, str>> {
        let [Part { content: Content::Data(data), filename: None, media_type, metadata: None }] =
            self.parts.as_slice()
        else {
            return None;
        };
        // Stock clients label their data parts; that one label says nothing of its own.
        if media_type.as_ref().is_some_and(|label| label != "application/json") {
            return None;
        }
        let Node::Object(members) = data.node().ok()? else { return None };
        let tool = match members.as_slice() {
            [(a, tool), (b, _)] | [(b, _), (a, tool)] if a == "tool" && b == "args" => tool,
            _ => return None,
        };
        match Node::read(tool).ok()? {
            Node::String(tool) => Some(tool),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::action;

    use super::*;

    #[test]
    fn every_spelling_of_a_part_has_one_digest() {
        let digest = |parts| action(parts).digest().unwrap();
        assert_eq!(
            digest(r#"[{"raw":"+/8=","filename":"a","mediaType":"image/png"}]"#),
            digest(r#"[{"kind":"file","file":{"bytes":"-_8","name":"a","mimeType":"image/png"}}]"#),
        );
        assert_eq!(
            digest(r#"[{"text":"a"},{"data":{"b":1,"a":2}}]"#),
            digest(
                r#"[{"text":"a","data":null,"filename":"","metadata":{}},{"data":{"a":2.0,"b":1}}]"#
            ),
        );
        assert_ne!(
            digest(r#"[{"data":9007199254740993}]"#),
            digest(r#"[{"data":9007199254740992}]"#)
        );
    }

    #[test]
    fn a_part_holds_exactly_one_content() {
        for part in
            [r#"{}"#, r#"{"kind":"text"}"#, r#"{"text":"a","data":{}}"#, r#"{"raw":"","url":""}"#]
        {
            let error = json::parse::<Part>(part.as_bytes()).unwrap_err();
            assert!(error.to_string().contains("exactly one"), "{part}");
        }
        assert_eq!(action(r#"[{"data":null}]"#).transcript(), "null");
    }

    #[test]
    fn a_tool_call_starts_with_its_tool_and_keeps_its_digits() {
        let args = json::parse(br#"{"n": 18446744073709551617}"#).unwrap();
        let text = |args| Part::tool_call("pay", args).unwrap().transcript().into_owned();
        assert_eq!(text(Some(args)), r#"{"tool":"pay","args":{"n":18446744073709551617}}"#);
        assert_eq!(text(None), r#"{"tool":"pay","args":{}}"#);
    }

    #[test]
    fn a_tool_call_is_sole_only_with_nothing_beside_it() {
        let sole = |parts| action(parts).sole_tool().map(String::from);
        assert_eq!(sole(r#"[{"data":{"args":{},"tool":"read"}}]"#).as_deref(), Some("read"));
        for parts in [
            r#"[{"data":{"tool":"read"}}]"#,
            r#"[{"data":{"tool":1,"args":{}}}]"#,
            r#"[{"data":{"tool":"read","args":{},"then":"rm"}}]"#,
            r#"[{"data":{"tool":"read","args":{}},"metadata":{"then":"rm"}}]"#,
            r#"[{"data":{"tool":"read","args":{}},"mediaType":"then rm"}]"#,
            r#"[{"data":{"tool":"read","args":{}}},{"text":"then rm"}]"#,
        ] {
            assert_eq!(sole(parts), None, "{parts}");
        }
    }
}
