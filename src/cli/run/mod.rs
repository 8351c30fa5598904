//! `aaa run`: builds the action and the process from the same values, so that what is approved
//! is what runs.

mod environment;
mod input;

use std::collections::BTreeMap;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::Context as _;
use jiff::SignedDuration;
use serde::Serialize;

use super::Context;
use super::output::note;
use super::task::{describe, exit_code, wait};
use crate::client::{Client, ClientError};
use crate::domain::text::quoted;
use crate::domain::{Basis, Json, Part, Verdict, duration};
use environment::{Environment, parse_secret_name};
use input::{Input, InputArgs};

#[derive(clap::Args)]
#[command(
    after_help = "The command gets an allow-list of variables. Set others in it: aaa run -- env NAME=VALUE PROGRAM\n\
        Once approved, the exit code is the command's own. Otherwise it is that of `aaa ask`."
)]
pub struct Run {
    /// Stop waiting after this long, such as 10m. The same command later joins the same hold
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    timeout: Option<SignedDuration>,
    /// Pass this credential from the environment. The reviewer sees only its name. Repeatable
    #[arg(long = "secret", value_name = "NAME", value_parser = parse_secret_name)]
    secret_names: Vec<String>,
    #[command(flatten)]
    input: InputArgs,
    /// The program and its arguments. No shell reads them
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

/// The `args` of the action. Empty fields are omitted, so a rule can require their absence.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct RunArgs<'a> {
    argv: &'a [String],
    cwd: PathBuf,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    env: &'a BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hidden_env: Option<HiddenEnv<'a>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    interactive: bool,
    #[serde(skip_serializing_if = "str::is_empty")]
    stdin: &'a str,
}

#[derive(Serialize)]
struct HiddenEnv<'a> {
    /// Binds the values. It is keyed, so a reader of the action cannot test guesses against it.
    digest: String,
    names: Vec<&'a String>,
}

impl Run {
    pub async fn run(mut self, context: &Context) -> anyhow::Result<ExitCode> {
        let client = context.as_agent()?;
        let mut environment = Environment::capture(&self.secret_names)?;
        let program = self.command.first_mut().context("there is no command")?;
        let program_file = environment.resolve_program(program)?;
        environment.report_removed_variables(&self.command);
        let input = self.input.read_input()?;
        let parts = [build_call(&client, &self.command, &environment, &input)?];
        let mut join = true;
        let stdin = loop {
            let task = client.ask(&parts, None, join).await?;
            let task = wait(&client, task, self.timeout).await?;
            if task.metadata.verdict != Some(Verdict::Seal) {
                // Standard output is the command's alone.
                note(describe(&task).trim_end());
                return Ok(exit_code(&task));
            }
            // Before the receipt is spent, since it can fail.
            let stdin = input.open_stdio()?;
            match client.redeem(client.receipt(task.id).await?.receipt, &parts, None).await {
                // Another run of the same command was first. Holds are still worth sharing.
                Err(ClientError::Refused { reason, .. }) if reason == "RECEIPT_SPENT" => {
                    join = matches!(task.metadata.basis, Some(Basis::Reviewers { .. }));
                }
                redeemed => break redeemed.map(|_| stdin)?,
            }
        };
        let (program, arguments) = self.command.split_first().context("there is no command")?;
        let mut command = Command::new(program_file);
        command.arg0(program).args(arguments).stdin(stdin).env_clear();
        command.envs(environment.implicit).envs(environment.shown).envs(environment.hidden);
        // The action does not cover what an inherited descriptor holds.
        close_fds::set_fds_cloexec_threadsafe(3, &[]);
        Err(command.exec()).with_context(|| format!("cannot run {}", quoted(program)))
    }
}

fn build_call(
    client: &Client,
    argv: &[String],
    environment: &Environment,
    input: &Input,
) -> anyhow::Result<Part> {
    let hidden = &environment.hidden;
    let digest = client.compute_mac(&serde_json::to_vec(&("aaa run environment", hidden))?);
    let args = RunArgs {
        argv,
        cwd: std::env::current_dir().context("cannot get the working directory")?,
        env: &environment.shown,
        hidden_env: (!hidden.is_empty()).then(|| HiddenEnv {
            digest: const_hex::encode(digest),
            names: hidden.keys().collect(),
        }),
        interactive: matches!(input, Input::Interactive),
        stdin: input.text(),
    };
    let args = serde_json::to_value(args).context("cannot encode the working directory")?;
    Ok(Part::tool_call("run", Some(Json::of(&args)?))?)
}
