//! `aaa standing`. Standing approvals are given by `aaa holds approve --standing`.

use uuid::Uuid;

use super::Context;
use super::output::{distance, table};
use crate::api::operator::control::{Revoked, StandingList};
use crate::domain::{Scope, StandingApproval};

#[derive(clap::Subcommand)]
pub enum StandingCommand {
    /// List those that can still be used
    List,
    /// End one now
    Revoke { id: Uuid },
}

impl StandingCommand {
    pub async fn run(self, context: &Context) -> anyhow::Result<()> {
        let client = context.as_reviewer()?;
        match self {
            Self::List => {
                context.show(&client.get(&["operator", "standing-approvals"], &()).await?, list)
            }
            Self::Revoke { id } => {
                let done: Revoked = client
                    .act(&["operator", "standing-approvals", &id.to_string(), "revoke"])
                    .await?;
                context.show(&done, |done| format!("Revoked {}.", done.id))
            }
        }
    }
}

fn list(list: &StandingList) -> String {
    if list.standing_approvals.is_empty() {
        return "There are no standing approvals.".to_owned();
    }
    let row = |approval: &StandingApproval| {
        let mut allows = match &approval.scope {
            Scope::Tool(tool) => format!("the tool {tool}"),
            Scope::Action(_) => format!("one action, from {}", approval.task_id),
        };
        allows.extend(approval.rules.iter().map(|rule| format!(", despite rule \"{rule}\"")));
        let uses = approval.uses_left.map_or("any".to_owned(), |uses| uses.to_string());
        let StandingApproval { id, agent, reviewer, expires_at, .. } = approval;
        [
            id.to_string(),
            agent.to_string(),
            allows,
            reviewer.to_string(),
            distance(*expires_at),
            uses,
        ]
    };
    table(
        ["ID", "AGENT", "ALLOWS", "BY", "EXPIRES", "USES"],
        list.standing_approvals.iter().map(row),
    )
}
