//! `aaa receipt`.

use std::path::PathBuf;

use anyhow::{Context as _, ensure};
use jiff::Timestamp;

use super::Context;
use super::audit::public_keys;
use super::message::MessageArgs;
use super::output::{Sheet, time};
use crate::audit::Receipt;
use crate::domain::TaskId;

#[derive(clap::Subcommand)]
pub enum ReceiptCommand {
    /// Print the receipt of a sealed task
    Get { id: TaskId },
    /// Check a receipt's signature and expiry and, if given, its action. It is not spent
    #[command(mut_arg("text", |text| text.required_unless_present_any(["receipt"])))]
    Verify {
        receipt: String,
        #[command(flatten)]
        message: MessageArgs,
        /// A saved copy of /.well-known/jwks.json [default: ask the gateway]
        #[arg(long, value_name = "FILE")]
        keys: Option<PathBuf>,
    },
    /// Spend a receipt on an action. Run the action only if this succeeds
    Redeem {
        receipt: String,
        #[command(flatten)]
        message: MessageArgs,
        /// Redeeming again with this key gives the first answer [default: a new one]
        #[arg(long, value_name = "KEY")]
        idempotency_key: Option<String>,
    },
}

impl ReceiptCommand {
    pub async fn run(self, context: &Context) -> anyhow::Result<()> {
        match self {
            Self::Get { id } => context
                .show(&context.as_agent()?.receipt(id).await?, |issued| issued.receipt.clone()),
            Self::Verify { receipt, message, keys } => {
                let keys = public_keys(context, keys.as_deref()).await?;
                let receipt: Receipt =
                    keys.verify(receipt.trim()).context("the receipt is not valid")?;
                context.show(&receipt, describe)?;
                let parts = message.into_parts()?;
                ensure!(
                    parts.is_empty() || receipt.covers(parts)?,
                    "the receipt is for another action"
                );
                ensure!(!receipt.has_expired(Timestamp::now()), "the receipt has expired");
                Ok(())
            }
            Self::Redeem { receipt, message, idempotency_key } => {
                let redeemed = context
                    .as_agent()?
                    .redeem(receipt, &message.into_parts()?, idempotency_key)
                    .await?;
                context.show(&redeemed, |redeemed| {
                    format!("Redeemed {} at {}.", redeemed.task_id, time(redeemed.redeemed_at))
                })
            }
        }
    }
}

fn describe(receipt: &Receipt) -> String {
    Sheet::default()
        .line("Task", receipt.task)
        .line("Agent", &receipt.agent)
        .line("Digest", receipt.action_digest)
        .line("Basis", &receipt.basis)
        .line("Sealed", time(receipt.decided_at))
        .line("Expires", time(receipt.expires_at))
        .finish()
}
