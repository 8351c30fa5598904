//! Which agent a command that sends or reads messages speaks as.

use std::path::Path;

use anyhow::{Context as _, anyhow, bail};

use super::Context;
use super::openclaw::config::{LocalAgent, OpenClawConfig, agent_id};
use super::openclaw::folder::{self as openclaw_folder, Installation};
use crate::client::Client;
use crate::domain::Name;
use crate::domain::text::quoted;
use crate::outbound::is_same_server;
use crate::server::read_secret;

#[derive(clap::Args)]
pub struct SpeakerArgs {
    /// Speak as this local OpenClaw agent [default: A2A_TOKEN's agent, else the one whose workspace this is, else the default agent]
    #[arg(long = "as", global = true, value_name = "AGENT_ID")]
    agent: Option<String>,
}

pub struct Speaker {
    pub client: Client,
    /// Known without asking the gateway only for an installed agent.
    name: Option<Name>,
    /// Nothing said who is speaking, so it is OpenClaw's default agent.
    pub is_guess: bool,
}

impl SpeakerArgs {
    pub fn is_explicit(&self) -> bool {
        self.agent.is_some()
    }

    pub fn resolve(&self, context: &Context) -> anyhow::Result<Speaker> {
        let plain =
            || anyhow::Ok(Speaker { client: context.as_agent()?, name: None, is_guess: false });
        if self.agent.is_none() && context.has_agent_token()? {
            return plain();
        }
        let dir = openclaw_folder::find()?;
        // A token goes only to the gateway that issued it.
        let installation = Installation::read(&dir)?.filter(|installed| {
            context.given_url().is_none_or(|url| is_same_server(url, &installed.url))
        });
        let Some(mut installation) = installation else {
            let advice = format!(
                "the agents of {} are not registered with this gateway: run `aaa openclaw install`",
                dir.display()
            );
            return match self.agent {
                Some(_) => bail!(advice),
                None if dir.is_dir() => {
                    plain().map_err(|error| anyhow!("{advice}\nOr, for another agent: {error:#}"))
                }
                None => plain(),
            };
        };
        let (id, is_guess) = match &self.agent {
            Some(id) => (agent_id(id), false),
            None => {
                let local = OpenClawConfig::read(&dir)?.agents()?;
                let resident = at_home(&local)?;
                let agent = resident.or(local.iter().find(|agent| agent.is_default));
                (agent.context("OpenClaw's config lists no agent")?.id.clone(), resident.is_none())
            }
        };
        let name = installation.agents.remove(&id).with_context(|| {
            format!("the agent {} is not registered: run `aaa openclaw install`", quoted(&id))
        })?;
        let token = read_secret(&installation.token_file(&dir, &id))?;
        Ok(Speaker {
            client: Client::new(installation.url, Some(token))?,
            name: Some(name),
            is_guess,
        })
    }
}

impl Speaker {
    pub async fn name(&self) -> anyhow::Result<Name> {
        match &self.name {
            Some(name) => Ok(name.clone()),
            None => Ok(self.client.own_name().await?),
        }
    }
}

/// The agent whose workspace holds the current folder. Workspaces nest, so the innermost wins.
fn at_home(agents: &[LocalAgent]) -> anyhow::Result<Option<&LocalAgent>> {
    let here = Path::new(".").canonicalize().context("cannot find the current folder")?;
    let real: Vec<_> =
        agents.iter().filter_map(|a| Some((a, a.workspace.canonicalize().ok()?))).collect();
    for folder in here.ancestors() {
        let mut owners = real.iter().filter(|(_, workspace)| workspace == folder);
        match (owners.next(), owners.next()) {
            (None, _) => {}
            (Some((only, _)), None) => return Ok(Some(only)),
            (Some((one, _)), Some((other, _))) => {
                bail!("{} and {} share this workspace: choose one with --as", one.id, other.id)
            }
        }
    }
    Ok(None)
}
