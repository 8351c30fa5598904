//! Between protobuf messages and JSON, where protobuf has only doubles for numbers.
//!
//! `a2a_pb` has each message twice: the type that tonic carries, and one that reads and writes
//! ProtoJSON. They share their bytes.

use a2a_pb::{proto, protojson};
use prost::Message;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::domain::json::{self, Node};
use crate::service::{Error, Result};

/// From here on, a double no longer tells neighbouring integers apart.
const INEXACT: f64 = (1u64 << 53) as f64;
/// Protobuf readers stop at 100 nested messages, and one level of JSON takes three.
const MAX_DEPTH: usize = 32;

pub(super) trait Inbound: Message + Sized {
    type Twin: Message + Default + Serialize;

    fn into_json(self) -> Result<String> {
        let twin = Self::Twin::decode(&*self.encode_to_vec()).map_err(Error::internal)?;
        let mut value =
            serde_json::to_value(twin).map_err(|error| Error::invalid(error.to_string()))?;
        restore_integers(&mut value)?;
        let text = value.to_string();
        json::check(text.as_bytes()).map_err(|error| Error::invalid(error.to_string()))?;
        Ok(text)
    }
}

pub(super) trait Outbound: Message + Default {
    type Twin: Message + DeserializeOwned;

    fn from_json(text: &str) -> Result<Self> {
        let twin = Node::of(text)
            .and_then(|node| within_protobuf(node, 0))
            .and_then(serde_json::from_value::<Self::Twin>);
        Self::decode(&*twin.map_err(Error::internal)?.encode_to_vec()).map_err(Error::internal)
    }
}

macro_rules! twins {
    ($direction:ident: $($message:ident),+) => {
        $(impl $direction for proto::$message { type Twin = protojson::$message; })+
    };
}
twins!(Inbound: SendMessageRequest, GetTaskRequest, ListTasksRequest, CancelTaskRequest,
    SubscribeToTaskRequest, TaskPushNotificationConfig, GetTaskPushNotificationConfigRequest,
    ListTaskPushNotificationConfigsRequest, DeleteTaskPushNotificationConfigRequest,
    GetExtendedAgentCardRequest);
twins!(Outbound: SendMessageResponse, StreamResponse, Task, ListTasksResponse,
    TaskPushNotificationConfig, ListTaskPushNotificationConfigsResponse, AgentCard);

/// Writes `2.0` as `2`, and refuses a number that may already have been rounded: the gateway
/// would approve a value that the sender never meant.
fn restore_integers(value: &mut Value) -> Result<()> {
    match value {
        Value::Array(items) => items.iter_mut().try_for_each(restore_integers),
        Value::Object(members) => members.values_mut().try_for_each(restore_integers),
        Value::Number(number) => match number.as_f64() {
            Some(double) if double.abs() >= INEXACT => Err(Error::invalid(
                "gRPC carries numbers as doubles, which are inexact from 2^53 up: send such numbers as strings",
            )),
            Some(double) if double.fract() == 0.0 => {
                *number = (double as i64).into();
                Ok(())
            }
            _ => Ok(()),
        },
        _ => Ok(()),
    }
}

/// What another binding stored and protobuf cannot carry is given as its JSON text, not rounded
/// or dropped.
fn within_protobuf(node: Node, depth: usize) -> serde_json::Result<Value> {
    let child = |raw| match Node::read(raw)? {
        Node::Array(_) | Node::Object(_) if depth == MAX_DEPTH => Ok(raw.get().into()),
        node => within_protobuf(node, depth + 1),
    };
    Ok(match node {
        Node::Null => Value::Null,
        Node::Bool(truth) => truth.into(),
        Node::Integer(digits) => match digits.parse::<i64>() {
            Ok(integer) if (integer as f64).abs() < INEXACT => integer.into(),
            _ => digits.into(),
        },
        Node::Float(digits) => digits.parse::<f64>().map_or_else(|_| digits.into(), Value::from),
        Node::String(text) => text.into(),
        Node::Array(items) => items.into_iter().map(child).collect::<serde_json::Result<_>>()?,
        Node::Object(members) => members
            .into_iter()
            .map(|(key, raw)| Ok((key, child(raw)?)))
            .collect::<serde_json::Result<_>>()?,
    })
}
