//! Asking the judge. Only its explicit SEAL approves; every failure is a hold.

mod arifos;
mod breaker;
mod endpoint;
mod http;
mod redacted;

use std::num::NonZeroU16;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout, timeout_at};
use tracing::Instrument;
use tracing::field::Empty;
use url::Url;
use uuid::Uuid;

use crate::domain::text::shortened;
use crate::domain::{Action, Basis, Grounds, Name, Outage, Request, Ruling, Secret, TaskId};
use crate::load::{FairQueue, exchange};
use crate::telemetry::metrics::METRICS;
use crate::telemetry::traces;
use breaker::{Admission, Breaker};
use endpoint::Endpoint;
use redacted::RedactedAction;

/// How the gateway names itself to a judge.
const ACTOR: &str = "aaa-gateway";
const MAX_REASON_CHARS: usize = 4000;
const MAX_WORD_CHARS: usize = 64;
const MAX_FLOORS: usize = 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum JudgeProtocol {
    /// arifOS, over MCP
    Mcp,
    /// POST {url}/judge
    Http,
}

#[derive(Debug, Clone)]
pub struct JudgeSettings {
    pub url: Url,
    pub api_key: Option<Secret>,
    pub protocol: JudgeProtocol,
    pub concurrency: Option<NonZeroU16>,
    /// For the queue and the call together.
    pub deadline: Duration,
}

pub struct Judge {
    backend: Backend,
    slots: FairQueue,
    deadline: Duration,
    breaker: Breaker,
}

enum Backend {
    Arifos(arifos::Arifos),
    Http(Endpoint),
}

/// What a judge said, in its own words.
struct Answer {
    word: String,
    reason: Option<String>,
    failed_floors: Vec<String>,
}

/// Why a call gave no answer. The detail is for the operator's log.
struct Failure {
    outage: Outage,
    detail: String,
}

impl Failure {
    fn new(outage: Outage, detail: impl Into<String>) -> Self {
        Self { outage, detail: detail.into() }
    }

    fn label(&self) -> &'static str {
        match self.outage {
            Outage::Unreachable => "unreachable",
            Outage::Timeout | Outage::Overloaded | Outage::Down => "timeout",
            Outage::ErrorReply => "error",
            Outage::UnreadableReply | Outage::OversizedReply => "unreadable",
        }
    }
}

impl Judge {
    pub fn new(settings: &JudgeSettings) -> reqwest::Result<Self> {
        let (backend, usual_concurrency) = match settings.protocol {
            JudgeProtocol::Mcp => {
                (Backend::Arifos(arifos::Arifos::new(Endpoint::new(settings, "mcp")?)), 8)
            }
            JudgeProtocol::Http => (Backend::Http(Endpoint::new(settings, "judge")?), 256),
        };
        let concurrency = settings.concurrency.map_or(usual_concurrency, NonZeroU16::get);
        Ok(Self {
            backend,
            slots: FairQueue::new(concurrency.into()),
            deadline: settings.deadline,
            breaker: Breaker::default(),
        })
    }

    pub(super) async fn rule(self: Arc<Self>, id: TaskId, request: Arc<Request>) -> Ruling {
        let hold = |cause| Ruling::hold(Grounds::new(Basis::JudgeUnavailable { cause }, None));
        self.ask(id, request).await.unwrap_or_else(hold)
    }

    /// Until a call has failed, it counts as up.
    pub(super) fn is_up(&self) -> bool {
        self.breaker.last_call_succeeded()
    }

    /// Puts a harmless question, and gives the judge's word or says why there is none.
    pub async fn try_out(&self) -> anyhow::Result<String> {
        let parts =
            serde_json::from_str(r#"[{"text": "aaa doctor checks that the judge answers"}]"#)?;
        let action = Action::new(Name::default_agent(), parts)?;
        match self.call(TaskId(Uuid::nil()), &RedactedAction::new(&action, action.digest()?)).await
        {
            Ok(answer) => Ok(shortened(&answer.word, MAX_WORD_CHARS).into_owned()),
            Err(Failure { outage, detail }) => anyhow::bail!("{outage}: {detail}"),
        }
    }

    async fn ask(self: Arc<Self>, id: TaskId, request: Arc<Request>) -> Result<Ruling, Outage> {
        let asked = Instant::now();
        let (patience, busy, silent) = match self.breaker.admit(asked) {
            Admission::Call => (self.deadline, Outage::Overloaded, Outage::Timeout),
            Admission::Probe => (self.deadline / 10, Outage::Down, Outage::Down),
            Admission::Refuse => return Err(Outage::Down),
        };
        // Were the queue allowed all of the time, then under overload every call would start too
        // late to finish, and the judge would work for nobody.
        let slot = self.slots.turn(&request.action.sender, patience * 3 / 4).await.ok_or(busy)?;

        // The call outlives a caller who stops waiting: the judge is still busy with it, and a
        // late answer shows that it is back.
        let call = tokio::spawn(exchange::carry(async move {
            let redacted = RedactedAction::new(&request.action, request.digest);
            let started = Instant::now();
            let span = tracing::info_span!(target: traces::ONLY, "judge", otel.kind = "client", aaa.task = %id, aaa.outcome = Empty);
            let result = self.call(id, &redacted).instrument(span.clone()).await;
            let outcome = result.as_ref().err().map_or("answered", Failure::label);
            span.record("aaa.outcome", outcome);
            METRICS.judge_called(outcome, started.elapsed());
            self.breaker.record(started, result.as_ref().err());
            drop(slot);
            let answer = result.map_err(|failure| failure.outage)?;
            Ok(answer.into_ruling(redacted.get_hold_basis()))
        }));
        match timeout_at(asked + patience, call).await {
            Ok(Ok(result)) => result,
            Ok(Err(_)) | Err(_) => Err(silent),
        }
    }

    async fn call(&self, id: TaskId, redacted: &RedactedAction<'_>) -> Result<Answer, Failure> {
        let answer = timeout(self.deadline, async {
            match &self.backend {
                Backend::Arifos(arifos) => arifos.judge(redacted).await,
                Backend::Http(endpoint) => http::judge(endpoint, id, redacted).await,
            }
        });
        answer.await.unwrap_or_else(|_| Err(Failure::new(Outage::Timeout, "no answer")))
    }
}

impl Answer {
    /// The words match exactly. `seal`, `SEALED` and `OBSERVE_ONLY` are not approvals.
    fn into_ruling(self, hold_basis: Option<Basis>) -> Ruling {
        let word = |text: &String| shortened(text, MAX_WORD_CHARS).into_owned();
        let basis = Basis::Judge {
            answer: word(&self.word),
            failed_floors: self.failed_floors.iter().take(MAX_FLOORS).map(word).collect(),
        };
        let reason = self.reason.filter(|reason| !reason.is_empty());
        let reason = reason.map(|reason| shortened(&reason, MAX_REASON_CHARS).into_owned());
        match (self.word.as_str(), hold_basis) {
            ("SEAL", None) => Ruling::Seal(Grounds::new(basis, reason)),
            ("SEAL", Some(hold_basis)) => Ruling::hold(Grounds::new(hold_basis, reason)),
            ("VOID", _) => Ruling::Void(Grounds::new(basis, reason)),
            _ => Ruling::hold(Grounds::new(basis, reason)),
        }
    }

    /// Blanks a secret that the judge has echoed.
    fn without(mut self, secret: Option<&Secret>) -> Self {
        if let Some(secret) = secret {
            let texts =
                [&mut self.word].into_iter().chain(&mut self.reason).chain(&mut self.failed_floors);
            texts.for_each(|text| secret.scrub(text));
        }
        self
    }
}
