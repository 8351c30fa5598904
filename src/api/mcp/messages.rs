//! The tools that write to other agents and read what they wrote.

use rmcp::model::ContentBlock;
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use tokio::time::Instant;

use super::report;
use super::tasks::{Seconds, filled, text_part};
use super::tools::Tools;
use crate::api::agents::inbox::InboxParameters;
use crate::api::extract::task_id;
use crate::domain::{Envelope, Message};
use crate::service::{InboxQuery, Result, Submission, Wait};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Send {
    /// The other agent's name.
    to: String,
    text: String,
    /// Continue this conversation.
    context_id: Option<String>,
    /// Sending again with the same id and text gives the same message.
    message_id: Option<String>,
    /// Wait up to this many seconds (at most 50) for the reply.
    #[serde(default)]
    wait_seconds: Seconds,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Read {
    /// If it is empty, wait up to this many seconds (at most 50) for a message.
    #[serde(default)]
    wait_seconds: Seconds,
    /// The most messages to give, from 1 to 100. The default is 20.
    limit: Option<u16>,
    /// Also those read in the last minute, and those over the sender's budget of turns.
    all: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Reply {
    /// The id of the message that you are answering.
    task_id: String,
    text: String,
    /// Replying again with the same id and text gives the same reply.
    message_id: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Acknowledge {
    /// The id of the message.
    task_id: String,
}

impl Tools {
    pub(super) async fn send_message(&self, send: Send) -> Result<Vec<ContentBlock>> {
        let deadline = Instant::now() + send.wait_seconds.duration();
        let envelope = Envelope {
            message_id: filled(send.message_id),
            context_id: filled(send.context_id),
            ..Envelope::default()
        };
        let submission = Submission {
            message: Message { envelope, parts: vec![text_part(send.text)?] },
            recipient: Some(send.to.parse()?),
            push_target: None,
            // So the reply comes to the inbox too, where a model that stopped waiting finds it.
            wait: Wait::ForVerdict,
            join: false,
        };
        self.report_by(deadline, self.service.send(&self.caller, submission).await?).await
    }

    pub(super) async fn read_inbox(&self, read: Read) -> Result<Vec<ContentBlock>> {
        let given = InboxParameters { limit: read.limit, all: read.all, ..Default::default() };
        let query = InboxQuery { wait: read.wait_seconds.duration(), ..given.into() };
        Ok(report::inbox(&self.service.inbox(&self.caller, query).await?))
    }

    pub(super) async fn reply(&self, reply: Reply) -> Result<Vec<ContentBlock>> {
        let (to, parts) = (task_id(&reply.task_id)?, vec![text_part(reply.text)?]);
        report::task(&self.service.reply(&self.caller, to, parts, filled(reply.message_id)).await?)
    }

    pub(super) async fn acknowledge(&self, message: Acknowledge) -> Result<Vec<ContentBlock>> {
        self.service.acknowledge(&self.caller, task_id(&message.task_id)?).await?;
        Ok(vec![ContentBlock::text("Acknowledged.")])
    }
}
