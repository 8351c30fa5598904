//! The tools that ask for a verdict and follow a task.

use std::pin::pin;
use std::time::Duration;

use futures_util::StreamExt;
use rmcp::model::ContentBlock;
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Map, Value};
use tokio::time::{Instant, timeout_at};

use super::tools::Tools;
use crate::api::extract::task_id;
use crate::domain::{Content, Envelope, Json, Message, Part, Task};
use crate::service::{Error, Result, Submission, Wait};

/// Common clients give up on a call after 60 seconds.
const LONGEST_WAIT: u64 = 50;

/// Seconds to wait, at most 50.
#[derive(Default, Clone, Copy, Deserialize, JsonSchema)]
#[schemars(inline)]
pub(super) struct Seconds(Option<u64>);

impl Seconds {
    pub(super) fn duration(self) -> Duration {
        Duration::from_secs(self.0.unwrap_or_default().min(LONGEST_WAIT))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Ask {
    /// The action in words. Give this or `tool`.
    text: Option<String>,
    /// The name of the tool that you mean to call.
    tool: Option<String>,
    /// The exact arguments of that call.
    #[schemars(with = "Option<Map<String, Value>>")]
    args: Option<Json>,
    /// Asking again with the same id and action gives the same task.
    message_id: Option<String>,
    /// Take your open hold or unspent SEAL for the same action, if there is one.
    join: Option<bool>,
    /// If it is held, wait up to this many seconds (at most 50) for the reviewer.
    #[serde(default)]
    wait_seconds: Seconds,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Get {
    task_id: String,
    /// Wait up to this many seconds (at most 50) for the task to end.
    #[serde(default)]
    wait_seconds: Seconds,
}

impl Tools {
    pub(super) async fn ask_verdict(&self, ask: Ask) -> Result<Vec<ContentBlock>> {
        let deadline = Instant::now() + ask.wait_seconds.duration();
        let part = match (filled(ask.text), filled(ask.tool), ask.args) {
            (Some(text), None, None) => text_part(text)?,
            (None, Some(tool), args) if args.as_ref().is_none_or(Json::is_object) => {
                Part::tool_call(&tool, args).map_err(Error::internal)?
            }
            _ => return Err(Error::invalid("give either text, or tool with an object as args")),
        };
        let envelope = Envelope { message_id: filled(ask.message_id), ..Envelope::default() };
        let submission = Submission {
            message: Message { envelope, parts: vec![part] },
            recipient: None,
            push_target: None,
            wait: Wait::ForVerdict,
            join: ask.join.unwrap_or_default(),
        };
        let task = self.service.send(&self.caller, submission).await?;
        self.report_by(deadline, task).await
    }

    pub(super) async fn get_task(&self, get: Get) -> Result<Vec<ContentBlock>> {
        let task = self.service.task(&self.caller, task_id(&get.task_id)?).await?;
        self.report_by(Instant::now() + get.wait_seconds.duration(), task).await
    }

    /// Reports the task once it has ended, or as it is at the deadline.
    pub(super) async fn report_by(
        &self,
        deadline: Instant,
        mut task: Task,
    ) -> Result<Vec<ContentBlock>> {
        let mut updates = pin!(self.service.follow(&self.caller, &task));
        while let Ok(Some(update)) = timeout_at(deadline, updates.next()).await {
            task = update?;
        }
        super::report::task(&task)
    }
}

pub(super) fn text_part(text: String) -> Result<Part> {
    if text.trim().is_empty() {
        return Err(Error::invalid("text is empty"));
    }
    Ok(Content::Text(text).into())
}

/// Models often give an empty string for what they mean to leave out.
pub(super) fn filled(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}
