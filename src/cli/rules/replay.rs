//! `aaa rules replay`. It holds two pages and a few samples, however long the history is.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::Serialize;

use crate::api::MAX_PAGE_SIZE;
use crate::api::operator::review::{ListQuery, TaskList};
use crate::api::operator::view::{StatusView, TaskView};
use crate::cli::Context;
use crate::cli::holds::summary;
use crate::cli::output::{progress, table};
use crate::cli::time::parse_time;
use crate::domain::{Action, Basis, Name, Phase, Quorum, Ruling, TaskId, TaskKind};
use crate::governance::rules::{Outcome, RuleSet, Then};

#[derive(clap::Args)]
pub struct Replay {
    /// The candidate rules file
    file: PathBuf,
    /// From this time: a timestamp, a date in UTC, or how long ago
    #[arg(long, default_value = "7d", value_name = "TIME", value_parser = parse_time)]
    since: Timestamp,
    /// How many tasks to list for each kind of change
    #[arg(long, default_value = "10", value_name = "N")]
    samples: usize,
}

impl Replay {
    pub async fn run(self, context: &Context) -> anyhow::Result<()> {
        let (candidate, client) = (RuleSet::load(&self.file)?, context.as_reviewer()?);
        let started = Timestamp::now();
        let fetch = |page_token: String| {
            let query = ListQuery {
                since: Some(self.since),
                page_size: Some(MAX_PAGE_SIZE),
                page_token: Some(page_token),
                ..ListQuery::default()
            };
            let client = client.clone();
            tokio::spawn(
                async move { client.get::<TaskList>(&["operator", "tasks"], &query).await },
            )
        };
        let (bar, mut tally) =
            (progress("Replaying")?, Tally { samples: self.samples, ..Tally::default() });
        let mut next = Some(fetch(String::new()));
        while let Some(page) = next.take() {
            let page = page.await??;
            // A busy gateway could add tasks as fast as they are read.
            let caught_up = page.tasks.last().is_some_and(|task| task.created_at > started);
            if !page.next_page_token.is_empty() && !caught_up {
                next = Some(fetch(page.next_page_token));
            }
            bar.inc_length(page.total_size.unwrap_or_default().unsigned_abs());
            bar.inc(page.tasks.len() as u64);
            // Retention leaves nothing to run rules on.
            page.tasks
                .into_iter()
                .filter(|task| !task.parts.is_empty())
                .for_each(|task| tally.add(&candidate, task));
        }
        drop(bar);
        context.show(&tally.into_report(), Report::describe)
    }
}

/// What became of a task. The order is that of the report: the worst to loosen comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
enum Was {
    RejectedByReviewer,
    VoidedByJudge,
    VoidedByRule,
    HeldByRule,
    LeftToJudge,
    SealedByStandingApproval,
    HeldByHalt,
    SealedByRule,
    Delivered,
}

impl Was {
    /// What became of it, and which outcomes of a rule set would have led the same way.
    fn of(task: &TaskView) -> (Self, &'static [Then]) {
        let first =
            ruled(task).and_then(|status| Some((status.state.as_ruled(), status.basis.as_ref()?)));
        let (routed, same): (Self, &[Then]) = match first {
            Some((Phase::Sealed, Basis::Rule { .. })) => (Self::SealedByRule, &[Then::Seal]),
            Some((Phase::Voided, Basis::Rule { .. } | Basis::RuleError { .. })) => {
                (Self::VoidedByRule, &[Then::Void])
            }
            Some((_, Basis::Rule { .. } | Basis::RuleError { .. })) => {
                (Self::HeldByRule, &[Then::Hold])
            }
            Some((_, Basis::StandingApproval { .. })) => {
                (Self::SealedByStandingApproval, &[Then::Hold, Then::Judge])
            }
            Some((_, Basis::Paired)) => (Self::Delivered, &[Then::Seal]),
            Some((_, Basis::Halted)) => (Self::HeldByHalt, &[Then::Seal, Then::Judge]),
            _ => (Self::LeftToJudge, &[Then::Judge]),
        };
        match (task.state, &task.basis) {
            (Phase::Voided, Some(Basis::Reviewers { .. })) => (Self::RejectedByReviewer, same),
            (Phase::Voided, Some(Basis::Judge { .. })) => (Self::VoidedByJudge, same),
            _ => (routed, same),
        }
    }

