//! `aaa holds`: the review queue.

use std::num::{NonZeroU32, NonZeroUsize};

use super::Context;
use super::message::{Parts, parse_json};
use super::output::{self, Sheet, distance, table, time};
use crate::api::MAX_PAGE_SIZE;
use crate::api::operator::review::{
    Approve, HoldList, ListQuery, Reject, RejudgeAll, RejudgeTally,
};
use crate::api::operator::view::TaskView;
use crate::client::Client;
use crate::domain::text::shortened;
use crate::domain::{Content, HoldRule, Invalid, Name, Part, Quorum, TaskId, duration};
use crate::service::{Grant, GrantScope};

const SUMMARY_CHARS: usize = 60;

#[derive(clap::Subcommand)]
pub enum HoldsCommand {
    /// List open holds, oldest first
    List {
        /// Only this agent's
        #[arg(long, value_name = "NAME")]
        agent: Option<Name>,
        /// At most this many
        #[arg(long, default_value = "1000", value_name = "N")]
        limit: NonZeroUsize,
    },
    /// Show a task whole: its action, why it is held, and who has decided what
    Show { id: TaskId },
    /// Approve a hold
    #[command(group = clap::ArgGroup::new("limit").multiple(true))]
    Approve {
        id: TaskId,
        /// Why, for the agent and the record
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
        /// Also allow more like it from this agent, limited by --expires-in or --uses
        #[arg(long, value_name = "SCOPE", requires = "limit")]
        standing: Option<GrantScope>,
        /// How long the standing approval lasts, such as 8h
        #[arg(long, value_name = "DURATION", requires = "standing", group = "limit", value_parser = vet_duration)]
        expires_in: Option<String>,
        /// How many times the standing approval may be used
        #[arg(long, value_name = "N", requires = "standing", group = "limit")]
        uses: Option<NonZeroU32>,
    },
    /// Reject a hold
    Reject {
        id: TaskId,
        /// Why, for the agent and the record
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
        /// Offer this text instead; the agent may send it once without review
        #[arg(long, value_name = "TEXT")]
        suggest: Option<String>,
        /// Offer this JSON array of parts instead
        #[arg(long, value_name = "JSON", conflicts_with = "suggest", value_parser = parse_json::<Parts>)]
        suggest_parts: Option<Parts>,
    },
    /// Ask the judge again about a hold that its outage caused
    Rejudge {
        #[arg(required_unless_present = "all")]
        id: Option<TaskId>,
        /// About every such hold
        #[arg(long, conflicts_with = "id")]
        all: bool,
    },
}

impl HoldsCommand {
    pub async fn run(self, context: &Context) -> anyhow::Result<()> {
        let client = context.as_reviewer()?;
        let decided: TaskView = match self {
            Self::List { agent, limit } => {
                return context.show(&list(&client, agent, limit.get()).await?, queue);
            }
            Self::Rejudge { id: None, .. } => {
                return context.show(&rejudge_all(&client).await?, tally);
            }
            Self::Show { id } => {
                return context
                    .show(&client.get(&["operator", "tasks", &id.to_string()], &()).await?, whole);
            }
            Self::Approve { id, reason, standing, expires_in, uses } => {
                let standing = standing.map(|scope| Grant { scope, expires_in, uses });
                client
                    .post(
                        &["operator", "tasks", &id.to_string(), "approve"],
                        &Approve { reason, standing },
                    )
                    .await?
            }
            Self::Reject { id, reason, suggest, suggest_parts } => {
                let suggestion = suggest
                    .map(|text| vec![Content::Text(text).into()])
                    .or(suggest_parts.map(|parts| parts.0));
                client
                    .post(
                        &["operator", "tasks", &id.to_string(), "reject"],
                        &Reject { reason, suggestion },
                    )
                    .await?
            }
            Self::Rejudge { id: Some(id), .. } => {
                client.act(&["operator", "tasks", &id.to_string(), "rejudge"]).await?
            }
        };
        context.show(&decided, |task| outcome(task).finish())
    }
}

fn vet_duration(text: &str) -> Result<String, Invalid> {
    duration::parse(text).map(|_| text.to_owned())
}

async fn list(client: &Client, agent: Option<Name>, limit: usize) -> anyhow::Result<HoldList> {
    let mut all = HoldList { holds: Vec::new(), next_page_token: String::new(), total_size: None };
    while all.holds.len() < limit {
        let size = u16::try_from(limit - all.holds.len()).unwrap_or(u16::MAX).min(MAX_PAGE_SIZE);
        let page_token = Some(all.next_page_token);
        let query = ListQuery {
            agent: agent.clone(),
            page_size: Some(size),
            page_token,
            ..ListQuery::default()
        };
        let page: HoldList = client.get(&["operator", "holds"], &query).await?;
        all.holds.extend(page.holds);
        all.total_size = all.total_size.or(page.total_size);
        all.next_page_token = page.next_page_token;
        if all.next_page_token.is_empty() {
            break;
        }
    }
    Ok(all)
}

