//! Taking in a message: the path that every task starts on.
//!
//! A future is as large as its largest branch, and is copied whenever it moves. So the branches
//! that a quick verdict does not take are boxed.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::auth::as_agent;
use super::rejudge::held_for_outage;
use super::retry::Retry;
use super::{Error, ErrorKind, NewPushTarget, Result, Service, now};
use crate::domain::{
    Action, Change, Event, EventKind, Message, Name, Phase, Principal, Purpose, PushTarget,
    Request, Ruling, State, Status, Task, TaskId,
};
use crate::governance::Route;
use crate::load::exchange::carry;
use crate::store::{HireAccount, MAX_UNPAIRED, Outcome, Write};

/// A judge that answers within this time costs one commit. With a slower one the task is stored
/// first, so that it can be seen, canceled and taken over.
const QUICK_VERDICT: Duration = Duration::from_millis(50);

#[derive(Debug)]
pub struct Submission {
    pub message: Message,
    /// None asks for a verdict.
    pub recipient: Option<Name>,
    pub push_target: Option<NewPushTarget>,
    pub wait: Wait,
    /// Whether an open task, or an unspent SEAL, for the same action will do.
    pub join: bool,
}

/// What a send waits for before it answers. None waits for a reviewer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wait {
    No,
    /// Nothing, but the sender goes on to follow the task.
    OnStream,
    ForVerdict,
    /// The verdict and then, for a bounded time, the recipient's reply.
    ForReply,
}

impl Wait {
    pub(super) fn for_verdict(self) -> bool {
        matches!(self, Self::ForVerdict | Self::ForReply)
    }
}

/// A message that has passed its checks.
pub(super) struct Admitted {
    pub id: TaskId,
    pub request: Arc<Request>,
    pub push_target: Option<PushTarget>,
    pub join: bool,
    pub hire_account: Option<Box<HireAccount>>,
}

impl Admitted {
    pub(super) fn new(id: TaskId, request: Arc<Request>) -> Self {
        Self { id, request, push_target: None, join: false, hire_account: None }
    }
}

/// A stored task and, if this call is getting its verdict, that work.
type Accepted = (Task, Option<JoinHandle<Result<Task>>>);

impl Service {
    /// Starts a task, or returns the one that an earlier copy of this message started.
    pub async fn send(
        self: &Arc<Self>,
        caller: &Principal,
        submission: Submission,
    ) -> Result<Task> {
        let Submission { message: Message { envelope, parts }, recipient, push_target, wait, join } =
            submission;
        let action = Action::new(as_agent(caller)?.clone(), parts)?.to(recipient);
        let purpose = match &action.recipient {
            None => Purpose::Verdict,
            Some(recipient) => {
                Box::pin(self.purpose_of_message(&action.sender, recipient, wait)).await?
            }
        };
        let request = Arc::new(Request::new(action, envelope, purpose)?);
        let push_target = push_target.map(|target| self.vet_push_target(target)).transpose()?;
        let join = join && purpose.is_verdict();
        let admitted =
            Admitted { push_target, join, ..Admitted::new(self.task_id(&request), request) };
        let task = self.take_in(admitted, wait).await?;
        if wait == Wait::ForReply && task.state().phase() == Phase::Sent {
            return Box::pin(self.until_answered(task)).await;
        }
        Ok(task)
    }

    pub(super) async fn take_in(self: &Arc<Self>, admitted: Admitted, wait: Wait) -> Result<Task> {
        let route = self.route(&admitted.request).await?;
        // One commit is whole or nothing. Anything longer must go on if the caller hangs up.
        let is_one_commit = route.is_final() && admitted.request.purpose.is_verdict();
        let accepting = Box::pin(self.clone().accept(admitted, route));
        let (task, judging) = if is_one_commit {
            accepting.await?
        } else {
            self.unfinished.spawn(carry(accepting)).await.map_err(Error::internal)??
        };
        match judging {
            _ if !wait.for_verdict() => Ok(task),
            judging if task.state().phase() == Phase::Submitted => tokio::select! {
                Some(Ok(result)) = async { Some(judging?.await) } => result,
                result = Box::pin(self.until_judged(task.id)) => result,
            },
            Some(rejudging) => rejudging.await.map_err(Error::internal)?,
            None => Ok(task),
        }
    }

    async fn accept(self: Arc<Self>, mut admitted: Admitted, mut route: Route) -> Result<Accepted> {
        let (first_id, request) = (admitted.id, admitted.request.clone());
        // The write would catch a retry too, but only after troubling the judge or a reviewer again.
        let may_be_retry = (route.needs_judge() || admitted.join || !request.purpose.is_verdict())
            && request.envelope.message_id.is_some();
        // Nothing overrides VOID, not even an earlier SEAL.
        admitted.join &= !route.is_void();
        if (may_be_retry || admitted.join)
            && let Some(existing) =
                Box::pin(self.find_existing(&mut admitted, may_be_retry.then_some(first_id)))
                    .await?
        {
            return Ok(existing);
        }
        loop {
            let outcome = match self.start_task(&admitted, route).await? {
                Ok(accepted) => return Ok(accepted),
                Err(outcome) => outcome,
            };
            let attempted_id = admitted.id;
            match Box::pin(self.find_existing(&mut admitted, Some(first_id))).await? {
                Some(existing) => return Ok(existing),
                // A concurrent copy can take this one's slot in a batch, and then be stopped itself.
                None if admitted.id == attempted_id && outcome != Outcome::Stale => {
                    return Err(self.refused(outcome));
                }
                None => route = self.route(&request).await?,
            }
        }
    }

