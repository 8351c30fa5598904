//! The commands of `aaa agents` for agents that the gateway calls.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context as _, ensure};
use reqwest::Method;

use super::Context;
use super::output::{Sheet, note};
use crate::api::operator::wakes::{NewHire, Proposed, WakeView};
use crate::domain::wake::Wake;
use crate::domain::{Name, json};
use crate::service::Probe;

#[derive(clap::Subcommand)]
pub enum WakeCommand {
    /// Show or set how the gateway calls an agent with its messages
    Wake {
        name: Name,
        /// A JSON file with the settings, or - for standard input
        #[arg(long, value_name = "FILE")]
        set: Option<PathBuf>,
        /// Stop calling it, and leave its messages in its inbox
        #[arg(long, conflicts_with = "set")]
        clear: bool,
    },
    /// Check an agent's URL, credential and format, without starting a run
    Test { name: Name },
    /// Propose an agent, and print the token that works once a reviewer approves
    Hire {
        name: Name,
        /// What it is for, for the reviewer and the directory
        #[arg(long)]
        description: Option<String>,
        /// A file as for `aaa agents wake --set`
        #[arg(long, value_name = "FILE")]
        wake: Option<PathBuf>,
    },
}

impl WakeCommand {
    pub async fn run(self, context: &Context) -> anyhow::Result<()> {
        let client = context.as_reviewer()?;
        match self {
            Self::Wake { name, set, clear } => {
                let path = ["operator", "agents", name.as_str(), "wake"];
                let view: WakeView = match set {
                    Some(file) => client.with_body(Method::PUT, &path, &read(&file)?).await?,
                    None if clear => client.with_body(Method::DELETE, &path, &()).await?,
                    None => client.get(&path, &()).await?,
                };
                if view.wake.as_ref().is_some_and(Wake::admits_nobody) {
                    note("Nobody can wake it yet: list in `senders` the agents that may");
                }
                context.show(&view, |view| match &view.wake {
                    Some(wake) => serde_json::to_string_pretty(wake).unwrap_or_default(),
                    None => format!("{name} is not woken: it reads its inbox."),
                })
            }
            Self::Test { name } => {
                let probe: Probe =
                    client.act(&["operator", "agents", name.as_str(), "test"]).await?;
                context.show(&probe, checks)?;
                ensure!(probe.passed(), "{}", probe.detail);
                Ok(())
            }
            Self::Hire { name, description, wake } => {
                let new =
                    NewHire { name, description, wake: wake.as_deref().map(read).transpose()? };
                let proposed: Proposed = client.post(&["operator", "hires"], &new).await?;
                context.show(&proposed, |Proposed { issued, request }| {
                    note(format_args!(
                        "The token of {}. It is not shown again, and works once a reviewer runs: aaa holds approve {request}",
                        issued.name
                    ));
                    issued.token.expose().to_owned()
                })
            }
        }
    }
}

fn read(file: &Path) -> anyhow::Result<Wake> {
    let text = if file == "-" { io::read_to_string(io::stdin()) } else { fs::read_to_string(file) };
    let read = text.map_err(anyhow::Error::from).and_then(|text| Ok(json::parse(text.as_bytes())?));
    read.with_context(|| file.display().to_string())
}

fn checks(probe: &Probe) -> String {
    let word = |passed, word: &str| if passed { word.to_owned() } else { format!("not {word}") };
    Sheet::default()
        .line("URL", word(probe.reachable, "reached"))
        .line("Credential", word(probe.credential_accepted, "accepted"))
        .line("Format", word(probe.expected_format, "recognised"))
        .finish()
}
