//! `aaa pairing`: which agents may message each other.

use anyhow::bail;

use super::Context;
use super::output::{distance, table, time};
use crate::api::operator::pairing::{PairView, PairingRequest, Pairings, TwoAgents};
use crate::api::operator::review::Reject;
use crate::api::operator::view::TaskView;
use crate::client::Client;
use crate::domain::Name;
use crate::domain::text::quoted;

const PAIRINGS: [&str; 2] = ["operator", "pairings"];

#[derive(clap::Subcommand)]
pub enum PairingCommand {
    /// List open requests, and the pairs
    List,
    /// Approve a request, which delivers the messages that wait behind it
    Approve { code: String },
    /// Reject a request. It cannot be made again for a day
    Reject {
        code: String,
        /// Why, for the agent and the record
        #[arg(long)]
        reason: Option<String>,
    },
    /// Pair two agents without a request
    Add { agent: Name, peer: Name },
    /// End a pairing
    Revoke { agent: Name, peer: Name },
}

impl PairingCommand {
    pub async fn run(self, context: &Context) -> anyhow::Result<()> {
        let client = context.as_reviewer()?;
        let (path, agents, outcome): (&[&str], _, _) = match self {
            Self::List => return context.show(&client.get(&PAIRINGS, &()).await?, list),
            Self::Approve { code } => return decide(context, &client, &code, None).await,
            Self::Reject { code, reason } => {
                let rejection = Reject { reason, suggestion: None };
                return decide(context, &client, &code, Some(rejection)).await;
            }
            Self::Add { agent, peer } => (&PAIRINGS, [agent, peer], "are paired"),
            Self::Revoke { agent, peer } => {
                (&["operator", "pairings", "revoke"], [agent, peer], "are no longer paired")
            }
        };
        let done: TwoAgents = client.post(path, &TwoAgents { agents }).await?;
        context.show(&done, |TwoAgents { agents: [a, b] }| format!("{a} and {b} {outcome}."))
    }
}

async fn decide(
    context: &Context,
    client: &Client,
    code: &str,
    rejection: Option<Reject>,
) -> anyhow::Result<()> {
    let Pairings { mut requests, .. } = client.get(&PAIRINGS, &()).await?;
    let code = code.trim();
    requests.retain(|open| open.code.eq_ignore_ascii_case(code) || open.id.to_string() == code);
    let PairingRequest { id, from, to, .. } = match requests.as_slice() {
        [request] => request,
        [] => bail!("no open pairing request has the code {}", quoted(code)),
        _ => bail!("several requests have that code: give the id from `aaa pairing list --json`"),
    };
    let (id, verb) = (id.to_string(), if rejection.is_some() { "reject" } else { "approve" });
    let path = ["operator", "tasks", &id, verb];
    let (task, outcome): (TaskView, _) = match rejection {
        Some(rejection) => (client.post(&path, &rejection).await?, "are not paired"),
        None => (client.act(&path).await?, "are paired"),
    };
    context.show(&task, |_| format!("{from} and {to} {outcome}."))
}

fn list(Pairings { requests, pairs }: &Pairings) -> String {
    let request = |open: &PairingRequest| {
        let (age, expires) = (distance(open.created_at), distance(open.expires_at));
        [open.code.clone(), open.from.to_string(), open.to.to_string(), age, expires]
    };
    let pair = |PairView { agents: [a, b], since }: &PairView| {
        [a.to_string(), b.to_string(), time(*since)]
    };
    let requests = match requests.is_empty() {
        true => "No request is open.".to_owned(),
        false => table(["CODE", "FROM", "TO", "AGE", "EXPIRES"], requests.iter().map(request)),
    };
    let pairs = match pairs.is_empty() {
        true => "No agents are paired.".to_owned(),
        false => table(["AGENT", "PEER", "SINCE"], pairs.iter().map(pair)),
    };
    format!("{requests}\n\n{pairs}")
}