    /// The task that this message is a retry of or joins. Its webhook then hears of that task.
    /// If the retried SEAL is no longer valid, `admitted` gets the id of the next generation.
    async fn find_existing(
        self: &Arc<Self>,
        admitted: &mut Admitted,
        first_id: Option<TaskId>,
    ) -> Result<Option<Accepted>> {
        let mut existing = None;
        if let Some(first_id) = first_id {
            match self.find_retry(first_id, &admitted.request).await? {
                Retry::Of(task) => existing = Some(*task),
                Retry::New(id) => admitted.id = id,
            }
        }
        if existing.is_none() && admitted.join {
            existing = self.task_to_join(&admitted.request).await?;
        }
        let Some(mut task) = existing else { return Ok(None) };
        let sender = admitted.request.action.sender.clone();
        if let Some(target) = admitted.push_target.clone() {
            task = self.change(task, Change::SetPushTarget(target), Some(&sender)).await?;
        }
        // An outage is not a refusal, and the judge may be back.
        let rejudging = (admitted.join && held_for_outage(&task)).then(|| {
            let (service, task) = (self.clone(), task.clone());
            let rejudging = async move { service.ask_again(task, Some(&sender)).await };
            self.unfinished.spawn(carry(Box::pin(rejudging)))
        });
        Ok(Some((task, rejudging)))
    }

    /// Governs and stores a new task. The inner error says why the commit did not take it.
    async fn start_task(
        self: &Arc<Self>,
        admitted: &Admitted,
        mut route: Route,
    ) -> Result<std::result::Result<Accepted, Outcome>> {
        let (id, request) = (admitted.id, &admitted.request);
        // What the rules refuse outright is not worth a pairing request.
        if request.purpose.post().is_some()
            && !route.is_void()
            && let Some(state) = Box::pin(self.waiting_room(request)).await?
        {
            let created = self.create(admitted, vec![Status { at: now(), state }], None).await?;
            return Ok(created.map(|task| (task, None)));
        }
        if route.needs_judge() {
            let admission = Box::pin(self.store.get_admission(request)).await?;
            route.repeat_refusal(&self.load_reasons(admission.refusals).await?);
            // A reply must not wait for its sender's own messages.
            if route.needs_judge()
                && request.purpose.in_reply_to().is_none()
                && admission.open_task_count >= self.limits.open_tasks.get().into()
            {
                return Ok(Err(Outcome::TooManyOpen));
            }
        }
        let (service, request) = (self.clone(), request.clone());
        let mut deciding = Box::pin(async move { service.decide(id, &request, route).await });
        if let Ok(ruling) = timeout(QUICK_VERDICT, &mut deciding).await {
            return Ok(self.create_decided(admitted, ruling?).await?.map(|task| (task, None)));
        }
        let at = now();
        let submitted = Status { at, state: State::Submitted { lease_until: self.lease_from(at) } };
        Ok(self.create(admitted, vec![submitted], None).await?.map(|task| {
            let (service, request) = (self.clone(), admitted.request.clone());
            let judging =
                async move { service.record_ruling(id, &request, deciding.await?, None).await };
            (task, Some(self.unfinished.spawn(carry(Box::pin(judging)))))
        }))
    }

    async fn create_decided(
        &self,
        admitted: &Admitted,
        mut ruling: Ruling,
    ) -> Result<std::result::Result<Task, Outcome>> {
        let Admitted { id, request, .. } = admitted;
        loop {
            let (choices, at) = (self.choices(*id, request, ruling.clone()).await?, now());
            let to_status =
                |ruling| Status { at, state: State::ruled(ruling, self.limits.hold_expiry, at) };
            match self.create(admitted, choices.into_iter().map(to_status).collect(), None).await? {
                Err(Outcome::Refused) => {
                    ruling =
                        Box::pin(self.get_refusals(request.digest)).await?.constrain(*id, ruling);
                }
                created => return Ok(created),
            }
        }
    }

    /// Stores a new task in the first of these states that the commit allows.
    pub(super) async fn create(
        &self,
        admitted: &Admitted,
        states: Vec<Status>,
        actor: Option<&Name>,
    ) -> Result<std::result::Result<Task, Outcome>> {
        let Admitted { id, request, push_target, join, hire_account } = admitted;
        let mut outcome = Outcome::Stale;
        for Status { at, state } in states {
            let kind = match state.phase() {
                Phase::Submitted | Phase::Unpaired => EventKind::Submitted,
                _ => EventKind::Ruled,
            };
            let mut task = Task::new(*id, request.clone(), state, at);
            task.progress.push_targets.extend(push_target.clone());
            let event = Event::new(kind, actor.cloned(), at);
            let limit = self.limits.open_tasks.get();
            let admit =
                |write: Write| write.admitted(limit, *join).with_hire_account(hire_account.clone());
            outcome = self.commit(None, &mut task, event, admit).await?;
            match outcome {
                Outcome::Written => return Ok(Ok(task)),
                Outcome::Halted | Outcome::ApprovalGone => {}
                _ => break,
            }
        }
        Ok(Err(outcome))
    }

    pub(super) fn refused(&self, outcome: Outcome) -> Error {
        let message = match outcome {
            Outcome::TooManyOpen => format!(
                "this agent already has {} open holds, tasks with the judge or unanswered \
                 messages; cancel some, or wait",
                self.limits.open_tasks
            ),
            Outcome::TooManyUnpaired => format!(
                "{MAX_UNPAIRED} messages to that agent already wait for a reviewer to approve the \
                 pairing; this one was not taken"
            ),
            _ => {
                let message = "a copy of this message was being stored; try again";
                return Error::new(ErrorKind::Unavailable, message);
            }
        };
        Error::new(ErrorKind::TooManyHolds, message)
    }
}
