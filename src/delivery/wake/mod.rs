//! Calling a message's recipient. A run has effects, so unlike other deliveries it happens at
//! most once: it is tried again only when the agent cannot have begun.

mod a2a;
mod events;
mod openclaw;
mod remote;

use std::time::Duration;

use parking_lot::Mutex;
use reqwest::{RequestBuilder, Response, StatusCode};
use tokio::time::sleep;

use super::worker::{Fate, LEASE};
use super::{Courier, retry};
use crate::domain::text::shortened;
use crate::domain::wake::Wake;
use crate::domain::{Job, Part, Phase, Stage, TaskId};
use crate::outbound;
use crate::service::Owed;
use crate::store::Claimed;

const PAUSE: Duration = Duration::from_secs(1);
/// An answer exists only in this replica's memory, so storing it outlasts a database outage.
const TRIES_TO_RECORD: u32 = 300;

/// How a call ended. The causes are for the message's sender, and hold none of the agent's words.
enum Ending {
    Answer(Vec<Part>),
    /// The agent has the message, and replies by itself.
    Accepted,
    NotStarted(String),
    Failed(String),
}

struct Run<'a> {
    courier: &'a Courier,
    claimed: &'a Claimed,
    owed: &'a Owed,
    stage: Mutex<Stage>,
}

pub(super) async fn send(
    courier: &Courier,
    claimed: &Claimed,
    id: TaskId,
    stage: &Stage,
) -> anyhow::Result<Fate> {
    let (store, owed) = (&courier.store, courier.service.call_owed(id).await?);
    let may_deliver = async || store.may_deliver(id, owed.task.sender(), &owed.agent).await;
    let advance = async |stage| {
        let job = Job::Wake { task: id, stage };
        store.keep_delivery(claimed.id, Some(claimed.attempts), &job, LEASE).await
    };
    let stage_now = match stage {
        _ if owed.task.state().phase() != Phase::Sent => return Ok(Fate::Done),
        Stage::Ready if store.was_restored_since(owed.task.progress.status.at).await? => {
            courier.service.give_up_on(id, RESTORED.to_owned()).await?;
            return Ok(Fate::Done);
        }
        Stage::Ready if !may_deliver().await? => {
            // Only a halt is waited out: one sender's message must not block a shared session.
            if store.halt().await?.is_some() || may_deliver().await? {
                sleep(PAUSE).await;
                return Ok(Fate::Postponed);
            }
            let cause = "The agent no longer takes this sender's messages.";
            courier.service.give_up_on(id, cause.to_owned()).await?;
            return Ok(Fate::Done);
        }
        Stage::Ready if !advance(Stage::Started).await? => return Ok(Fate::Left),
        Stage::Ready => Stage::Started,
        Stage::Started => return Ok(advance(Stage::Unheard).await.map(|_| Fate::Left)?),
        later => later.clone(),
    };
    let run = Run { courier, claimed, owed: &owed, stage: stage_now.into() };
    let keep_lease = async {
        loop {
            sleep(LEASE / 3).await;
            let stage = run.stage.lock().clone();
            run.reach(stage).await.ok();
        }
    };
    tokio::select! {
        fate = run.attempt(stage) => fate,
        never = keep_lease => never,
    }
}

/// A called agent answers once, so when that answer is not approved no other will come.
pub(super) async fn fail_unanswered(courier: &Courier, message: TaskId) -> anyhow::Result<()> {
    let cause = "The agent answered, but its answer was not approved.";
    Ok(courier.service.give_up_on(message, cause.to_owned()).await?)
}

