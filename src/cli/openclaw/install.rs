//! `aaa openclaw install`. Running it again upgrades the plugin and adds new agents.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, ensure};
use reqwest::StatusCode;
use serde_json::{Value, json};

use super::config::OpenClawConfig;
use super::folder::{Installation, write_private};
use super::program::openclaw;
use super::{Target, plugin, separation};
use crate::api::operator::accounts::NewAccount;
use crate::api::operator::control::RulesStatus;
use crate::cli::Context;
use crate::cli::output::{note, table};
use crate::client::{Client, ClientError};
use crate::domain::Name;
use crate::outbound::{is_loopback, is_same_server};
use crate::server::read_secret;
use crate::service::IssuedToken;

#[derive(clap::Args)]
pub struct Install {
    #[command(flatten)]
    target: Target,
    /// Put this before each new agent's id to make its name at the gateway
    #[arg(long, default_value = "", hide_default_value = true, value_name = "TEXT")]
    prefix: String,
    /// Take over a name that is in use, by replacing its token
    #[arg(long)]
    rotate: bool,
    /// Pair the local agents with each other, without asking
    #[arg(long, conflicts_with = "no_pair")]
    pair: bool,
    /// Do not offer to pair them
    #[arg(long)]
    no_pair: bool,
}

impl Install {
    pub async fn run(self, context: &Context) -> anyhow::Result<()> {
        let config = self.target.config()?;
        let dir = &config.dir;
        // A damaged file is what this command replaces.
        let earlier = Installation::read(dir).ok().flatten();
        let context = &context.or_url(earlier.as_ref().map(|earlier| &earlier.url));
        let url = context.url()?;
        // Names and tokens mean nothing at another gateway, which must not be sent them.
        let earlier = earlier.filter(|earlier| is_same_server(&earlier.url, &url));

        let admin = context.as_reviewer().context(
            "this takes an admin's token, for this one command: AAA_ADMIN_TOKEN=… aaa openclaw install",
        )?;
        let status: RulesStatus = admin.get(&["operator", "rules"], &()).await?;
        let given = self.target.rules.as_deref().map(std::path::absolute).transpose()?;
        let rules = given
            .or(status.path.map(PathBuf::from).filter(|path| is_loopback(&url) && path.exists()))
            .or_else(|| earlier.as_ref()?.rules.clone());
        let data_dir = context.data_dir().ok();
        let breaches = separation::breaches(&config, &url, data_dir.as_ref(), rules.as_deref());
        ensure!(
            breaches.is_empty() || self.target.same_user,
            "an agent could approve its own calls:\n  {}\nRun the gateway as another user or in \
             Docker. To try things out, add --same-user.",
            breaches.join("\n  ")
        );

        // A running plugin shows what is in its token files to the `apiBase` that it has, so
        // another gateway's tokens go in new files, and one edit of the config changes both.
        let is_configured = !config.value["channels"]["aaa"]["apiBase"].is_null();
        let series =
            earlier.as_ref().map_or_else(|| is_configured.then(rand::random), |it| it.series);
        let agents = earlier.map(|earlier| earlier.agents).unwrap_or_default();
        let mut installation = Installation { url, agents, rules, series };
        let ids: Vec<_> = config.agents()?.into_iter().map(|agent| agent.id).collect();
        installation.agents.retain(|id, _| ids.contains(id));
        for id in ids {
            let name = self.register(&admin, dir, &installation, &id).await?;
            installation.agents.insert(id, name);
            // After each, so that a run which fails later can be repeated.
            write_private(&Installation::file(dir), serde_json::to_string_pretty(&installation)?)?;
        }

        note("Installing the plugin, which takes OpenClaw a while");
        enable_plugin(&config, &installation)?;
        let names: Vec<_> = installation.agents.values().collect();
        if names.len() > 1 && self.wants_pairs()? {
            for (index, one) in names.iter().enumerate() {
                for other in &names[..index] {
                    let pair = json!({"agents": [one, other]});
                    admin.post::<Value>(&["operator", "pairings"], &pair).await?;
                }
            }
            note("The agents are paired with each other");
        }
        context.show(&installation, |installation| {
            let rows = installation.agents.iter().map(|(id, name)| [id.clone(), name.to_string()]);
            table(["AGENT", "NAME AT THE GATEWAY"], rows)
                + "\n\nRestart OpenClaw, and then check the gate: aaa openclaw doctor"
        })
    }

