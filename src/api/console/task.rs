//! One task, whole: its action, why it stands as it does, and what came before.

use askama::Template;
use axum::extract::State;
use axum::response::Response;

use super::action::{Layout, PartView};
use super::decide::Draft;
use super::markup::{Marked, When, render, sentence};
use super::row::{Outcome, Row, RuleView, Say};
use super::visit::Visit;
use crate::api::App;
use crate::api::extract::{Path, task_id};
use crate::domain::{Grounds, Phase, Principal, Task, TaskId};
use crate::service::{Error, GrantScope, Result, TaskFilter};

const CONVERSATION_ROWS: u16 = 10;

#[derive(Template)]
#[template(path = "task.html")]
struct TaskPage<'a> {
    visit: Visit,
    task: &'a Task,
    row: Row,
    parts: Vec<PartView>,
    suggestion: Vec<PartView>,
    notes: Vec<(When, Vec<PartView>)>,
    reason: Option<Marked>,
    rule: Option<Marked>,
    /// The rules that hold it, except the one that its basis names.
    other_rules: Vec<RuleView>,
    timeline: Vec<Moment>,
    conversation: Vec<Row>,
    draft: Draft,
    problem: Option<Marked>,
}

struct Moment {
    at: When,
    outcome: Outcome,
    reason: Option<Marked>,
}

pub(super) async fn show(
    State(app): State<App>,
    visit: Visit,
    Path(id): Path<String>,
) -> Result<Response> {
    page(&app, visit, task_id(&id)?, Draft::default(), None).await
}

/// The page, with what the reviewer had typed and why it was refused, if it was.
pub(super) async fn page(
    app: &App,
    visit: Visit,
    id: TaskId,
    draft: Draft,
    problem: Option<&Error>,
) -> Result<Response> {
    let task = app.service.task_for_review(&visit.caller, id).await?;
    let grounds = task.state().grounds();
    let laid_out = |parts| PartView::all(parts, Layout::Page);
    let suggestion = grounds.and_then(|grounds| grounds.suggestion.as_deref());
    let notes = task.progress.notes.iter();
    let mut other_rules = task.state().list_hold_rules();
    other_rules.retain(|rule| !grounds.is_some_and(|grounds| rule.is_named_by(&grounds.basis)));
    Ok(render(&TaskPage {
        conversation: conversation(app, &visit.caller, &task).await?,
        row: Row::new(&task, &visit.caller.name),
        parts: laid_out(&task.request.action.parts),
        suggestion: laid_out(suggestion.unwrap_or_default()),
        notes: notes.map(|note| (When(note.at), laid_out(&note.message.parts))).collect(),
        reason: grounds.and_then(reason),
        rule: grounds.and_then(|grounds| grounds.rule.as_ref()).map(Marked::line),
        other_rules: other_rules.iter().map(|rule| RuleView::new(rule, usize::MAX)).collect(),
        timeline: timeline(&task),
        draft: draft.or_editing(&task.request.action.parts),
        problem: problem.map(sentence),
        task: &task,
        visit,
    }))
}

impl TaskPage<'_> {
    fn is_folded(&self) -> bool {
        self.parts.iter().any(PartView::is_folded)
    }

    fn is_left_to_others(&self) -> bool {
        self.row.say == Say::LeftToOthers
    }

    fn offers_tool_scope(&self) -> bool {
        GrantScope::allows_tool(self.task)
    }

    /// A standing approval stands in for one reviewer, so it cannot meet a quorum.
    fn needs_only_one(&self) -> bool {
        self.row.quorums.iter().all(|quorum| quorum.needed == 1)
    }
}

/// The latest tasks of the same agents and context, oldest first.
async fn conversation(app: &App, caller: &Principal, task: &Task) -> Result<Vec<Row>> {
    let Some(context) = &task.request.envelope.context_id else { return Ok(Vec::new()) };
    let (sender, context_id) = (task.sender().clone(), Some(context.clone()));
    let filter = match task.addressee().cloned() {
        Some(peer) => {
            TaskFilter { correspondence: Some((sender, Some(peer))), ..Default::default() }
        }
        None => TaskFilter { sender: Some(sender), ..Default::default() },
    };
    let filter = TaskFilter { context_id, ..filter };
    let page = app.service.history(caller, &filter, None, CONVERSATION_ROWS).await?;
    let others = page.tasks.iter().rev().filter(|other| other.id != task.id);
    Ok(others.map(|other| Row::new(other, &caller.name)).collect())
}

fn timeline(task: &Task) -> Vec<Moment> {
    // A lone approval that sealed the task is told by the status alone.
    let sealed_by_one = task.progress.approvals.len() == 1 && task.state().phase() == Phase::Sealed;
    let approvals = task.progress.approvals.iter().filter(|_| !sealed_by_one);
    let approvals = approvals.map(|approval| Moment {
        at: When(approval.at),
        outcome: Outcome {
            phase: Phase::Submitted,
            label: Marked::line(format_args!("Approval from {}", approval.reviewer)),
        },
        reason: approval.reason.as_ref().map(Marked::block),
    });
    let statuses = task.timeline().enumerate().map(|(step, status)| Moment {
        at: When(status.at),
        outcome: Outcome::of(&status.state),
        // The page opens with the reason for the current status.
        reason: status.state.grounds().filter(|_| step < task.step()).and_then(reason),
    });
    let redemption = task.progress.redemption.iter().map(|redemption| Moment {
        at: When(redemption.at),
        outcome: Outcome {
            phase: Phase::Sealed,
            label: Marked::line(format_args!("Receipt redeemed by {}", redemption.by)),
        },
        reason: None,
    });
    // Of equal times the approval comes first, since it caused the status.
    let mut moments: Vec<Moment> = approvals.chain(statuses).chain(redemption).collect();
    moments.sort_by_key(|moment| moment.at.0);
    moments
}

fn reason(grounds: &Grounds) -> Option<Marked> {
    grounds.reason.as_ref().map(Marked::block)
}