impl Run<'_> {
    async fn attempt(&self, stage: &Stage) -> anyhow::Result<Fate> {
        let Claimed { attempts, age, .. } = *self.claimed;
        let ending = match self.call(stage).await {
            Ending::NotStarted(cause) if retry::delay(attempts, age, 0.0).is_some() => {
                self.reach(Stage::Ready).await?;
                return Ok(Fate::Failed(cause));
            }
            ending => ending,
        };
        for _ in 1..TRIES_TO_RECORD {
            if self.record(&ending).await.is_ok() {
                return Ok(Fate::Done);
            }
            sleep(PAUSE).await;
        }
        Ok(Fate::of(self.record(&ending).await))
    }

    async fn call(&self, stage: &Stage) -> Ending {
        let task = &self.owed.task;
        let Some(wake) = self.owed.wake.as_ref().filter(|wake| wake.admits(task.sender())) else {
            return Ending::Failed("The agent is no longer woken by this sender.".to_owned());
        };
        let cut_short = async {
            let limit = Some(wake.timeout_sec()).filter(|seconds| *seconds > 0).unwrap_or(u32::MAX);
            let abandoned = self.courier.service.until_abandoned(task.id);
            tokio::time::timeout(Duration::from_secs(limit.into()), abandoned).await.ok();
            format!("The agent did not finish within {limit} s.")
        };
        match (wake, stage) {
            (Wake::Openclaw(agent), Stage::Ready) => openclaw::wake(self, agent, cut_short).await,
            (Wake::Openclaw(agent), _) => openclaw::in_doubt(agent, INTERRUPTED),
            (Wake::A2a(agent), _) => a2a::relay(self, agent, stage, cut_short).await,
        }
    }

    /// Stores how far the call has got, and that this replica is still at it.
    async fn reach(&self, stage: Stage) -> anyhow::Result<()> {
        *self.stage.lock() = stage.clone();
        let job = Job::Wake { task: self.owed.task.id, stage };
        self.courier.store.keep_delivery(self.claimed.id, None, &job, LEASE).await?;
        Ok(())
    }

    async fn record(&self, ending: &Ending) -> anyhow::Result<()> {
        let (service, id) = (&self.courier.service, self.owed.task.id);
        match ending {
            Ending::Accepted => {}
            Ending::Answer(parts) => service.take_answer(self.owed, parts.clone()).await?,
            Ending::NotStarted(cause) | Ending::Failed(cause) => {
                service.give_up_on(id, cause.clone()).await?;
            }
        }
        Ok(())
    }

    /// The agent's own words on a failure are for the operator alone.
    fn log(&self, cause: &str) {
        let mut cause = cause.to_owned();
        if let Some(wake) = &self.owed.wake {
            wake.endpoint().headers().for_each(|(_, value)| value.scrub(&mut cause));
        }
        let cause = shortened(&cause, 500);
        tracing::warn!(agent = %self.owed.agent, task = %self.owed.task.id, ?cause, "a call failed");
    }

    /// The response, if the agent took the request. `in_doubt` is for when it may have.
    async fn start(
        &self,
        request: RequestBuilder,
        in_doubt: impl FnOnce(&str) -> Ending,
    ) -> Result<Response, Ending> {
        let response = match request.send().await {
            Ok(response) if response.status().is_success() => return Ok(response),
            Ok(response) => response,
            Err(error) if error.is_connect() => {
                return Err(Ending::NotStarted("The agent cannot be reached.".to_owned()));
            }
            Err(error) => {
                self.log(&outbound::describe(error));
                return Err(in_doubt(INTERRUPTED));
            }
        };
        let status = response.status();
        let cause = format!("The agent's server answered HTTP {}.", status.as_u16());
        let body = outbound::read_body(response, 16 * 1024).await.unwrap_or_default();
        self.log(&format!("HTTP {status}: {}", String::from_utf8_lossy(&body)));
        Err(match status {
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                Ending::NotStarted(cause)
            }
            // A proxy has given up waiting, and the agent behind it may be at work.
            StatusCode::BAD_GATEWAY | StatusCode::GATEWAY_TIMEOUT => in_doubt(&cause),
            _ => Ending::Failed(cause),
        })
    }
}

const RESTORED: &str = "The gateway was restored from a backup. The agent may have been called \
    since that was taken, so the call has not been repeated.";
const INTERRUPTED: &str =
    "The call was cut off after the agent may have begun, so it has not been repeated.";
