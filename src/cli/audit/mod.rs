//! `aaa audit`.

mod export;
mod verify;

use std::path::Path;

use anyhow::Context as _;

use super::Context;
use crate::api::operator::audit::LatestCheckpoint;
use crate::audit::PublicKeys;
use crate::client::Client;
use crate::domain::json;

#[derive(clap::Subcommand)]
pub enum AuditCommand {
    /// Write the log to standard output
    Export(export::Export),
    /// Check the live log and the stored tasks, or an export offline
    Verify(verify::Verify),
    /// Print the latest signed checkpoint, to keep somewhere else
    Checkpoint,
}

impl AuditCommand {
    pub async fn run(self, context: &Context) -> anyhow::Result<()> {
        match self {
            Self::Export(export) => export.run(context).await,
            Self::Verify(verify) => verify.run(context).await,
            Self::Checkpoint => {
                let latest = latest_checkpoint(&context.as_reviewer()?).await?;
                let checkpoint =
                    latest.checkpoint.clone().context("the log has no checkpoint yet")?;
                context.show(&latest, |_| checkpoint)
            }
        }
    }
}

async fn latest_checkpoint(client: &Client) -> anyhow::Result<LatestCheckpoint> {
    Ok(client.get(&["operator", "audit", "checkpoint"], &()).await?)
}

/// The keys in a saved JWKS, or else those that the gateway publishes.
pub async fn public_keys(context: &Context, file: Option<&Path>) -> anyhow::Result<PublicKeys> {
    let Some(file) = file else {
        return Ok(context.anonymous()?.get(&[".well-known", "jwks.json"], &()).await?);
    };
    let read = || anyhow::Ok(json::parse(&std::fs::read(file)?)?);
    read().with_context(|| format!("cannot read {} as the gateway's jwks.json", file.display()))
}
