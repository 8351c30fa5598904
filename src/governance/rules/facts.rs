//! An action as conditions see it. Each variable is built when a rule first reads it.

use std::cell::OnceCell;

use serde_json::value::RawValue;

use super::condition::{Value, Variable};
use crate::domain::json::{Node, Tokens};
use crate::domain::{Action, Content, Json, Name, Part};

pub struct Facts<'a> {
    action: &'a Action,
    sender: OnceCell<Value>,
    recipient: OnceCell<Value>,
    text: OnceCell<Value>,
    parts: OnceCell<Value>,
    calls: OnceCell<Vec<Call<'a>>>,
    is_sole_call: OnceCell<bool>,
    is_plain_text: OnceCell<bool>,
}

impl<'a> Facts<'a> {
    pub fn new(action: &'a Action) -> Self {
        Self {
            action,
            sender: OnceCell::new(),
            recipient: OnceCell::new(),
            text: OnceCell::new(),
            parts: OnceCell::new(),
            calls: OnceCell::new(),
            is_sole_call: OnceCell::new(),
            is_plain_text: OnceCell::new(),
        }
    }

    /// The value of `variable`, with `tool` and `args` taken from the call at this index.
    pub fn get(&self, variable: Variable, call: usize) -> &Value {
        let Action { sender, recipient, parts } = self.action;
        match variable {
            Variable::Sender => self.sender.get_or_init(|| Value::string(sender.as_str())),
            Variable::Recipient => self
                .recipient
                .get_or_init(|| Value::string(recipient.as_ref().map_or("", Name::as_str))),
            Variable::Text => self.text.get_or_init(|| text_of(parts)),
            Variable::Parts => self.parts.get_or_init(|| {
                Json::of(parts).map_or(Value::BAD_JSON, |json| Value::from_json(json.tokens()))
            }),
            Variable::Tool => &self.calls()[call].tool,
            Variable::Args => self.calls()[call].args(),
        }
    }

    /// Never zero: a message that calls no tool has one call with no name and no arguments.
    pub fn call_count(&self) -> usize {
        self.calls().len()
    }

    pub fn has_recipient(&self) -> bool {
        self.action.recipient.is_some()
    }

    pub fn is_sole_call(&self) -> bool {
        *self.is_sole_call.get_or_init(|| self.action.sole_tool().is_some())
    }

    pub fn is_plain_text(&self) -> bool {
        let all_plain = || self.action.parts.iter().all(|part| plain_text(part).is_some());
        *self.is_plain_text.get_or_init(all_plain)
    }

    fn calls(&self) -> &[Call<'a>] {
        self.calls.get_or_init(|| {
            let calls: Vec<_> = self.action.parts.iter().filter_map(Call::made_by).collect();
            if calls.is_empty() { vec![Call::new(Value::string(""), None)] } else { calls }
        })
    }
}

/// Data, file names and metadata are spelled out too, so that moving a word there hides nothing.
fn text_of(parts: &[Part]) -> Value {
    let line = |part| plain_text(part).map_or_else(|| part.transcript(), Into::into);
    Value::string(&parts.iter().map(line).collect::<Vec<_>>().join("\n"))
}

/// The text of a part that carries nothing else.
fn plain_text(part: &Part) -> Option<&str> {
    let Part { content: Content::Text(text), filename: None, media_type, metadata: None } = part
    else {
        return None;
    };
    media_type.as_ref().is_none_or(|label| label == "text/plain").then_some(text)
}

struct Call<'a> {
    tool: Value,
    raw_args: Option<&'a RawValue>,
    args: OnceCell<Value>,
}

impl<'a> Call<'a> {
    fn new(tool: Value, raw_args: Option<&'a RawValue>) -> Self {
        Self { tool, raw_args, args: OnceCell::new() }
    }

    fn made_by(part: &'a Part) -> Option<Self> {
        let Content::Data(data) = &part.content else { return None };
        let members = match data.node() {
            Ok(Node::Object(members)) => members,
            Ok(_) => return None,
            Err(_) => return Some(Self::new(Value::BAD_JSON, None)),
        };
        let member = |name| members.iter().find(|(key, _)| key == name).map(|(_, raw)| *raw);
        let tool = match Node::read(member("tool")?) {
            Ok(Node::String(name)) => Value::string(&name),
            // A lax executor may still run `["exec"]`, so it must not pass for another tool.
            _ => Value::Unreadable("tool is not a string"),
        };
        Some(Self::new(tool, member("args")))
    }

    fn args(&self) -> &Value {
        self.args.get_or_init(|| match self.raw_args {
            Some(raw) => Value::from_json(Tokens::of(raw)),
            None => Value::Map(Default::default()),
        })
    }
}
