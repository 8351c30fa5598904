//! `aaa dm` and `aaa directory`: messages to and from other agents.

use std::process::ExitCode;

use anyhow::Context as _;
use jiff::SignedDuration;
use serde::Serialize;
use tokio::time::Instant;

use super::Context;
use super::message::Words;
use super::output::{Sheet, note, table, time};
use super::speaker::SpeakerArgs;
use crate::api::agents::MessageView;
use crate::api::agents::directory::AgentEntry;
use crate::client::{AgentTask, Client, INBOX_PAGE, MessageFilter, Outgoing};
use crate::domain::{Content, DmPolicy, Name, Phase, TaskId, duration, framed};

pub const EXIT_CODES: &str = "Exit codes: 0 accepted or answered, 1 error, 2 bad usage, 3 refused, \
    4 no reply for --wait, 5 canceled, 6 ended unanswered.";

#[derive(clap::Args)]
pub struct Dm {
    #[command(subcommand)]
    command: DmCommand,
    #[command(flatten)]
    speaker: SpeakerArgs,
}

#[derive(clap::Subcommand)]
enum DmCommand {
    /// Send a message to an agent
    Send(Send),
    /// Show a message that you sent, and its replies
    Get { id: TaskId },
    /// Show the messages that you have neither answered nor acknowledged
    Inbox(Inbox),
    /// Answer a message
    #[command(after_help = EXIT_CODES)]
    Reply {
        id: TaskId,
        #[command(flatten)]
        words: Words,
        /// Replying again with this id and the same text gives the same reply [default: a new one]
        #[arg(long, value_name = "ID")]
        message_id: Option<String>,
    },
}

impl Dm {
    pub async fn run(self, context: &Context) -> anyhow::Result<ExitCode> {
        let client = self.speaker.resolve(context)?.client;
        match self.command {
            DmCommand::Send(send) => send.run(context, &client).await,
            DmCommand::Get { id } => {
                let task = client.task(id).await?;
                let peer = task.metadata.recipient.as_ref();
                let peer =
                    peer.with_context(|| format!("{id} is no message: see `aaa task get`"))?;
                Outcome::of(&client, peer, &task).await?.show(context).map(|_| ExitCode::SUCCESS)
            }
            DmCommand::Inbox(inbox) => inbox.run(context, &client).await,
            DmCommand::Reply { id, words, message_id } => {
                let parts = [Content::Text(words.text()?).into()];
                Outcome::from(client.reply(id, &parts, message_id).await?).show(context)
            }
        }
    }
}

#[derive(clap::Args)]
#[command(after_help = EXIT_CODES)]
struct Send {
    /// The recipient's name on the gateway
    to: Name,
    #[command(flatten)]
    words: Words,
    /// Wait for the reply
    #[arg(long)]
    wait: bool,
    /// Stop waiting after this long, such as 10m. A later reply comes to the inbox
    #[arg(long, requires = "wait", value_name = "DURATION", value_parser = duration::parse)]
    timeout: Option<SignedDuration>,
    /// Continue this conversation [default: a new one]
    #[arg(long, value_name = "ID")]
    context_id: Option<String>,
    /// Sending again with this id and the same text gives the same message [default: a new one]
    #[arg(long, value_name = "ID")]
    message_id: Option<String>,
}

impl Send {
    async fn run(self, context: &Context, client: &Client) -> anyhow::Result<ExitCode> {
        let message = Outgoing {
            to: &self.to,
            parts: &[Content::Text(self.words.text()?).into()],
            context_id: self.context_id.as_deref(),
            message_id: self.message_id,
            // A reply that comes after the timeout has to be found in the inbox.
            followed: self.wait && self.timeout.is_none(),
        };
        let mut task = client.send_message(message).await?;
        if self.wait {
            task = super::task::wait(client, task, self.timeout).await?;
        }
        let outcome = Outcome::of(client, &self.to, &task).await?;
        let code = outcome.show(context)?;
        if self.timeout.is_some() {
            for reply in &outcome.replies {
                client.acknowledge(reply.id).await?;
            }
        }
        let gave_up = self.wait && code == ExitCode::SUCCESS && outcome.replies.is_empty();
        Ok(if gave_up { ExitCode::from(4) } else { code })
    }
}

#[derive(clap::Args)]
struct Inbox {
    /// If it is empty, wait this long for a message, such as 30s
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    wait: Option<SignedDuration>,
    /// Take what is shown out of the inbox. It can still be answered
    #[arg(long)]
    ack: bool,
}

