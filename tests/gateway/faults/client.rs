//! One client's requests. Each tells the ledger what was asked and what was answered.

use futures_util::FutureExt;
use futures_util::future::join_all;
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};

use super::World;
use super::front::{Account, Answer};
use super::ledger::Phase;
use super::view::{StoredTask, WireTask, Wrapped};

pub struct Client<'a> {
    pub world: &'a World,
    pub rng: StdRng,
    /// The replica that it tries first. A request's `away` counts on from it.
    pub home: usize,
    pub agent: &'a Account,
}

#[derive(Clone, Copy, Default)]
pub struct Sending {
    /// Whether it asks not to wait for a verdict or a reply.
    pub at_once: bool,
    pub webhook: bool,
}

impl Client<'_> {
    /// Makes a message that starts with one of these words, and gives its serial number.
    pub fn open(&mut self, words: &[&'static str]) -> usize {
        self.world.ledger.open(words.choose(&mut self.rng).unwrap(), self.agent.name)
    }

    pub fn id(&self, serial: usize) -> String {
        self.world.ledger.record(serial).id.clone()
    }

    pub async fn send(&self, away: usize, serial: usize, how: Sending) -> Option<Phase> {
        let World { front, ledger, peers, .. } = self.world;
        let (text, at_once, mut push) = (ledger.text(serial), how.at_once, String::new());
        if how.webhook {
            ledger.record(serial).has_webhook = true;
            push = format!(r#","taskPushNotificationConfig":{{"url":"{}"}}"#, peers.receiver.url);
        }
        let tenant = ledger.record(serial).recipient.unwrap_or_default();
        let body = format!(
            r#"{{"tenant":"{tenant}","configuration":{{"historyLength":0,"returnImmediately":{at_once}{push}}},
            "message":{{"messageId":"m{serial}","role":"ROLE_USER","parts":[{{"text":"{text}"}}]}}}}"#
        );
        let answer =
            front.post(self.home + away, self.agent, "/a2a/rest/message:send", &body).await;
        Some(self.saw(serial, &self.expect(&answer, &[200])?.read::<Wrapped<_>>().task))
    }

    pub async fn reread(&self, away: usize, serial: usize) -> Option<Phase> {
        let path = format!("/a2a/rest/tasks/{}", self.id(serial));
        let answer = self.world.front.get(self.home + away, self.agent, &path).await;
        Some(self.saw(serial, &self.expect(&answer, &[200])?.read()))
    }

    pub async fn cancel(&self, away: usize, serial: usize) {
        self.world.ledger.record(serial).asked.push((self.agent.name, Phase::Canceled));
        let path = format!("/a2a/rest/tasks/{}:cancel", self.id(serial));
        let answer = self.world.front.post(self.home + away, self.agent, &path, "").await;
        let is_right = match answer.status {
            200 => self.saw(serial, &answer.read()) == Phase::Canceled,
            status => status == 400 && answer.body.contains("TASK_NOT_CANCELABLE"),
        };
        if !is_right {
            self.complain_of(&answer);
        }
    }

    pub async fn decide(&self, away: usize, serial: usize, reviewer: &Account, decision: &str) {
        let World { front, ledger, .. } = self.world;
        match decision {
            "approve" => ledger.record(serial).asked.push((reviewer.name, Phase::Sealed)),
            "reject" => ledger.record(serial).asked.push((reviewer.name, Phase::Voided)),
            _ => {}
        }
        let path = format!("/operator/tasks/{}/{decision}", self.id(serial));
        let answer = front.post(self.home + away, reviewer, &path, "{}").await;
        let task: StoredTask = match answer.status {
            200 => answer.read(),
            409 => answer.read::<Wrapped<_>>().task,
            _ => return self.complain_of(&answer),
        };
        ledger.saw(serial, task.sighting());
        match (answer.status, decision) {
            (200, "approve") => ledger.record(serial).approved.push(reviewer.name),
            (200, "reject") if task.state != Phase::Voided => self.complain_of(&answer),
            _ => {}
        }
    }

    /// Two approvals race each other, and often a cancel or a rejection, on different replicas.
    pub async fn race_to_decide(&mut self, serial: usize) {
        let (cancels, rejects) = (self.rng.random_ratio(1, 2), self.rng.random_ratio(1, 4));
        let [rae, sam] = [0, 1].map(|index| &self.world.reviewers[index]);
        let mut racers = vec![
            self.decide(0, serial, rae, "approve").boxed_local(),
            self.decide(1, serial, sam, "approve").boxed_local(),
        ];
        racers.extend(cancels.then(|| self.cancel(2, serial).boxed_local()));
        racers.extend(rejects.then(|| self.decide(2, serial, sam, "reject").boxed_local()));
        racers.shuffle(&mut rand::rng());
        join_all(racers).await;
    }

    fn saw(&self, serial: usize, task: &WireTask) -> Phase {
        let (ledger, phase) = (&self.world.ledger, task.sighting().phase);
        ledger.saw(serial, task.sighting());
        let reply = ledger.record(serial).reply.filter(|_| phase == Phase::Sealed);
        let shown = task.artifacts.iter().map(|artifact| artifact.parts[0].text);
        if !shown.eq(reply.map(|reply| ledger.text(reply))) {
            ledger.find("a task does not carry its one reply", task.sighting().id);
        }
        phase
    }

    pub fn expect<'a>(&self, answer: &'a Answer, statuses: &[u16]) -> Option<&'a Answer> {
        if !statuses.contains(&answer.status) {
            self.complain_of(answer);
            return None;
        }
        Some(answer)
    }

    fn complain_of(&self, Answer { status, body }: &Answer) {
        let broken = match status {
            404 => "an answered task was not found",
            _ => "a request got a wrong answer",
        };
        self.world.ledger.find(broken, format_args!("{status} {body}"));
    }
}
