//! `aaa openclaw`: putting an OpenClaw behind the gateway, and checking that it is.

pub mod config;
mod doctor;
mod exposure;
pub mod folder;
mod install;
mod plugin;
mod program;
mod separation;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, ensure};

use super::Context;
use config::{CONFIG_FILE, OpenClawConfig};

#[derive(clap::Subcommand)]
pub enum OpenClawCommand {
    /// Install or upgrade the plugin, and register each local agent. Needs an admin's token
    Install(install::Install),
    /// Prove that the running OpenClaw is gated, and look for ways around the gate
    Doctor(Target),
}

impl OpenClawCommand {
    pub async fn run(self, context: &Context) -> anyhow::Result<ExitCode> {
        match self {
            Self::Install(install) => install.run(context).await.map(|()| ExitCode::SUCCESS),
            Self::Doctor(target) => doctor::run(context, &target),
        }
    }
}

#[derive(clap::Args)]
pub struct Target {
    /// OpenClaw's folder [default: OPENCLAW_STATE_DIR, else that of `aaa chat config`, else ~/.openclaw]
    #[arg(long, value_name = "FOLDER")]
    dir: Option<PathBuf>,
    /// Where the gateway's rules are on this machine, if it knows them by another path
    #[arg(long, env = "AAA_RULES")]
    rules: Option<PathBuf>,
    /// Go on although the agents could approve their own calls
    #[arg(long)]
    same_user: bool,
}

impl Target {
    fn config(&self) -> anyhow::Result<OpenClawConfig> {
        let dir = std::path::absolute(self.dir.clone().map_or_else(folder::find, Ok)?)?;
        // OpenClaw's commands would act on that file, and ours on this one.
        let other = std::env::var_os("OPENCLAW_CONFIG_PATH").filter(|path| !path.is_empty());
        ensure!(
            other.is_none_or(|other| other == dir.join(CONFIG_FILE)),
            "OPENCLAW_CONFIG_PATH is not the {CONFIG_FILE} in {}",
            dir.display()
        );
        OpenClawConfig::read(&dir).context("cannot read OpenClaw's settings")
    }
}