impl Inbox {
    async fn run(self, context: &Context, client: &Client) -> anyhow::Result<ExitCode> {
        #[derive(Serialize)]
        struct Shown {
            messages: Vec<MessageView>,
        }
        let deadline = Instant::now() + self.wait.unwrap_or_default().unsigned_abs();
        let shown = loop {
            let messages = client.look_in_inbox(deadline - Instant::now()).await?;
            if !messages.is_empty() || Instant::now() >= deadline {
                break Shown { messages };
            }
        };
        context.show(&shown, |shown| match shown.messages.as_slice() {
            [] => "The inbox is empty.".to_owned(),
            messages => messages.iter().map(received).collect::<Vec<_>>().join("\n"),
        })?;
        if shown.messages.len() == INBOX_PAGE {
            note(format_args!("These are the oldest {INBOX_PAGE}; there may be more."));
        }
        for message in shown.messages.iter().filter(|_| self.ack) {
            client.acknowledge(message.id).await?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// A message that was sent, and what has come of it.
#[derive(Serialize)]
pub struct Outcome {
    message: MessageView,
    replies: Vec<MessageView>,
}

impl From<MessageView> for Outcome {
    fn from(message: MessageView) -> Self {
        Self { message, replies: Vec::new() }
    }
}

impl Outcome {
    pub async fn of(client: &Client, peer: &Name, task: &AgentTask) -> anyhow::Result<Self> {
        let unread = || format!("the message was sent as {}, but cannot be read back", task.id);
        let conversation = MessageFilter::conversation(peer, &task.context_id);
        let mut replies = client.messages(conversation).await.with_context(unread)?;
        let message = replies.extract_if(.., |m| m.id == task.id).next().with_context(unread)?;
        replies.retain(|reply| reply.in_reply_to == Some(task.id));
        Ok(Self { message, replies })
    }

    pub fn show(&self, context: &Context) -> anyhow::Result<ExitCode> {
        context.show(self, |Self { message, replies }| {
            let is_delivered_reply =
                message.in_reply_to.is_some() && message.state == Phase::Completed;
            let is_stopped = !matches!(message.state, Phase::Sent | Phase::Completed);
            let sent = Sheet::default()
                .line("Message", message.id)
                .line("From", &message.from)
                .line("To", &message.to)
                .line_if("Answers", message.in_reply_to)
                .line("Context", &message.context_id)
                .line("State", if is_delivered_reply { "sent" } else { meaning(message.state) })
                .line_if("Basis", message.basis.as_ref().filter(|_| is_stopped))
                .quote("Reason", message.reason.as_deref())
                .line_if("Budget", message.over_budget.map(|_| "spent, so this wakes no one"))
                .finish();
            replies.iter().fold(sent, |text, reply| text + "\n" + &received(reply))
        })?;
        Ok(ExitCode::from(match self.message.state {
            Phase::Voided => 3,
            Phase::Canceled => 5,
            Phase::Failed => 6,
            _ => 0,
        }))
    }
}

pub fn meaning(state: Phase) -> &'static str {
    match state {
        Phase::Submitted => "being judged",
        Phase::Unpaired => "waiting for a reviewer to pair you",
        Phase::Held => "held for a reviewer",
        Phase::Sealed | Phase::Sent => "sent, with no reply yet",
        Phase::Completed => "answered",
        Phase::Failed => "ended unanswered",
        Phase::Voided => "refused, and not delivered",
        Phase::Canceled => "canceled",
    }
}

/// A model may be the reader, so the text is in the gateway's frame.
fn received(message: &MessageView) -> String {
    let head = Sheet::default()
        .line("Message", message.id)
        .line("From", &message.from)
        .line("At", time(message.at))
        .line_if("Answers", message.in_reply_to)
        .line("Context", &message.context_id)
        .finish();
    head + &framed(&message.from, &message.parts) + "\n"
}

#[derive(clap::Args)]
pub struct Directory {
    /// Words to look for in names and descriptions
    query: Vec<String>,
    #[command(flatten)]
    speaker: SpeakerArgs,
}

impl Directory {
    pub async fn run(self, context: &Context) -> anyhow::Result<()> {
        let speaker = self.speaker.resolve(context)?;
        let me = speaker.name().await?;
        let mut agents = speaker.client.directory(&self.query.join(" ")).await?;
        agents.retain(|agent| agent.name != me);
        context.show(&serde_json::json!({"agents": agents}), |_| {
            if agents.is_empty() {
                return "No agent was found.".to_owned();
            }
            let rows = agents.iter().map(|agent| {
                [agent.name.to_string(), reachable(agent).to_owned(), agent.description.clone()]
            });
            table(["NAME", "REACHABLE", "DESCRIPTION"], rows)
        })
    }
}

pub fn reachable(agent: &AgentEntry) -> &'static str {
    match agent.dm_policy {
        DmPolicy::Disabled => "no",
        DmPolicy::Pairing if !agent.paired => "after pairing",
        DmPolicy::Pairing | DmPolicy::Open => "yes",
    }
}
