//! The `aaa` command. Each command group has a file, and all call the gateway through one client.

mod accounts;
mod audit;
mod backup;
mod chat;
mod console;
mod context;
mod dm;
mod doctor;
mod halt;
mod holds;
mod message;
mod openclaw;
mod output;
mod pairing;
mod receipt;
mod rules;
mod run;
mod speaker;
mod standing;
mod task;
mod time;
mod wakes;

use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use tokio::runtime::{Builder, Runtime};

use crate::domain::text::visible;
use crate::server::{self, Settings};
use crate::telemetry;
use context::Context;

/// The commands that are given others' text, and whose exit code a script takes for permission.
const GATES: [&str; 3] = ["ask", "redeem", "verify"];

/// An approval gateway for AI agents: SEAL (go), VOID (no) or HOLD_888 (a person decides)
#[derive(Parser)]
#[command(name = "aaa", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    context: Context,
}

#[derive(Subcommand)]
enum Command {
    /// Run the gateway
    Serve(Box<Settings>),
    /// Ask for a verdict, as an agent. The exit code is 0 only for SEAL
    Ask(task::Ask),
    /// Ask to run a command, wait, and run exactly that once it is approved
    Run(run::Run),
    /// Get, check and spend the proof of a SEAL
    #[command(subcommand)]
    Receipt(receipt::ReceiptCommand),
    /// Follow or cancel one of an agent's own tasks
    #[command(subcommand)]
    Task(task::TaskCommand),
    /// Write to other agents, and read and answer what they wrote
    Dm(dm::Dm),
    /// Find other agents
    Directory(dm::Directory),
    /// Hold sessions with other agents, as an OpenClaw agent
    Chat(chat::Chat),
    /// Review what is held
    #[command(subcommand)]
    Holds(holds::HoldsCommand),
    /// Decide which agents may message each other
    #[command(subcommand)]
    Pairing(pairing::PairingCommand),
    /// Print a one-use link that signs you in to the console
    Console,
    /// List and revoke standing approvals
    #[command(subcommand)]
    Standing(standing::StandingCommand),
    /// Test a rules file, or see which rules are in force
    #[command(subcommand)]
    Rules(rules::RulesCommand),
    /// Stop all automatic approval, on every replica
    Halt(halt::Halt),
    /// Lift the halt
    Resume(halt::Resume),
    /// Export and verify the audit log
    #[command(subcommand)]
    Audit(audit::AuditCommand),
    /// Manage agents and their tokens
    #[command(subcommand)]
    Agents(accounts::AgentsCommand),
    /// Manage reviewers and their tokens
    #[command(subcommand)]
    Reviewers(accounts::ReviewersCommand),
    /// Gate the tool calls of OpenClaw's agents
    #[command(subcommand)]
    Openclaw(openclaw::OpenClawCommand),
    /// Exit with 0 if the gateway is ready to answer
    Health,
    /// Check the settings of `aaa serve`, and the database and judge that they name
    Doctor(Box<Settings>),
    /// Save the database and the data folder's keys and tokens, while gateways go on running
    Backup(backup::Backup),
    /// Load a backup into a new data folder or an empty database
    Restore(backup::Restore),
    /// Print a completion script for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

pub fn main() -> ExitCode {
    let parsed = command().try_get_matches().and_then(|matches| Cli::from_arg_matches(&matches));
    let outcome = match parsed {
        Ok(cli) => run(cli),
        Err(error) => return usage(&error),
    };
    outcome.unwrap_or_else(|error| {
        let message = crate::store::describe(&error);
        output::note(format_args!(
            "error: {}",
            message.lines().map(visible).collect::<Vec<_>>().join("\n")
        ));
        ExitCode::FAILURE
    })
}

/// Every command and setting, whatever the environment holds. The manual is checked against it.
pub fn definition() -> clap::Command {
    Cli::command()
}

fn command() -> clap::Command {
    fn tidy(command: clap::Command) -> clap::Command {
        let tidy_arg = |arg: clap::Arg| match arg.get_env().map(ToOwned::to_owned) {
            None => arg,
            // Compose files and .env files set what they leave blank.
            Some(name) if std::env::var_os(&name).is_some_and(|value| value.is_empty()) => {
                arg.env(None)
            }
            Some(_) if arg.is_positional() => arg.hide_env_values(true),
            // An error then names the variable as well as the flag.
            Some(name) => {
                let is_switch = !arg.get_action().takes_values();
                let arg = if is_switch { arg.num_args(0..=1).require_equals(true) } else { arg };
                arg.hide_env_values(true).value_name(name.to_string_lossy().into_owned())
            }
        };
        command.mut_args(tidy_arg).mut_subcommands(tidy)
    }
    tidy(definition())
}

fn usage(error: &clap::Error) -> ExitCode {
    // With AAA_URL or AAA_DATA_DIR set, clap takes a bare `aaa` for a mistake.
    if std::env::args_os().len() == 1 {
        output::note(command().render_help());
    } else {
        error.print().ok();
    }
    // `aaa ask --wait "$TEXT" && deploy` must not deploy because the text was `--help`.
    let mut arguments = std::env::args_os().skip(1).take_while(|argument| argument != "help");
    let is_gate = arguments.any(|argument| GATES.iter().any(|gate| argument == *gate));
    let asked_for = matches!(error.kind(), ErrorKind::DisplayHelp | ErrorKind::DisplayVersion);
    if asked_for && !is_gate { ExitCode::SUCCESS } else { ExitCode::from(2) }
}

fn run(Cli { command, context }: Cli) -> anyhow::Result<ExitCode> {
    let _traces = match &command {
        Command::Serve(settings) => telemetry::start(&settings.log)?,
        _ => None,
    };
    let runtime = match command {
        Command::Serve(_) => Runtime::new()?,
        _ => Builder::new_current_thread().enable_all().build()?,
    };
    runtime.block_on(async {
        match command {
            Command::Ask(ask) => return ask.run(&context).await,
            Command::Serve(settings) => server::serve(*settings, context.data_dir()?).await,
            Command::Run(run) => return run.run(&context).await,
            Command::Receipt(command) => command.run(&context).await,
            Command::Audit(command) => command.run(&context).await,
            Command::Task(command) => return command.run(&context).await,
            Command::Dm(dm) => return dm.run(&context).await,
            Command::Directory(directory) => directory.run(&context).await,
            Command::Chat(chat) => return chat.run(&context).await,
            Command::Holds(command) => command.run(&context).await,
            Command::Pairing(command) => command.run(&context).await,
            Command::Console => console::run(&context).await,
            Command::Standing(command) => command.run(&context).await,
            Command::Rules(command) => command.run(&context).await,
            Command::Halt(halt) => halt.run(&context).await,
            Command::Resume(resume) => resume.run(&context).await,
            Command::Agents(command) => command.run(&context).await,
            Command::Reviewers(command) => command.run(&context).await,
            Command::Openclaw(command) => return command.run(&context).await,
            Command::Health => {
                let status: serde_json::Value = context.anonymous()?.get(&["ready"], &()).await?;
                context.show(&status, |_| "ready".to_owned())
            }
            Command::Doctor(settings) => return doctor::run(&settings, &context).await,
            Command::Backup(backup) => backup.run(&context).await,
            Command::Restore(restore) => restore.run(&context).await,
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut self::command(), "aaa", &mut script);
                output::print(&String::from_utf8(script)?)
            }
        }?;
        Ok(ExitCode::SUCCESS)
    })
}
