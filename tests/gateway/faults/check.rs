//! Once all is mended: every task that the gateway has, against what its clients did and saw.

use std::time::{Duration, Instant};

use futures_util::future::join_all;

use super::World;
use super::cluster::Cluster;
use super::ledger::{Phase, Record};
use super::view::{Basis, Page, Status, StoredTask};
use crate::support::*;

/// What is counted for a task that is in order, or else what is wrong with it.
type Checked<T = &'static str> = Result<T, &'static str>;

fn ensure(holds: bool, broken: &'static str) -> Checked<()> {
    if holds { Ok(()) } else { Err(broken) }
}

impl World {
    /// Waits until no task is open and nothing is owed.
    pub async fn await_rest(&self, cluster: &Cluster) {
        let started = Instant::now();
        for unfinished in ["tasks WHERE due_at IS NOT NULL", "inbox", "outbox"] {
            while let left @ 1.. = cluster.database.count(unfinished).await {
                // A delivery that failed in several rounds has backed off for about a minute.
                // A run that has failed already need not wait for that.
                let patience = if self.ledger.has_findings() { PATIENCE / 2 } else { 2 * PATIENCE };
                if started.elapsed() > patience {
                    self.ledger
                        .find("something stayed stuck", format_args!("{left} in {unfinished}"));
                    break;
                }
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
        }
        self.at_rest.set(true);
    }

    /// Tells the ledger all that is wrong, and gives the numbers of tasks and of events.
    pub async fn check(&self, cluster: &Cluster) -> (usize, u64) {
        // Each crash lost the counts that would have made Postgres do this by itself.
        cluster.database.execute("ANALYZE tasks").await;
        let agents = self.agents.iter().enumerate();
        let checks = agents.map(|(replica, agent)| self.check_tasks_of(agent.name, replica));
        let listed: usize = join_all(checks).await.into_iter().sum();
        for serial in 0..self.ledger.len() {
            let record = self.ledger.record(serial);
            if !record.stored && !record.id.is_empty() {
                let Record { id, word, end, .. } = &*record;
                self.ledger
                    .find("an answered task was lost", format_args!("{id}, {word}, {end:?}"));
            }
        }
        (listed, self.check_log(cluster, listed).await)
    }

    /// Gives their number.
    async fn check_tasks_of(&self, agent: &str, replica: usize) -> usize {
        let (mut token, mut listed) = (String::new(), 0);
        loop {
            let path = format!("/operator/tasks?agent={agent}&pageSize=1000&pageToken={token}");
            let answer = self.front.get(replica, &self.reviewers[0], &path).await;
            let page: Page = answer.read();
            listed += page.tasks.len();
            for task in page.tasks.iter().filter(|task| task.kind != "pairing") {
                match self.check_task(task) {
                    Ok(outcome) => self.ledger.count(outcome),
                    Err(broken) => self.ledger.find(broken, format_args!("{task:?}")),
                }
            }
            if page.next_page_token.is_empty() {
                return listed;
            }
            page.next_page_token.clone_into(&mut token);
        }
    }

    fn check_task(&self, task: &StoredTask) -> Checked {
        let serial = self.ledger.serial_of(task.parts[0].text).ok_or("nobody sent this task")?;
        self.ledger.saw(serial, task.sighting());
        let answers = self.ledger.record(serial).answers;
        let question = answers.map(|question| self.ledger.record(question).clone());
        let mut record = self.ledger.record(serial);
        record.stored |= record.id == task.id;
        let parties = (record.sender, record.recipient);
        ensure(parties == (task.sender, task.recipient), "an action changed")?;
        ensure(task.state.is_end(), "a task never ended")?;
        let ends = task.timeline.iter().filter(|status| status.state.is_end());
        ensure(ends.count() == 1, "a task ended twice")?;

        let kept = |name: &&str| task.approvals.iter().any(|approval| approval.reviewer == *name);
        ensure(record.approved.iter().all(kept), "an answered approval was lost")?;
        let spender = record.redeemed.first().copied();
        ensure(record.redeemed.len() > 1 || task.redeemed_by == spender, "a redemption was lost")?;
        if record.has_webhook {
            let statuses = task.timeline.iter().map(|status| status.state);
            ensure(statuses.eq(self.peers.pushes_of(task.id)), "a push was lost or out of order")?;
            self.ledger.count("followed by push");
        }
        let Some(sent) = task.timeline.iter().find(|status| status.state == Phase::Sent) else {
            ensure(!record.arrived, "a message arrived that was never sealed")?;
            return self.cause_of(task.status(), &record);
        };
        self.cause_of(sent, &record)?;
        check_delivery(task.state, &record, question.as_ref())
    }

    /// The gateway's word on who decided must be borne out by that party's own.
    fn cause_of(&self, status: &Status, record: &Record) -> Checked {
        let (Basis { kind, rule, reviewers }, word) = (&status.basis, record.word);
        let end = if status.state == Phase::Sent { Phase::Sealed } else { status.state };
        let needed = if word == "two" && end == Phase::Sealed { 2 } else { 1 };
        let by_people = reviewers.len() == needed
            && reviewers.iter().all(|name| record.asked.contains(&(*name, end)))
            && (needed == 1 || reviewers[0] != reviewers[1]);
        let may_expire = ["brief", "SEAL", "VOID", "HOLD"].contains(&word);
        Ok(match (end, *kind) {
            (Phase::Sealed, "rule") if word == "seal" && *rule == word => "sealed by a rule",
            (Phase::Sealed, "judge") if self.peers.judge_sealed(&record.id) => {
                "sealed by the judge"
            }
            (Phase::Sealed, "paired") if ["dm", "re"].contains(&word) => "sent",
            (Phase::Sealed, "reviewers") if by_people => "approved",
            (Phase::Sealed, _) => return Err("a SEAL lacks its rule, judge or reviewer"),
            (Phase::Voided, "rule") if word == "void" && *rule == word => "voided by a rule",
            (Phase::Voided, "judge") if word == "VOID" => "voided by the judge",
            (Phase::Voided, "reviewers") if by_people => "rejected",
            (Phase::Voided, "expired") if may_expire => "expired",
            (Phase::Canceled, _) if record.was_canceled() => "canceled",
            _ => return Err("a task ended for no cause"),
        })
    }

    /// The log must verify, match every stored task, and hold each checkpoint from before a crash.
    async fn check_log(&self, cluster: &Cluster, tasks: usize) -> u64 {
        let mut verify = cluster.replicas[0].setup.command(&["audit", "verify", "--json"]);
        verify.args(cluster.checkpoints.iter().flat_map(|file| ["--checkpoint", file]));
        let output = verify.output().await.unwrap();
        let report: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
        if !output.status.success() {
            let said = [output.stdout, output.stderr].concat();
            self.ledger.find("the log does not verify", String::from_utf8_lossy(&said).trim());
        } else if report["tasks"] != tasks {
            let counts = format_args!("{}, and {tasks} are listed", report["tasks"]);
            self.ledger.find("the log has another number of tasks", counts);
        }
        report["events"].as_u64().unwrap_or_default()
    }
}

/// How a sealed message ended. `question` is what it replies to, if anything.
fn check_delivery(end: Phase, record: &Record, question: Option<&Record>) -> Checked {
    match (end, question) {
        (Phase::Sealed, None) if record.arrived && record.reply.is_some() => {
            Ok("messages answered")
        }
        (Phase::Canceled, None) if record.was_canceled() => Ok("canceled"),
        (Phase::Sealed, Some(question)) if record.arrived || question.awaited_reply => {
            Ok("replies delivered")
        }
        (Phase::Failed, Some(question)) if question.was_canceled() && !record.arrived => {
            Ok("replies too late")
        }
        _ => Err("a message did not arrive"),
    }
}
