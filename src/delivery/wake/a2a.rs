//! Relaying a message to an outside A2A 1.0 agent, and bringing back its answer.

use std::time::Duration;

use futures_util::StreamExt;
use reqwest::RequestBuilder;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use serde_with::skip_serializing_none;
use tokio::time::sleep;

use super::remote::{Item, Remote, Standing};
use super::{Ending, INTERRUPTED, Run, events};
use crate::domain::wake::Relay;
use crate::domain::{Content, Digest, Part, Stage, framed, json};
use crate::outbound;
use crate::store::Thread;

const FIRST_POLL: Duration = Duration::from_millis(250);
/// OpenClaw's A2A channel allows 30 requests a minute.
const SLOWEST_POLL: Duration = Duration::from_secs(5);
const BRIEF_DEADLINE: Duration = Duration::from_secs(10);
const TASK_NOT_FOUND: i64 = -32001;
/// The agent does not stream, or does not take more for that task: nothing has begun.
const NOT_TAKEN: [i64; 3] = [-32601, -32004, TASK_NOT_FOUND];

#[derive(Deserialize)]
struct Answer {
    result: Option<Item>,
    error: Option<RpcError>,
}

#[derive(Debug, Deserialize)]
struct RpcError {
    code: i64,
    message: Option<String>,
}

struct Call<'a> {
    run: &'a Run<'a>,
    agent: &'a Relay,
    remote: Remote,
}

pub(super) async fn relay(
    run: &Run<'_>,
    agent: &Relay,
    stage: &Stage,
    cut_short: impl Future<Output = String>,
) -> Ending {
    let task = &run.owed.task;
    // The agent makes its own context ids, so no sender can name another's.
    let names = (&agent.url, &agent.tenant, &run.owed.agent, task.sender(), task.context_id());
    let conversation = Digest::of(json!(names).to_string());
    let mut call = Call { run, agent, remote: Remote::default() };
    let outcome = tokio::select! {
        outcome = call.converse(conversation, stage) => Ok(outcome),
        cause = cut_short => Err(cause),
    };
    let ending = match outcome {
        Ok(Ok(())) => return call.conclude(conversation).await,
        Ok(Err(ending @ Ending::NotStarted(_))) => return ending,
        Ok(Err(ending)) => ending,
        Err(cause) => {
            call.about_task("CancelTask").await;
            Ending::Failed(cause)
        }
    };
    // The agent may still be at work there, and could give that answer to the next message.
    run.courier.store.set_thread(conversation, &Thread::default()).await.ok();
    ending
}

