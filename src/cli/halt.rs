//! `aaa halt` and `aaa resume`.

use super::Context;
use super::output::{Sheet, time};
use crate::api::operator::accounts::ResumedAccounts;
use crate::api::operator::control::{HaltRequest, HaltStatus};
use crate::domain::Name;

#[derive(clap::Args)]
pub struct Halt {
    /// Why, for the other reviewers
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// Only say whether the gateway is halted
    #[arg(long, conflicts_with = "reason")]
    status: bool,
}

impl Halt {
    pub async fn run(self, context: &Context) -> anyhow::Result<()> {
        let (client, path) = (context.as_reviewer()?, &["operator", "halt"]);
        let status = if self.status {
            client.get(path, &()).await?
        } else {
            client.post(path, &HaltRequest { reason: self.reason }).await?
        };
        context.show(&status, describe)
    }
}

#[derive(clap::Args)]
pub struct Resume {
    /// Instead, resume every account that a restore suspended. The halt stays
    #[arg(long)]
    accounts: bool,
}

impl Resume {
    pub async fn run(self, context: &Context) -> anyhow::Result<()> {
        let client = context.as_reviewer()?;
        if self.accounts {
            let resumed = client.act(&["operator", "accounts", "resume"]).await?;
            return context.show(&resumed, describe_resumed_accounts);
        }
        context.show(&client.act(&["operator", "resume"]).await?, describe)
    }
}

fn describe_resumed_accounts(ResumedAccounts { agents, reviewers }: &ResumedAccounts) -> String {
    if agents.is_empty() && reviewers.is_empty() {
        return "No account is suspended by a restore.".to_owned();
    }
    let join_names = |names: &[Name]| (!names.is_empty()).then(|| Name::list(names));
    Sheet::default()
        .line_if("Agents", join_names(agents))
        .line_if("Reviewers", join_names(reviewers))
        .line("Effect", "they are resumed; `aaa resume` lifts the halt")
        .finish()
}

fn describe(status: &HaltStatus) -> String {
    let Some(halt) = &status.halt else {
        return "Running: rules, the judge and standing approvals can seal.".to_owned();
    };
    Sheet::default()
        .line("Halted", format_args!("{} by {}", time(halt.at), halt.by))
        .quote("Reason", halt.reason.as_deref())
        .line("Effect", "only reviewers can seal, until an admin runs `aaa resume`")
        .finish()
}
