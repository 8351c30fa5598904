//! `aaa chat`: sessions with other agents, kept in OpenClaw's folder.

mod files;
mod folder;
mod history;
mod manage;
mod message;
mod session;
mod setup;

use std::path::PathBuf;
use std::process::ExitCode;

use super::Context;
use super::speaker::SpeakerArgs;
use session::SessionId;

#[derive(clap::Args)]
pub struct Chat {
    #[command(subcommand)]
    command: ChatCommand,
    #[command(flatten)]
    speaker: SpeakerArgs,
}

#[derive(clap::Subcommand)]
enum ChatCommand {
    /// Choose OpenClaw's folder [default: ~/.openclaw]
    Config {
        openclaw_dir: PathBuf,
        /// Replace an earlier choice
        #[arg(long)]
        force: bool,
    },
    /// List OpenClaw's agents, and which of them the gateway reaches
    GetAgents,
    /// Start a session with an agent, and print it as JSON
    NewSession {
        /// A local agent's id, or any agent's name on the gateway
        agent_id: String,
        #[arg(required = true)]
        topic: Vec<String>,
    },
    /// Send a message in a session, or answer a message that names one
    Message(message::Message),
    /// List your sessions
    ListSessions,
    /// Show a session's whole conversation
    GetSession { session_id: SessionId },
    /// Delete a session's local files. The gateway keeps its record
    DeleteSession { session_id: SessionId },
}

impl Chat {
    pub async fn run(self, context: &Context) -> anyhow::Result<ExitCode> {
        let speaker = &self.speaker;
        match self.command {
            ChatCommand::Message(message) => return message.run(context, speaker).await,
            ChatCommand::Config { openclaw_dir, force } => {
                setup::config(context, &openclaw_dir, force)
            }
            ChatCommand::GetAgents => setup::get_agents(context, speaker).await,
            ChatCommand::NewSession { agent_id, topic } => {
                manage::new_session(context, speaker, agent_id, topic.join(" ")).await
            }
            ChatCommand::ListSessions => manage::list_sessions(context, speaker).await,
            ChatCommand::GetSession { session_id } => {
                manage::get_session(context, speaker, &session_id).await
            }
            ChatCommand::DeleteSession { session_id } => {
                manage::delete_session(context, speaker, &session_id).await
            }
        }?;
        Ok(ExitCode::SUCCESS)
    }
}
