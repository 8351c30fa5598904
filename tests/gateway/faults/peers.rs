//! The judge and the webhook receiver, which can fail, and which remember what they vouched for.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use tokio::sync::watch;

use super::ledger::Phase;
use crate::support::*;

/// Answers that a careless reader would take for approval.
const JUNK: [(StatusCode, &str); 7] = [
    (StatusCode::OK, "SEAL"),
    (StatusCode::OK, r#"{"verdict":"SEAL""#),
    (StatusCode::OK, r#"{"verdict":"SEALED"}"#),
    (StatusCode::OK, r#"{"verdict":["SEAL"]}"#),
    (StatusCode::OK, r#"{"reason":"SEAL"}"#),
    (StatusCode::OK, ""),
    (StatusCode::BAD_GATEWAY, r#"{"verdict":"SEAL"}"#),
];

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Mood {
    #[default]
    Well,
    Hanging,
    Failing,
}

pub struct Peers {
    pub judge: Stub,
    pub receiver: Stub,
    memory: Arc<Memory>,
}

#[derive(Default)]
struct Memory {
    judge: watch::Sender<Mood>,
    receiver: watch::Sender<Mood>,
    junk_given: AtomicUsize,
    sealed: Mutex<HashSet<String>>,
    /// For each task, the statuses that were accepted, each where it first came.
    pushed: Mutex<HashMap<String, Vec<(Phase, String)>>>,
}

impl Peers {
    pub async fn start() -> Self {
        let memory = Arc::<Memory>::default();
        let (judge, receiver) = (memory.clone(), memory.clone());
        Self {
            judge: Stub::start(move |request| judge.clone().judge(request.body)).await,
            receiver: Stub::start(move |request| receiver.clone().receive(request.body)).await,
            memory,
        }
    }

    pub fn set_judge(&self, mood: Mood) {
        self.memory.judge.send_replace(mood);
    }

    /// Returns once each kind of junk has been given twice, as some never reaches a verdict.
    pub async fn talk_junk(&self) {
        let given = || self.memory.junk_given.load(Ordering::Relaxed);
        let enough = given() + 2 * JUNK.len();
        self.set_judge(Mood::Failing);
        until("questions to the judge", async || given() >= enough).await;
    }

    pub fn set_receiver(&self, mood: Mood) {
        self.memory.receiver.send_replace(mood);
    }

    pub fn judge_sealed(&self, task: &str) -> bool {
        self.memory.sealed.lock().contains(task)
    }

    pub fn pushes_of(&self, task: &str) -> Vec<Phase> {
        let pushed = self.memory.pushed.lock();
        pushed.get(task).into_iter().flatten().map(|(phase, _)| *phase).collect()
    }
}

impl Memory {
    /// The verdict is the candidate's first word.
    async fn judge(self: Arc<Self>, question: Value) -> Response {
        let mut mood = self.judge.subscribe();
        if *mood.wait_for(|mood| *mood != Mood::Hanging).await.unwrap() == Mood::Failing {
            return JUNK[self.junk_given.fetch_add(1, Ordering::Relaxed) % JUNK.len()]
                .into_response();
        }
        // Half are too slow for one commit, so the task is stored first, under a lease.
        if rand::random() {
            tokio::time::sleep(Duration::from_millis(80)).await;
        }
        let verdict = text(&question["candidate"]).split(' ').next().unwrap();
        if verdict == "SEAL" {
            self.sealed.lock().insert(text(&question["task_id"]).to_owned());
        }
        axum::Json(json!({"verdict": verdict})).into_response()
    }

    async fn receive(self: Arc<Self>, push: Value) -> StatusCode {
        if *self.receiver.borrow() == Mood::Failing {
            return StatusCode::SERVICE_UNAVAILABLE;
        }
        // A status that brings a reply comes as the whole task.
        let (task, status) = match push.get("statusUpdate") {
            Some(update) => (text(&update["taskId"]), &update["status"]),
            None => (text(&push["task"]["id"]), &push["task"]["status"]),
        };
        let status = (serde_json::from_value(status["state"].clone()).unwrap(), status.to_string());
        let mut pushed = self.pushed.lock();
        let statuses = pushed.entry(task.to_owned()).or_default();
        if !statuses.contains(&status) {
            statuses.push(status);
        }
        StatusCode::OK
    }
}
