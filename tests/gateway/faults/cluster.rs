//! The replicas, their links and their Postgres, and the ways to break them.

use std::fs;

use aaa_gateway::store::private::PrivatePostgres;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::TempDir;
use tokio::time::sleep;

use super::load::RULES;
use super::peers::{Mood, Peers};
use super::schedule::{Fault, Round};
use super::{Plan, World};
use crate::support::*;

pub const REPLICAS: usize = 3;

pub struct Cluster {
    pub replicas: Vec<Gateway>,
    pub database: Database,
    /// Files with the log's checkpoint as it was just before each crash of Postgres.
    pub checkpoints: Vec<String>,
    links: Vec<Link>,
    /// It starts Postgres again whenever that dies.
    _postgres: PrivatePostgres,
    folder: TempDir,
}

impl Cluster {
    pub async fn start(plan: &Plan, peers: &Peers) -> Self {
        let setup = (Setup::bare().await.rules(RULES))
            .env("AAA_ADMIN_TOKEN", ADMIN_TOKEN)
            .env("AAA_RATE_LIMIT", 0)
            .env("AAA_HOLD_EXPIRY", "3s")
            .env("AAA_REPLY_WAIT", "1s")
            .env("AAA_TURNS_PER_PEER", 0)
            .env("AAA_TURNS_PER_AGENT", 0)
            .env("AAA_OUTBOUND_ALLOW", "127.0.0.1")
            .env("ARIFOS_JUDGE_URL", &peers.judge.url)
            .env("ARIFOS_JUDGE_PROTOCOL", "http")
            .env("ARIFOS_JUDGE_TIMEOUT", "1s");
        let setup = plan.program.clone().into_iter().fold(setup, Setup::program);
        let folder = TempDir::new().unwrap();
        let home = folder.path().to_owned();
        let postgres = tokio::task::spawn_blocking(move || PrivatePostgres::start(&home));
        let postgres = postgres.await.unwrap().unwrap();
        let database = Database::private(folder.path());
        let (mut replicas, mut links) = (Vec::new(), Vec::new());
        for _ in 0..REPLICAS {
            let link = Link::to(&database).await;
            let url = database.url_through(link.address);
            replicas.push(setup.clone().env("DATABASE_URL", url).start().await);
            links.push(link);
        }
        Self { replicas, database, checkpoints: Vec::new(), links, _postgres: postgres, folder }
    }

    pub fn unacknowledged_commits(&self) -> usize {
        self.links.iter().map(Link::unacknowledged_commits).sum()
    }

    pub async fn suffer(&mut self, round: &Round, world: &World) {
        sleep(round.calm_before).await;
        for (fault, replica) in &round.faults {
            self.strike(*fault, *replica, world).await;
        }
        sleep(round.lasts).await;
        for (fault, replica) in round.faults.iter().rev() {
            self.mend(*fault, *replica, world).await;
        }
    }

    async fn strike(&mut self, fault: Fault, replica: usize, world: &World) {
        let link = &self.links[replica];
        match fault {
            Fault::LinkDroppedAfterCommit => {
                let before = link.unacknowledged_commits();
                link.set(LinkState::Forgetful);
                until("a commit", async || link.unacknowledged_commits() > before).await;
            }
            Fault::ReplicaKilled => {
                // First, since its port may go to another test's server.
                world.front.route(replica, None);
                self.replicas[replica].kill().await;
            }
            Fault::LinkCut => link.set(LinkState::Cut),
            Fault::LinkStalled => link.set(LinkState::Stalled),
            Fault::PostgresCrashed => self.crash_postgres(world).await,
            Fault::JudgeHanging => world.peers.set_judge(Mood::Hanging),
            Fault::JudgeTalkingJunk => world.peers.talk_junk().await,
            Fault::ReceiverFailing => world.peers.set_receiver(Mood::Failing),
        }
    }

    async fn mend(&mut self, fault: Fault, replica: usize, world: &World) {
        match fault {
            Fault::LinkDroppedAfterCommit | Fault::LinkCut | Fault::LinkStalled => {
                self.links[replica].set(LinkState::Up);
            }
            Fault::ReplicaKilled => {
                self.replicas[replica] = self.replicas[replica].setup.start().await;
                world.front.route(replica, Some(&self.replicas[replica].url));
            }
            Fault::PostgresCrashed => until("recovery", async || self.postmaster().is_some()).await,
            Fault::JudgeHanging | Fault::JudgeTalkingJunk => world.peers.set_judge(Mood::Well),
            Fault::ReceiverFailing => world.peers.set_receiver(Mood::Well),
        }
    }

    /// SIGQUIT ends all of Postgres's processes at once. They write nothing more, so all that was
    /// only in their buffers is lost.
    async fn crash_postgres(&mut self, world: &World) {
        let checkpoint =
            world.front.get(0, &world.reviewers[0], "/operator/audit/checkpoint").await;
        if let Some(signed) = checkpoint.json()["checkpoint"].as_str() {
            let name = format!("checkpoint{}", self.checkpoints.len());
            self.checkpoints.push(self.replicas[0].setup.write(&name, signed));
        }
        let postmaster = self.postmaster().unwrap();
        kill(postmaster, Signal::SIGQUIT).unwrap();
        until("the crash", async || self.postmaster() != Some(postmaster)).await;
    }

    /// Postgres's first process, while it accepts connections.
    fn postmaster(&self) -> Option<Pid> {
        let file =
            fs::read_to_string(self.folder.path().join("postgres/data/postmaster.pid")).ok()?;
        let lines: Vec<&str> = file.lines().map(str::trim).collect();
        (lines.get(7) == Some(&"ready")).then(|| Pid::from_raw(lines[0].parse().unwrap()))
    }
}
