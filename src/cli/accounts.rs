//! `aaa agents` and `aaa reviewers`.

use super::Context;
use super::output::{note, table, time};
use super::wakes::WakeCommand;
use crate::api::operator::accounts::{AccountList, AccountView, Link, NewAccount};
use crate::domain::{Name, Role};
use crate::service::IssuedToken;

#[derive(clap::Subcommand)]
pub enum AgentsCommand {
    /// Add an agent, and print its token
    Add { name: Name },
    #[command(flatten)]
    Wake(WakeCommand),
    #[command(flatten)]
    Common(Common),
}

#[derive(clap::Subcommand)]
pub enum ReviewersCommand {
    /// Add a reviewer, and print their token
    Add {
        name: Name,
        /// Let them manage agents and reviewers too
        #[arg(long)]
        admin: bool,
    },
    /// Let a Telegram user decide in a reviewer's name
    Link {
        name: Name,
        /// The user's number, which the bot tells them when they press a button
        #[arg(long, value_name = "USER_ID")]
        telegram: i64,
    },
    /// End that link
    Unlink { name: Name },
    #[command(flatten)]
    Common(Common),
}

#[derive(clap::Subcommand)]
pub enum Common {
    /// List them
    List,
    /// Replace a token, and print the new one
    Rotate { name: Name },
    /// Destroy a token. The name stays taken, and `rotate` gives it a new one
    Revoke { name: Name },
    /// Refuse a caller until `resume`, keeping its token
    Suspend { name: Name },
    /// Lift a suspension
    Resume { name: Name },
}

impl AgentsCommand {
    pub async fn run(self, context: &Context) -> anyhow::Result<()> {
        match self {
            Self::Add { name } => add(context, "agents", NewAccount { name, admin: false }).await,
            Self::Wake(command) => command.run(context).await,
            Self::Common(command) => command.run(context, "agents").await,
        }
    }
}

impl ReviewersCommand {
    pub async fn run(self, context: &Context) -> anyhow::Result<()> {
        let (name, telegram_user) = match self {
            Self::Add { name, admin } => {
                return add(context, "reviewers", NewAccount { name, admin }).await;
            }
            Self::Common(command) => return command.run(context, "reviewers").await,
            Self::Link { name, telegram } => (name, Some(telegram)),
            Self::Unlink { name } => (name, None),
        };
        let path = ["operator", "reviewers", name.as_str(), "link"];
        let account: AccountView =
            context.as_reviewer()?.post(&path, &Link { telegram_user }).await?;
        context.show(&account, |account| accounts([account]))
    }
}

async fn add(context: &Context, group: &str, new: NewAccount) -> anyhow::Result<()> {
    show_token(context, &context.as_reviewer()?.post(&["operator", group], &new).await?)
}

impl Common {
    async fn run(self, context: &Context, group: &str) -> anyhow::Result<()> {
        let client = context.as_reviewer()?;
        let (name, action) = match self {
            Self::List => {
                let list: AccountList = client.get(&["operator", group], &()).await?;
                return context.show(&list, |list| accounts(list.values().flatten()));
            }
            Self::Rotate { name } => {
                return show_token(
                    context,
                    &client.act(&["operator", group, name.as_str(), "rotate"]).await?,
                );
            }
            Self::Revoke { name } => (name, "revoke"),
            Self::Suspend { name } => (name, "suspend"),
            Self::Resume { name } => (name, "resume"),
        };
        let account: AccountView = client.act(&["operator", group, name.as_str(), action]).await?;
        context.show(&account, |account| accounts([account]))
    }
}

/// The token alone goes to standard output, so that a script can take it.
fn show_token(context: &Context, issued: &IssuedToken) -> anyhow::Result<()> {
    context.show(issued, |issued| {
        note(format_args!("The token of {}. It is not shown again.", issued.name));
        issued.token.expose().to_owned()
    })
}

fn accounts<'a>(accounts: impl IntoIterator<Item = &'a AccountView>) -> String {
    let row = |account: &AccountView| {
        let role = if account.role == Role::Admin { "admin" } else { account.role.kind().as_str() };
        let status = match (account.revoked, account.suspended) {
            (true, true) => "revoked, suspended",
            (true, false) => "revoked",
            (false, true) => "suspended",
            (false, false) => "active",
        };
        let telegram =
            account.telegram_user.map(|user| format!(", Telegram user {user}")).unwrap_or_default();
        [
            account.name.to_string(),
            role.to_owned(),
            format!("{status}{telegram}"),
            time(account.created_at),
        ]
    };
    table(["NAME", "ROLE", "STATUS", "CREATED"], accounts.into_iter().map(row))
}
