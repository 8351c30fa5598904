//! An agent's commands: `aaa ask` and `aaa task`.

use std::process::ExitCode;

use jiff::SignedDuration;

use super::Context;
use super::dm::meaning;
use super::message::MessageArgs;
use super::output::{Sheet, note};
use crate::client::{AgentTask, Client};
use crate::domain::{Phase, TaskId, Verdict, duration};

const EXIT_CODES: &str =
    "Exit codes: 0 SEAL, 1 error, 2 bad usage, 3 VOID, 4 not decided yet, 5 canceled.";

#[derive(clap::Args)]
#[command(after_help = format!("In a script, put -- before a text that you did not write.\n{EXIT_CODES}"))]
pub struct Ask {
    #[command(flatten)]
    message: MessageArgs,
    #[command(flatten)]
    waiting: Waiting,
    /// Asking again with this id and the same action gives the same task [default: a new one]
    #[arg(long, value_name = "ID")]
    message_id: Option<String>,
    /// Take an open hold or an unspent SEAL for the same action, if there is one
    #[arg(long)]
    join: bool,
}

#[derive(clap::Args)]
pub struct Waiting {
    /// If it is held, wait for the reviewer
    #[arg(long)]
    wait: bool,
    /// Stop waiting after this long, such as 10m. The hold stays open
    #[arg(long, requires = "wait", value_name = "DURATION", value_parser = duration::parse)]
    timeout: Option<SignedDuration>,
}

impl Waiting {
    async fn report(
        self,
        context: &Context,
        client: &Client,
        task: AgentTask,
    ) -> anyhow::Result<ExitCode> {
        let task = if self.wait { wait(client, task, self.timeout).await? } else { task };
        context.show(&task.json, |_| describe(&task))?;
        Ok(exit_code(&task))
    }
}

impl Ask {
    pub async fn run(self, context: &Context) -> anyhow::Result<ExitCode> {
        let (client, parts) = (context.as_agent()?, self.message.into_parts()?);
        let task = client.ask(&parts, self.message_id, self.join).await?;
        self.waiting.report(context, &client, task).await
    }
}

#[derive(clap::Subcommand)]
pub enum TaskCommand {
    /// Show a task's verdict, and exit as `aaa ask` does
    #[command(after_help = EXIT_CODES)]
    Get {
        id: TaskId,
        #[command(flatten)]
        waiting: Waiting,
    },
    /// Withdraw a task that has not been decided
    Cancel { id: TaskId },
}

impl TaskCommand {
    pub async fn run(self, context: &Context) -> anyhow::Result<ExitCode> {
        let client = context.as_agent()?;
        match self {
            Self::Get { id, waiting } => {
                waiting.report(context, &client, client.task(id).await?).await
            }
            Self::Cancel { id } => {
                let task = client.cancel(id).await?;
                context.show(&task.json, |_| describe(&task))?;
                Ok(ExitCode::SUCCESS)
            }
        }
    }
}

/// The task once it has ended, or as it was if `patience` ends first.
pub async fn wait(
    client: &Client,
    task: AgentTask,
    patience: Option<SignedDuration>,
) -> anyhow::Result<AgentTask> {
    if task.has_ended() {
        return Ok(task);
    }
    let awaited = task.metadata.recipient.as_ref().map_or("a reviewer to decide", |_| "a reply to");
    note(format_args!("Waiting for {awaited} {}", task.id));
    let ended = client.ended(task.id, |error| note(format_args!("Still waiting: {error}")));
    let patience = patience.unwrap_or(SignedDuration::MAX).unsigned_abs();
    Ok(tokio::time::timeout(patience, ended).await.unwrap_or(Ok(task))?)
}

pub fn exit_code(task: &AgentTask) -> ExitCode {
    ExitCode::from(match (task.metadata.verdict, task.state()) {
        (Some(Verdict::Seal), _) => 0,
        (Some(Verdict::Void), _) | (_, "REJECTED") => 3,
        (_, "COMPLETED") if task.metadata.recipient.is_some() => 0,
        (_, "CANCELED") => 5,
        (_, "FAILED") => 6,
        _ => 4,
    })
}

pub fn describe(task: &AgentTask) -> String {
    let (label, outcome) = match (task.metadata.verdict, task.state()) {
        (Some(verdict), _) => ("Verdict", verdict.to_string()),
        (None, _) if task.has_replies => ("State", meaning(Phase::Completed).to_owned()),
        (None, "WORKING") => ("State", meaning(Phase::Sent).to_owned()),
        (None, state) => ("State", state.to_lowercase()),
    };
    Sheet::default()
        .line(label, outcome)
        .line_if("To", task.metadata.recipient.as_ref())
        .line("Task", task.id)
        .line_if("Basis", task.metadata.basis.as_ref())
        .quote("Reason", task.metadata.reason.as_deref())
        .parts("Suggested", task.metadata.suggestion.as_deref().unwrap_or_default())
        .finish()
}
