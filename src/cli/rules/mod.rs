//! `aaa rules`: trying a rules file before it goes live.

mod replay;

use std::path::PathBuf;

use anyhow::ensure;
use serde::Serialize;

use super::Context;
use super::message::MessageArgs;
use super::output::{self, Sheet, table, time};
use crate::api::operator::control::RulesStatus;
use crate::domain::{Action, Digest, Name};
use crate::governance::rules::{ExampleReport, RuleReport, RuleSet, Then};

const STARTER: &str = include_str!("../../../rules/openclaw.toml");

#[derive(clap::Subcommand)]
pub enum RulesCommand {
    /// Load a rules file and run its examples. It needs no gateway
    Check {
        /// The rules file
        #[arg(env = "AAA_RULES")]
        file: PathBuf,
    },
    /// Show what each rule makes of a message
    Explain {
        #[command(flatten)]
        message: MessageArgs,
        /// The rules file [default: the rules in force on the gateway]
        #[arg(long, env = "AAA_RULES", value_name = "FILE")]
        rules: Option<PathBuf>,
        /// The agent that sends it
        #[arg(long, default_value = "default", value_name = "NAME")]
        sender: Name,
        /// The agent that it is sent to [default: none, so it asks for a verdict]
        #[arg(long, value_name = "NAME")]
        recipient: Option<Name>,
    },
    /// Run a rules file over stored tasks, and report what would change
    Replay(replay::Replay),
    /// Show which rules are in force. Fails if a replica's file is not in force
    Status,
    /// Print a commented starter file for OpenClaw's tools
    Starter,
}

#[derive(Serialize)]
struct Checked {
    count: usize,
    digest: Digest,
    examples: Vec<ExampleReport>,
}

#[derive(Serialize)]
struct Explained {
    outcome: Then,
    rule: Option<String>,
    rules: Vec<RuleReport>,
}

impl RulesCommand {
    pub async fn run(self, context: &Context) -> anyhow::Result<()> {
        match self {
            Self::Check { file } => {
                let set = RuleSet::load(&file)?;
                let checked = Checked {
                    count: set.len(),
                    digest: set.digest(),
                    examples: set.check_examples(),
                };
                context.show(&checked, Checked::describe)?;
                ensure!(
                    checked.failures().next().is_none(),
                    "{}: an example failed",
                    file.display()
                );
                Ok(())
            }
            Self::Explain { message, rules, sender, recipient } => {
                let action = Action::new(sender, message.into_parts()?)?.to(recipient);
                let set = match rules {
                    Some(file) => RuleSet::load(&file)?,
                    None => RuleSet::parse(
                        status(context).await?.source.as_deref().unwrap_or("rule = []"),
                    )?,
                };
                let outcome = set.evaluate(&action);
                let rule = outcome.rule().map(str::to_owned);
                context.show(
                    &Explained { outcome: outcome.then(), rule, rules: set.explain(&action) },
                    Explained::describe,
                )
            }
            Self::Replay(replay) => replay.run(context).await,
            Self::Status => {
                let status = status(context).await?;
                context.show(&status, describe_status)?;
                ensure!(
                    describe_differences(&status).is_empty(),
                    "a file on disk is not the one in force"
                );
                Ok(())
            }
            Self::Starter => output::print(STARTER),
        }
    }
}

async fn status(context: &Context) -> anyhow::Result<RulesStatus> {
    Ok(context.as_reviewer()?.get(&["operator", "rules"], &()).await?)
}

fn describe_differences(status: &RulesStatus) -> Vec<String> {
    status.replicas.iter().filter_map(|file| file.describe_difference(status.digest)).collect()
}

fn describe_status(status: &RulesStatus) -> String {
    let mut sheet = Sheet::default();
    sheet
        .line("Rules", status.count)
        .line_if("File", status.path.as_ref())
        .line_if("Digest", status.digest)
        .line_if("Loaded", status.loaded_at.map(time));
    for difference in describe_differences(status) {
        sheet.quote("Not loaded", Some(&difference));
    }
    sheet.finish()
}

impl Checked {
    fn failures(&self) -> impl Iterator<Item = (&ExampleReport, &String)> {
        self.examples.iter().filter_map(|example| Some((example, example.failure.as_ref()?)))
    }

    fn describe(&self) -> String {
        let mut sheet = Sheet::default();
        for (example, failure) in self.failures() {
            sheet.line(
                "FAILED",
                format_args!("line {}, \"{}\": {failure}", example.line, example.name),
            );
        }
        let passed = self.examples.len() - self.failures().count();
        sheet.line("Rules", self.count).line("Digest", self.digest);
        sheet.line("Examples", format_args!("{passed} of {} pass", self.examples.len())).finish()
    }
}

impl Explained {
    fn describe(&self) -> String {
        let row = |rule: &RuleReport| {
            [
                rule.line.to_string(),
                rule.name.clone(),
                rule.then.to_string(),
                rule.finding.to_string(),
            ]
        };
        let by = self
            .rule
            .as_ref()
            .map_or("since no rule matches".to_owned(), |rule| format!("by rule \"{rule}\""));
        let outcome =
            Sheet::default().line("Outcome", format_args!("{}, {by}", self.outcome)).finish();
        if self.rules.is_empty() {
            return outcome;
        }
        format!(
            "{}\n\n{outcome}",
            table(["LINE", "RULE", "THEN", "RESULT"], self.rules.iter().map(row))
        )
    }
}