    fn words(self) -> &'static str {
        match self {
            Self::RejectedByReviewer => "rejected by a reviewer",
            Self::VoidedByJudge => "voided by the judge",
            Self::VoidedByRule => "voided by a rule",
            Self::HeldByRule => "held by a rule",
            Self::LeftToJudge => "left to the judge",
            Self::SealedByStandingApproval => "sealed by a standing approval",
            Self::HeldByHalt => "held by a halt",
            Self::SealedByRule => "sealed by a rule",
            Self::Delivered => "delivered between paired agents",
        }
    }
}

/// The status that governance first gave it.
fn ruled(task: &TaskView) -> Option<&StatusView> {
    task.timeline.iter().find(|status| status.basis.is_some() && status.state != Phase::Unpaired)
}

#[derive(Default)]
struct Tally {
    samples: usize,
    tasks: u64,
    changes: BTreeMap<(Then, Was), Change>,
}

#[derive(Serialize)]
struct Change {
    was: Was,
    would: Then,
    dangerous: bool,
    count: u64,
    samples: Vec<Sample>,
}

#[derive(Serialize)]
struct Sample {
    id: TaskId,
    sender: Name,
    rule: Option<String>,
    action: String,
}

#[derive(Serialize)]
struct Report {
    tasks: u64,
    dangerous: u64,
    changed: u64,
    changes: Vec<Change>,
}

impl Tally {
    fn add(&mut self, candidate: &RuleSet, task: TaskView) {
        // Rules have no say in petitions, and have had none yet in a stranger's message.
        let governed = matches!(task.kind, TaskKind::Verdict | TaskKind::Message | TaskKind::Reply);
        if !governed || matches!(task.basis, Some(Basis::Pairing { .. })) {
            return;
        }
        self.tasks += 1;
        let (was, same) = Was::of(&task);
        let needed = ruled(&task).map(|status| status.quorums.clone()).unwrap_or_default();
        let action = Action { sender: task.sender, recipient: task.recipient, parts: task.parts };
        let outcome = candidate.evaluate(&action);
        let is_let_through = outcome == Outcome::NoMatch && task.wakes == Some(false);
        let would = if is_let_through { Then::Seal } else { outcome.then() };
        let dangerous = would == Then::Seal && was <= Was::VoidedByJudge;
        let other_demands = matches!(&outcome, Outcome::Decided(Ruling::Hold(_, demands)) if !ask_the_same(&demands.quorums, &needed));
        if same.contains(&would) && !dangerous && !other_demands {
            return;
        }
        let change = self.changes.entry((would, was)).or_insert(Change {
            was,
            would,
            dangerous,
            count: 0,
            samples: Vec::new(),
        });
        change.count += 1;
        if change.samples.len() < self.samples {
            let rule = outcome.rule().map(str::to_owned);
            change.samples.push(Sample {
                id: task.id,
                rule,
                action: summary(&action.parts),
                sender: action.sender,
            });
        }
    }

    fn into_report(self) -> Report {
        let changes: Vec<Change> = self.changes.into_values().collect();
        Report {
            tasks: self.tasks,
            dangerous: changes
                .iter()
                .filter(|change| change.dangerous)
                .map(|change| change.count)
                .sum(),
            changed: changes.iter().map(|change| change.count).sum(),
            changes,
        }
    }
}

/// Whatever the rules are called.
fn ask_the_same(a: &[Quorum], b: &[Quorum]) -> bool {
    let asks = |quorums: &[Quorum]| {
        quorums.iter().map(|q| (q.approvals, q.reviewers.clone())).collect::<BTreeSet<_>>()
    };
    asks(a) == asks(b)
}

impl Report {
    fn describe(&self) -> String {
        let mut text = String::new();
        for Change { was, would, dangerous, count, samples } in &self.changes {
            let warning = if *dangerous { "DANGEROUS: " } else { "" };
            let fate = match would {
                Then::Seal => "be sealed",
                Then::Judge => "go to the judge",
                Then::Hold if *was == Was::HeldByRule => "need other approvals",
                Then::Hold => "be held",
                Then::Void => "be voided",
            };
            let row = |s: &Sample| {
                [
                    s.id.to_string(),
                    s.sender.to_string(),
                    s.rule.clone().unwrap_or_default(),
                    s.action.clone(),
                ]
            };
            let rows = table(["TASK", "AGENT", "NEW RULE", "ACTION"], samples.iter().map(row));
            writeln!(text, "{warning}{count} {} would {fate}\n{rows}\n", was.words()).ok();
        }
        let Self { tasks, changed, dangerous, .. } = self;
        format!("{text}Of {tasks} tasks, {changed} would change, {dangerous} of them dangerously.")
    }
}
