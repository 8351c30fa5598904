//! Giving, using and revoking standing approvals.

use std::num::NonZeroU32;
use std::slice;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use uuid::{Builder, Uuid};

use super::auth::as_reviewer;
use super::{Error, ErrorKind, Result, Service, now};
use crate::domain::{
    Action, Event, EventKind, Name, Part, Principal, Quorum, Request, Ruling, Scope,
    StandingApproval, State, Task, TaskId, duration,
};

/// The longest that any lasts, and how long one lasts that is limited only by uses.
const LONGEST: SignedDuration = SignedDuration::from_hours(30 * 24);
const SUGGESTION_LASTS: SignedDuration = SignedDuration::from_hours(24);

/// A reviewer's wish to allow more like the task that they are approving.
#[derive(Debug, Clone, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Grant {
    pub scope: GrantScope,
    pub expires_in: Option<String>,
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub uses: Option<NonZeroU32>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize, clap::ValueEnum, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum GrantScope {
    /// This exact action
    Action,
    /// Any call of this tool
    Tool,
}

impl GrantScope {
    /// Whether approving `task` can give a standing approval of scope `tool`.
    pub fn allows_tool(task: &Task) -> bool {
        matches!(task.state(), State::Held(hold) if hold.allows_tool_scope())
            && tool_scope(&task.request.action).is_some()
    }
}

impl Grant {
    /// `since` is what newer rules than the hold's say.
    pub(super) fn given_by(
        self,
        reviewer: &Name,
        task: &Task,
        since: Option<Ruling>,
    ) -> Result<StandingApproval> {
        ensure_repeatable(task)?;
        let State::Held(hold) = task.state() else {
            return Err(Error::new(
                ErrorKind::Conflict,
                format!("the task is not held: {}", task.progress.status),
            ));
        };
        let hold = hold.clone().tightened_by(since)?;
        if !Quorum::all_met(&hold.quorums, slice::from_ref(reviewer)) {
            let message =
                "only a reviewer who can clear this hold alone may give a standing approval";
            return Err(Error::new(ErrorKind::Forbidden, message));
        }
        let scope = match self.scope {
            GrantScope::Action => Scope::Action(task.request.digest),
            GrantScope::Tool if hold.exact_action_only => {
                return Err(Error::invalid(
                    "a rule that holds this call has standing = false; only scope \"action\" is allowed",
                ));
            }
            GrantScope::Tool => {
                let scope = tool_scope(&task.request.action).ok_or_else(|| {
                    Error::invalid("this action is not one tool call and nothing else")
                })?;
                // The judge's finding was about this call alone.
                if hold.allows_tool_scope() { scope } else { Scope::Action(task.request.digest) }
            }
        };
        let lasts = match (self.expires_in, self.uses) {
            (Some(text), _) => duration::parse(&text)?,
            (None, Some(_)) => LONGEST,
            (None, None) => {
                return Err(Error::invalid("a standing approval needs a time or a number of uses"));
            }
        };
        if lasts > LONGEST {
            return Err(Error::invalid("a standing approval lasts at most 30 days"));
        }
        Ok(approval(reviewer, task, scope, lasts, self.uses.map(NonZeroU32::get)))
    }

    pub(super) fn for_suggestion(
        reviewer: &Name,
        task: &Task,
        parts: Vec<Part>,
    ) -> Result<StandingApproval> {
        ensure_repeatable(task)?;
        let action = Action::new(task.sender().clone(), parts)?.to(task.addressee().cloned());
        let digest = action.digest()?;
        if digest == task.request.digest {
            return Err(Error::invalid("the suggestion is the very action that is being rejected"));
        }
        Ok(approval(reviewer, task, Scope::Action(digest), SUGGESTION_LASTS, Some(1)))
    }
}

fn approval(
    reviewer: &Name,
    task: &Task,
    scope: Scope,
    lasts: SignedDuration,
    uses: Option<u32>,
) -> StandingApproval {
    let now = now();
    StandingApproval {
        id: Builder::from_random_bytes(rand::random()).into_uuid(),
        agent: task.sender().clone(),
        scope,
        rules: if let State::Held(hold) = task.state() {
            hold.rules.clone()
        } else {
            Default::default()
        },
        reviewer: reviewer.clone(),
        task_id: task.id,
        created_at: now,
        expires_at: now.checked_add(lasts).unwrap_or(Timestamp::MAX),
        uses_left: uses,
    }
}

fn ensure_repeatable(task: &Task) -> Result<()> {
    match task.request.purpose.petition() {
        Some(_) => Err(Error::invalid("this request can only be approved or rejected")),
        None => Ok(()),
    }
}

/// Leave to call a tool is no leave to send messages, nor the other way round. A name too long
/// for an index is no tool's.
fn tool_scope(action: &Action) -> Option<Scope> {
    let tool = action.sole_tool().filter(|tool| action.recipient.is_none() && tool.len() <= 256);
    tool.map(|tool| Scope::Tool(tool.into_owned()))
}

impl Service {
    pub async fn standing_approvals(&self, caller: &Principal) -> Result<Vec<StandingApproval>> {
        as_reviewer(caller)?;
        Ok(self.store.standing_approvals(now()).await?)
    }

    /// Any reviewer may revoke any, since that only tightens.
    pub async fn revoke_standing_approval(&self, caller: &Principal, id: Uuid) -> Result<()> {
        let mut event = Event::new(
            EventKind::StandingApprovalRevoked,
            Some(as_reviewer(caller)?.clone()),
            now(),
        );
        event.standing_approval = Some(id);
        if self.store.revoke_standing_approval(id, &event).await? {
            return Ok(());
        }
        Err(Error::new(
            ErrorKind::NotFound,
            "there is no such standing approval, or it is revoked already",
        ))
    }

    /// The SEAL that each applicable standing approval would make of `hold`, and then the hold.
    pub(super) async fn apply_standing_approvals(
        &self,
        id: TaskId,
        request: &Request,
        hold: Ruling,
    ) -> Result<Vec<Ruling>> {
        let scopes: Vec<Scope> = [Scope::Action(request.digest)]
            .into_iter()
            .chain(tool_scope(&request.action))
            .collect();
        let now = now();
        let (approvals, refusals) = tokio::join!(
            self.store.standing_approvals_for(&request.action.sender, &scopes, now),
            self.get_refusals(request.digest),
        );
        let (refusals, roster) = (refusals?, self.gate.roster.current().await?);
        let hold = refusals.constrain(id, hold);
        let mut rulings: Vec<Ruling> = approvals?
            .iter()
            .filter(|approval| roster.counts_approval(&approval.reviewer, approval.created_at))
            .filter(|approval| refusals.are_overruled_by(approval))
            .filter_map(|approval| approval.lift(&hold, now))
            .collect();
        rulings.push(hold);
        Ok(rulings)
    }
}