async fn rejudge_all(client: &Client) -> anyhow::Result<RejudgeTally> {
    let mut all = RejudgeTally::default();
    loop {
        let request = RejudgeAll { page_token: Some(all.next_page_token) };
        let turn: RejudgeTally = client.post(&["operator", "holds", "rejudge"], &request).await?;
        all = RejudgeTally {
            sealed: all.sealed + turn.sealed,
            voided: all.voided + turn.voided,
            held: all.held + turn.held,
            unavailable: all.unavailable + turn.unavailable,
            ..turn
        };
        if all.next_page_token.is_empty() {
            return Ok(all);
        }
        output::note(format_args!("So far: {}", tally(&all)));
    }
}

fn tally(RejudgeTally { sealed, voided, held, unavailable, .. }: &RejudgeTally) -> String {
    format!(
        "{sealed} sealed, {voided} voided, {held} held for review, {unavailable} still without a judge"
    )
}

fn queue(list: &HoldList) -> String {
    if list.holds.is_empty() {
        return "Nothing is held.".to_owned();
    }
    let row = |task: &TaskView| {
        let basis = task.basis.as_ref().map(ToString::to_string).unwrap_or_default();
        let expires = task.expires_at.map(distance).unwrap_or_default();
        let mut why = shortened(&basis, SUMMARY_CHARS).into_owned();
        why.extend(get_other_rules(task).map(|rule| format!(", rule \"{}\"", rule.name)));
        [
            task.id.to_string(),
            agents(task),
            distance(task.created_at),
            expires,
            why,
            summary(&task.parts),
        ]
    };
    let rows =
        table(["ID", "AGENT", "AGE", "EXPIRES", "WHY", "ACTION"], list.holds.iter().map(row));
    let shown = list.holds.len();
    let total = list.total_size.map_or(shown.to_string(), |total| total.to_string());
    format!("{rows}\n\n{shown} of {total} shown. `aaa holds show ID` gives an action whole.")
}

/// The rules that hold `task`, except the one that its basis names.
fn get_other_rules(task: &TaskView) -> impl Iterator<Item = &HoldRule> {
    let is_named =
        |rule: &HoldRule| task.basis.as_ref().is_some_and(|basis| rule.is_named_by(basis));
    task.hold_rules.iter().filter(move |rule| !is_named(rule))
}

fn agents(task: &TaskView) -> String {
    match task.recipient.as_ref().filter(|recipient| **recipient != task.sender) {
        Some(recipient) => format!("{} to {recipient}", task.sender),
        None => task.sender.to_string(),
    }
}

/// The start of an action, with an ellipsis wherever there is more.
pub(super) fn summary(parts: &[Part]) -> String {
    let first = parts.first().map(Part::transcript).unwrap_or_default();
    let more =
        if parts.len() > 1 { format!(" … ({} parts)", parts.len()) } else { String::new() };
    format!("{}{more}", shortened(&first, SUMMARY_CHARS))
}

fn outcome(task: &TaskView) -> Sheet {
    let mut sheet = Sheet::default();
    match task.verdict {
        Some(verdict) => sheet.line("Verdict", verdict),
        None => sheet.line("State", task.state.as_str()),
    };
    sheet.line("Task", task.id).line_if("Basis", task.basis.as_ref());
    for quorum @ Quorum { rule, approvals, reviewers } in &task.quorums {
        let given = quorum.counted(task.approvals.iter().map(|approval| &approval.reviewer));
        let from = reviewers.as_ref().map_or("any reviewers".to_owned(), Name::list);
        sheet.line(
            "Approvals",
            format_args!("{given} of {approvals} from {from}, for rule \"{rule}\""),
        );
    }
    sheet
}

fn whole(task: &TaskView) -> String {
    let mut sheet = outcome(task);
    sheet.quote("Reason", task.reason.as_deref());
    for HoldRule { name, reason } in get_other_rules(task) {
        sheet.line("Also held", format_args!("by rule \"{name}\"")).quote("", reason.as_deref());
    }
    sheet
        .line("Agent", agents(task))
        .line_if("Answers", task.in_reply_to)
        .line(
            "Asked",
            format_args!("{} ({} ago)", time(task.created_at), distance(task.created_at)),
        )
        .line_if("Expires", task.expires_at.map(|at| format!("{} (in {})", time(at), distance(at))))
        .line_if(
            "Redeemed",
            task.redeemed_at
                .zip(task.redeemed_by.as_ref())
                .map(|(at, by)| format!("{} by {by}", time(at))),
        )
        .line("Digest", task.action_digest)
        .line_if("Action", task.parts.is_empty().then_some("erased by retention"))
        .parts("Action", &task.parts)
        .parts("Suggested", task.suggestion.as_deref().unwrap_or_default());
    for note in &task.notes {
        sheet.line(
            "Note",
            format_args!("{}, from the agent and not part of the action", time(note.at)),
        );
        sheet.parts("", &note.parts);
    }
    for approval in &task.approvals {
        sheet.line("Approved", format_args!("{} by {}", time(approval.at), approval.reviewer));
        sheet.quote("", approval.reason.as_deref());
    }
    for status in task.timeline.iter().filter(|_| task.timeline.len() > 1) {
        let basis = status.basis.as_ref().map(|basis| format!(": {basis}")).unwrap_or_default();
        sheet
            .line("Timeline", format_args!("{} {}{basis}", time(status.at), status.state.as_str()));
    }
    sheet.finish()
}
