//! What callers send, in any dialect.
//!
//! These read as ProtoJSON must: snake_case names too, enums by number, integers in quotes, and
//! null or an empty string as unset. Unknown fields are ignored, and so steer nothing.

use jiff::Timestamp;
use serde::{Deserialize, Deserializer};

use super::Dialect;
use crate::domain::text::quoted;
use crate::domain::{Envelope, Json, Message, Part, PushAuthentication, Secret};
use crate::service::{Error, NewPushTarget, Result};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SendRequest {
    /// The recipient. Requests about a task need none: its id says whose it is.
    pub(super) tenant: Text,
    pub(super) message: MessageFields,
    pub(super) configuration: Option<Configuration>,
    pub(super) metadata: Option<Wishes>,
    /// Only the AAA dialect names a context here.
    pub(super) context_id: Text,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a message")]
pub(super) struct MessageFields {
    #[serde(alias = "message_id")]
    message_id: Text,
    #[serde(alias = "context_id")]
    context_id: Text,
    #[serde(alias = "task_id")]
    task_id: Text,
    role: Option<Scalar>,
    parts: Option<Vec<Part>>,
    metadata: Option<Json>,
    extensions: Option<Vec<String>>,
    #[serde(alias = "reference_task_ids")]
    reference_task_ids: Option<Vec<String>>,
}

/// What the verdict extension reads from a request's metadata.
#[derive(Deserialize)]
#[serde(expecting = "an object")]
pub(super) struct Wishes {
    pub join: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a configuration")]
pub(super) struct Configuration {
    #[serde(alias = "history_length")]
    pub history_length: Count,
    #[serde(alias = "return_immediately")]
    pub return_immediately: Option<bool>,
    pub blocking: Option<bool>,
    #[serde(alias = "task_push_notification_config", alias = "pushNotificationConfig")]
    pub task_push_notification_config: Option<PushConfig>,
}

/// Get, cancel and subscribe.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskRequest {
    #[serde(alias = "taskId")]
    pub(super) id: Text,
    #[serde(alias = "history_length")]
    pub(super) history_length: Count,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ListRequest {
    pub tenant: Text,
    #[serde(alias = "context_id")]
    pub context_id: Text,
    pub status: Option<Scalar>,
    #[serde(alias = "page_size")]
    pub page_size: Count,
    #[serde(alias = "page_token")]
    pub page_token: Text,
    #[serde(alias = "history_length")]
    pub history_length: Count,
    #[serde(alias = "status_timestamp_after")]
    pub status_timestamp_after: Option<Timestamp>,
    #[serde(alias = "include_artifacts")]
    pub include_artifacts: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a push notification config")]
pub(super) struct PushConfig {
    #[serde(alias = "task_id")]
    pub task_id: Text,
    id: Text,
    url: Text,
    token: Text,
    authentication: Option<Authentication>,
    /// Where 0.3 puts all but the task's id.
    push_notification_config: Option<Box<PushConfig>>,
}

#[derive(Deserialize)]
#[serde(expecting = "authentication")]
struct Authentication {
    scheme: Text,
    schemes: Option<Vec<String>>,
    credentials: Text,
}

/// Get, list and delete of push configs.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PushConfigRequest {
    #[serde(alias = "task_id")]
    pub task_id: Text,
    pub id: Text,
    pub push_notification_config_id: Text,
    #[serde(alias = "page_size")]
    pub page_size: Count,
    #[serde(alias = "page_token")]
    pub page_token: Text,
}

impl TaskRequest {
    pub fn of(id: String) -> Self {
        Self { id: Text(Some(id)), ..Self::default() }
    }
}

impl MessageFields {
    pub(super) fn into_message(self, dialect: Dialect) -> Result<Message> {
        if dialect != Dialect::Aaa {
            self.message_id.required("message.messageId")?;
            let role = self.role.ok_or_else(|| Error::invalid("message.role is required"))?;
            if !["ROLE_USER", "ROLE_AGENT", "user", "agent", "1", "2"]
                .contains(&role.text().as_str())
            {
                return Err(Error::invalid(format!("{} is not a role", quoted(&role.text()))));
            }
        }
        let envelope = Envelope {
            message_id: self.message_id.0,
            context_id: self.context_id.0,
            task_id: self.task_id.0,
            metadata: self.metadata,
            extensions: self.extensions.unwrap_or_default(),
            reference_task_ids: self.reference_task_ids.unwrap_or_default(),
        };
        Ok(Message { envelope, parts: self.parts.unwrap_or_default() })
    }
}

impl PushConfig {
    pub(super) fn into_target(self, dialect: Dialect) -> Result<NewPushTarget> {
        if let Some(nested) = self.push_notification_config {
            return nested.into_target(dialect);
        }
        let authentication = self.authentication.map(|given| {
            let first_listed = given.schemes.into_iter().flatten().next();
            let scheme = given.scheme.0.or(first_listed).unwrap_or_default();
            PushAuthentication { scheme, credentials: given.credentials.0.map(Secret::new) }
        });
        Ok(NewPushTarget {
            url: self.url.required("the webhook's url")?.to_owned(),
            id: self.id.0,
            token: self.token.0.map(Secret::new),
            authentication: authentication
                .filter(|given| !given.scheme.is_empty() || given.credentials.is_some()),
            version: dialect.version(),
        })
    }
}

/// A string field, unset when absent, null or empty.
#[derive(Default)]
pub(super) struct Text(pub Option<String>);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        Ok(Self(Option::<String>::deserialize(deserializer)?.filter(|text| !text.is_empty())))
    }
}

impl Text {
    pub(super) fn required(&self, field: &str) -> Result<&str> {
        self.0.as_deref().ok_or_else(|| Error::invalid(format!("{field} is required")))
    }
}

/// An enum or an integer, which may each be written as a number or as a string.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string or a number")]
pub(super) enum Scalar {
    Word(String),
    Number(f64),
}

impl Scalar {
    pub(super) fn text(&self) -> String {
        match self {
            Self::Number(number) => number.to_string(),
            Self::Word(word) => word.clone(),
        }
    }
}

/// A field that is a whole number, not negative.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(try_from = "Option<Scalar>")]
pub(super) struct Count(pub Option<usize>);

impl TryFrom<Option<Scalar>> for Count {
    type Error = &'static str;

    fn try_from(given: Option<Scalar>) -> std::result::Result<Self, Self::Error> {
        let count = given.map(|given| given.text().parse()).transpose();
        count.map(Self).map_err(|_| "expected a whole number that is not negative")
    }
}
