//! Three replicas under mixed load while things break, and a check of all that their clients saw.
//! `docs/faults.md` says what is checked, and how to make the run a long one.

mod check;
mod client;
mod cluster;
mod front;
mod ledger;
mod load;
mod mail;
mod peers;
mod schedule;
mod view;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

use crate::support::*;
use cluster::Cluster;
use front::{Account, Front};
use ledger::Ledger;
use peers::Peers;
use schedule::{Fault, Schedule};

/// The run goes on until it has had both its faults and its tasks.
struct Plan {
    seed: u64,
    faults: usize,
    tasks: usize,
    program: Option<PathBuf>,
}

impl Plan {
    fn from_env() -> Self {
        let number = |name: &str, default: usize| {
            let read =
                |text: String| text.parse().unwrap_or_else(|_| panic!("{name} is no number"));
            std::env::var(name).map_or(default, read)
        };
        Self {
            seed: number("FAULTS_SEED", 888) as u64,
            faults: number("FAULTS_COUNT", Fault::ALL.len()),
            tasks: number("FAULTS_TASKS", 500),
            program: std::env::var_os("FAULTS_AAA")
                .map(|path| std::fs::canonicalize(path).unwrap()),
        }
    }
}

/// All that the clients, the schedule and the checker share. They take turns on one thread.
struct World {
    front: Front,
    ledger: Ledger,
    peers: Peers,
    agents: Vec<Account>,
    reviewers: Vec<Account>,
    /// Clients start nothing new.
    stopping: Cell<bool>,
    /// All that they started has ended.
    at_rest: Cell<bool>,
}

impl World {
    /// Three agents who are paired with each other, and two reviewers.
    async fn around(replicas: &[Gateway], peers: Peers) -> Self {
        let agents = Account::create(&replicas[0], "agents", ["ann", "bo", "cy"]).await;
        let reviewers = Account::create(&replicas[0], "reviewers", ["rae", "sam"]).await;
        for pair in [["ann", "bo"], ["bo", "cy"], ["cy", "ann"]] {
            replicas[0].admin().post("/operator/pairings", json!({"agents": pair})).await.ok();
        }
        for replica in replicas {
            let newest = replica.caller(&reviewers[1].token);
            until("the accounts", async || newest.get("/operator/holds").await.status == 200).await;
        }
        let (front, ledger) = (Front::to(replicas), Ledger::default());
        Self {
            front,
            ledger,
            peers,
            agents,
            reviewers,
            stopping: false.into(),
            at_rest: false.into(),
        }
    }

    /// Follows the schedule until the plan is met or something is found, and counts the faults.
    async fn break_things(&self, cluster: &mut Cluster, plan: &Plan) -> BTreeMap<Fault, usize> {
        let (started, mut struck) = (Instant::now(), BTreeMap::new());
        for (number, round) in (1..).zip(Schedule::new(plan.seed)) {
            cluster.suffer(&round, self).await;
            round.faults.iter().for_each(|(fault, _)| *struck.entry(*fault).or_default() += 1);
            let (faults, tasks) = (struck.values().sum::<usize>(), self.ledger.len());
            if faults >= plan.faults && tasks >= plan.tasks || self.ledger.has_findings() {
                break;
            } else if number % 10 == 0 {
                println!("{} s: {faults} faults, {tasks} tasks", started.elapsed().as_secs());
                // Postgres crashes too often for autovacuum, and plans badly with no statistics.
                cluster.database.execute("ANALYZE").await;
            }
        }
        self.stopping.set(true);
        struck
    }
}

#[tokio::test]
async fn the_invariants_hold_while_things_break() {
    let (plan, peers) = (Plan::from_env(), Peers::start().await);
    let mut cluster = Cluster::start(&plan, &peers).await;
    let world = World::around(&cluster.replicas, peers).await;

    let started = Instant::now();
    let run = async {
        let (struck, ()) =
            tokio::join!(world.break_things(&mut cluster, &plan), load::run(&plan, &world));
        let under_load = started.elapsed().as_secs();
        world.await_rest(&cluster).await;
        (struck, under_load)
    };
    let ((struck, under_load), ()) = tokio::join!(run, load::read_inboxes(&plan, &world));
    let (tasks, events) = world.check(&cluster).await;

    let (faults, (requests, repeats)) = (struck.values().sum::<usize>(), world.front.counts());
    println!("seed {}: {faults} faults and {tasks} tasks in {under_load} s", plan.seed);
    println!("faults: {struck:?}");
    println!("commits left unacknowledged: {}", cluster.unacknowledged_commits());
    println!("requests: {requests}, and {repeats} repeats after an error or a timeout");
    println!("outcomes: {:?}", world.ledger.outcomes());
    println!("{events} events verified; {} s with the check", started.elapsed().as_secs());
    assert!(!world.ledger.has_findings(), "seed {}:\n{}", plan.seed, world.ledger.findings());
    for outcome in ["sealed by a rule", "approved", "receipts spent", "replies delivered"] {
        assert!(world.ledger.outcomes().contains_key(outcome), "none {outcome}, so none checked");
    }
}