    /// The agent's name, once its token file holds a token that works.
    async fn register(
        &self,
        admin: &Client,
        dir: &Path,
        installation: &Installation,
        id: &str,
    ) -> anyhow::Result<Name> {
        let (file, known) = (installation.token_file(dir, id), installation.agents.get(id));
        if let Some(token) = known.and_then(|_| read_secret(&file).ok()) {
            match Client::new(installation.url.clone(), Some(token))?.own_name().await {
                Err(ClientError::Refused { status: StatusCode::UNAUTHORIZED, .. }) => {}
                name => return name.with_context(|| format!("cannot check the token of {id}")),
            }
        }
        let name = known.cloned().map_or_else(|| format!("{}{id}", self.prefix).parse(), Ok)?;
        let new = NewAccount { name: name.clone(), admin: false };
        let issued: IssuedToken = match admin.post(&["operator", "agents"], &new).await {
            Err(ClientError::Refused { status: StatusCode::CONFLICT, .. }) => {
                ensure!(
                    self.rotate,
                    "the gateway already has an agent named {name}, and there is no working token \
                     for it here: take it over with --rotate, or choose other names with --prefix"
                );
                admin.act(&["operator", "agents", name.as_str(), "rotate"]).await
            }
            issued => issued,
        }
        .with_context(|| format!("cannot register {id}"))?;
        write_private(&file, format!("{}\n", issued.token.expose()))?;
        Ok(issued.name)
    }

    fn wants_pairs(&self) -> anyhow::Result<bool> {
        if self.pair || self.no_pair {
            return Ok(self.pair);
        }
        if !io::stdin().is_terminal() {
            note("To let these agents message each other, run this again with --pair");
            return Ok(false);
        }
        note("Pair these agents, so that they can message each other? [y/N]");
        let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
        Ok(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
    }
}

/// In between the two commands the gate has no tokens, and so blocks every call.
fn enable_plugin(config: &OpenClawConfig, installation: &Installation) -> anyhow::Result<()> {
    let dir = &config.dir;
    let folder = plugin::folder(dir);
    plugin::unpack(&folder)?;
    let folder = folder.to_str().context("the path of OpenClaw's folder is not UTF-8")?;
    let link = ["plugins", "install", "--link", folder, "--force", "--accept-capabilities"];
    openclaw(dir, &link, "")?;

    // An account that an earlier run made goes when its agent has gone. Null removes a key.
    let earlier = config.value["channels"]["aaa"]["accounts"].as_object().into_iter().flatten();
    let ours: BTreeMap<_, _> = earlier
        .filter_map(|(id, account)| Some((id, Path::new(account["tokenFile"].as_str()?))))
        .filter(|(id, file)| Installation::is_token_file(dir, id, file))
        .collect();
    let mut accounts: BTreeMap<_, _> = ours.keys().map(|id| (*id, Value::Null)).collect();
    for id in installation.agents.keys() {
        accounts.insert(id, json!({"tokenFile": installation.token_file(dir, id), "token": null}));
    }
    // The doctor's probe is answered by a hook that needs this.
    let entry = json!({"enabled": true, "hooks": {"allowConversationAccess": true}});
    let patch = json!({
        "plugins": {"entries": {"aaa": entry}},
        "channels": {"aaa": {"enabled": true, "apiBase": installation.url, "accounts": accounts}},
    });
    openclaw(dir, &["config", "patch", "--stdin"], &patch.to_string())?;
    for (id, file) in ours {
        if file != installation.token_file(dir, id) {
            std::fs::remove_file(file).ok();
        }
    }
    Ok(())
}