impl Call<'_> {
    async fn converse(&mut self, conversation: Digest, stage: &Stage) -> Result<(), Ending> {
        match stage {
            Stage::Ready => {}
            Stage::Started | Stage::Unheard => return Err(Ending::Failed(INTERRUPTED.to_owned())),
            Stage::Following(id) => {
                self.remote.id = Some(id.clone());
                return self.poll().await;
            }
        }
        let thread = self.run.courier.store.thread(conversation).await;
        let thread = thread.map_err(|error| Ending::NotStarted(error.to_string()))?;
        let afresh = thread.task_id.is_some().then(|| Thread { task_id: None, ..thread.clone() });
        for thread in [thread].iter().chain(&afresh) {
            for method in ["SendStreamingMessage", "SendMessage"] {
                if self.send(method, thread).await? {
                    return self.poll().await;
                }
            }
        }
        Err(Ending::Failed("The agent does not take A2A 1.0 messages.".to_owned()))
    }

    /// Sends the message and reads all that comes back. False if the agent did not take it.
    async fn send(&mut self, method: &str, thread: &Thread) -> Result<bool, Ending> {
        let (streams, continues) = (method == "SendStreamingMessage", thread.task_id.is_some());
        self.remote.id = thread.task_id.clone();
        // Asked to return at once, a continued task might still show the state that it is leaving.
        let request = self.request(method, self.message(thread, !streams && !continues));
        let response = self.run.start(request, |cause| Ending::Failed(cause.to_owned())).await?;
        let (mut documents, mut heard) = (events::documents(response), false);
        while let Some(Ok(document)) = documents.next().await {
            let item = match self.read(&document)? {
                Err(code) if !heard && NOT_TAKEN.contains(&code) => return Ok(false),
                Err(code) => return Err(refused(code)),
                Ok(item) => item,
            };
            let may_be_stale = streams && continues && !heard && item.is_snapshot();
            self.remote.learn(item);
            if may_be_stale {
                self.remote.forget_question();
            }
            if self.remote.standing != Standing::Working {
                break;
            }
            if let Some(id) = self.remote.id.as_ref().filter(|_| !heard) {
                self.run.reach(Stage::Following(id.clone())).await.ok();
            }
            heard = true;
        }
        Ok(true)
    }

    /// Asks after the task until it stops working, through any outage of the agent.
    async fn poll(&mut self) -> Result<(), Ending> {
        let mut pause = FIRST_POLL;
        while self.remote.standing == Standing::Working {
            if self.remote.id.is_none() {
                return Err(Ending::Failed(INTERRUPTED.to_owned()));
            }
            sleep(pause).await;
            pause = SLOWEST_POLL.min(pause * 2);
            match self
                .about_task("GetTask")
                .await
                .map(|document| self.read(&document))
                .transpose()?
            {
                Some(Ok(item)) => self.remote.learn(item),
                Some(Err(TASK_NOT_FOUND)) => return Err(refused(TASK_NOT_FOUND)),
                Some(Err(_)) | None => {}
            }
        }
        Ok(())
    }

    async fn conclude(self, conversation: Digest) -> Ending {
        let Self { run, remote, .. } = self;
        let task_id = remote.id.clone().filter(|_| remote.standing == Standing::WantsInput);
        let thread = Thread { context_id: remote.context_id.clone(), task_id };
        if let Err(error) = run.courier.store.set_thread(conversation, &thread).await {
            run.log(&format!("its next message will start a new conversation: {error}"));
        }
        match remote.standing {
            Standing::Ended(how) => Ending::Failed(format!("The agent's task {how}.")),
            _ => Ending::Answer(remote.into_answer()),
        }
    }

    async fn about_task(&self, method: &str) -> Option<String> {
        let mut params = json!({"id": self.remote.id.as_ref()?});
        if let Some(tenant) = &self.agent.tenant {
            params["tenant"] = tenant.as_str().into();
        }
        let response = self.request(method, params).timeout(BRIEF_DEADLINE).send().await.ok()?;
        events::documents(response.error_for_status().ok()?).next().await?.ok()
    }

    /// The result, or the code of the error.
    fn read(&self, document: &str) -> Result<Result<Item, i64>, Ending> {
        let cause = match json::parse(document.as_bytes()) {
            Ok(Answer { result: Some(item), .. }) => return Ok(Ok(item)),
            Ok(Answer { error: Some(RpcError { code, message }), .. }) => {
                if !NOT_TAKEN.contains(&code) {
                    self.run.log(&format!("error {code}: {}", message.unwrap_or_default()));
                }
                return Ok(Err(code));
            }
            Ok(_) => "neither a result nor an error".to_owned(),
            Err(error) => error.to_string(),
        };
        self.run.log(&cause);
        Err(Ending::Failed("The agent's answer is not A2A 1.0.".to_owned()))
    }

    fn request(&self, method: &str, params: impl Serialize) -> RequestBuilder {
        // Not `json!`, which would round the large numbers in a data part.
        #[derive(Serialize)]
        struct Envelope<'a, P> {
            jsonrpc: &'a str,
            id: &'a str,
            method: &'a str,
            params: P,
        }
        outbound::request(&self.run.courier.trusted, &self.agent.endpoint())
            .header("A2A-Version", "1.0")
            .json(&Envelope { jsonrpc: "2.0", id: "relay", method, params })
    }

    fn message(&self, thread: &Thread, at_once: bool) -> impl Serialize + use<> {
        #[skip_serializing_none]
        #[derive(Serialize)]
        struct Params {
            tenant: Option<String>,
            message: Message,
            configuration: Option<Value>,
        }
        #[skip_serializing_none]
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Message {
            message_id: String,
            context_id: Option<String>,
            task_id: Option<String>,
            role: &'static str,
            parts: Vec<Part>,
            metadata: Value,
        }
        let task = &self.run.owed.task;
        let mut parts = task.request.action.parts.clone();
        if !self.agent.verbatim {
            let texts: Vec<Part> =
                parts.extract_if(.., |part| matches!(part.content, Content::Text(_))).collect();
            parts.insert(0, Content::Text(framed(task.sender(), &texts)).into());
        }
        let message = Message {
            message_id: task.id.to_string(),
            context_id: thread.context_id.clone(),
            task_id: thread.task_id.clone(),
            role: "ROLE_USER",
            parts,
            metadata: json!({"sender": task.sender()}),
        };
        let configuration = at_once.then(|| json!({"returnImmediately": true}));
        Params { tenant: self.agent.tenant.clone(), message, configuration }
    }
}

fn refused(code: i64) -> Ending {
    Ending::Failed(format!("The agent answered with the error {code}."))
}
