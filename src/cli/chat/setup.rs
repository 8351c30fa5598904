//! `aaa chat config` and `aaa chat get-agents`.

use std::path::{Path, PathBuf};

use anyhow::bail;
use futures_util::future::try_join_all;
use serde::Serialize;
use serde_json::json;

use crate::cli::Context;
use crate::cli::dm::reachable;
use crate::cli::openclaw::config::{OpenClawConfig, expand_home};
use crate::cli::openclaw::folder::{self as openclaw_folder, Installation, STATE_DIR};
use crate::cli::output::{Sheet, note, table};
use crate::cli::speaker::{Speaker, SpeakerArgs};
use crate::domain::Name;
use crate::domain::text::visible;

pub fn config(context: &Context, dir: &Path, force: bool) -> anyhow::Result<()> {
    let dir: PathBuf = std::path::absolute(expand_home(dir))?.components().collect();
    OpenClawConfig::read(&dir)?;
    if !force && let Some(earlier) = openclaw_folder::chosen()?.filter(|earlier| *earlier != dir) {
        bail!("the folder is already set to {}: pass --force to replace it", earlier.display());
    }
    openclaw_folder::choose(&dir)?;
    if openclaw_folder::from_environment().is_some_and(|other| other != dir) {
        note(format_args!("{STATE_DIR} names another folder, which is used while it is set"));
    }
    context.show(&json!({"openclawDir": dir}), |_| {
        Sheet::default().line("OpenClaw", dir.display()).finish()
    })
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    id: String,
    workspace: PathBuf,
    is_default: bool,
    /// Its name on the gateway.
    name: Option<Name>,
    reachable: &'static str,
}

pub async fn get_agents(context: &Context, speaker: &SpeakerArgs) -> anyhow::Result<()> {
    let dir = openclaw_folder::find()?;
    let names = Installation::names(&dir)?;
    let agents = OpenClawConfig::read(&dir)?.agents()?.into_iter();
    let mut rows: Vec<Row> = agents
        .map(|agent| Row {
            name: names.get(&agent.id).cloned().or_else(|| agent.id.parse().ok()),
            id: agent.id,
            workspace: agent.workspace,
            is_default: agent.is_default,
            reachable: "unknown",
        })
        .collect();
    if let Err(error) = async { ask_gateway(&speaker.resolve(context)?, &mut rows).await }.await {
        note(format_args!("Cannot tell who is reachable: {}", visible(&format!("{error:#}"))));
    }
    context.show(&json!({"agents": rows}), |_| {
        let cells = |row: &Row| {
            let name = row.name.as_ref().map(Name::to_string).unwrap_or_default();
            [row.id.clone(), row.workspace.display().to_string(), name, row.reachable.to_owned()]
        };
        table(["ID", "WORKSPACE", "GATEWAY NAME", "REACHABLE"], rows.iter().map(cells))
    })
}

async fn ask_gateway(speaker: &Speaker, rows: &mut [Row]) -> anyhow::Result<()> {
    let me = &speaker.name().await?;
    let asks = rows.iter_mut().map(async |row| {
        row.reachable = match &row.name {
            None => "not found",
            Some(name) if name == me => "you",
            Some(name) => speaker.client.entry(name).await?.as_ref().map_or("not found", reachable),
        };
        anyhow::Ok(())
    });
    try_join_all(asks).await.map(drop)
}
