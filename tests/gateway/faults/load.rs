//! The crowd of clients. Each does one kind of thing over and over.

use std::time::Duration;

use futures_util::future::join_all;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tokio::time::sleep;

use super::client::{Client, Sending};
use super::front::Account;
use super::ledger::Phase;
use super::{Plan, World};
use crate::support::*;

/// A message's first word decides. The judge gets those in capitals, and answers with that word.
pub const RULES: &str = r#"rule = [
    { name = "seal", when = 'text.startsWith("seal ")', then = "seal" },
    { name = "void", when = 'text.startsWith("void ")', then = "void" },
    { name = "hold", when = 'text.startsWith("hold ")', then = "hold", expires_in = "1h" },
    { name = "two", when = 'text.startsWith("two ")', then = "hold", expires_in = "1h", approvals = 2 },
    { name = "brief", when = 'text.startsWith("brief ")', then = "hold", expires_in = "1s" },
]"#;

/// So that there is something of each kind to check, however slow the machine.
const LEAST_TURNS: u32 = 10;
/// Between the turns of all but the plain sends, which cost a small part of what the others do.
const PAUSE: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, PartialEq)]
enum Habit {
    Asking,
    AskingTheJudge,
    Reviewing,
    Redeeming,
    Messaging,
}

/// Runs until the world stops, and every request has had its answer.
pub async fn run(plan: &Plan, world: &World) {
    let crowd = [
        (Habit::Asking, (plan.tasks / 4000).clamp(3, 240)),
        (Habit::AskingTheJudge, 3),
        (Habit::Reviewing, 6),
        (Habit::Redeeming, 3),
        (Habit::Messaging, 6),
    ];
    let habits = crowd.into_iter().flat_map(|(habit, count)| std::iter::repeat_n(habit, count));
    join_all(clients(plan, world).zip(habits).map(|(client, habit)| client.keep(habit))).await;
}

/// Two for each inbox, on different replicas.
pub async fn read_inboxes(plan: &Plan, world: &World) {
    join_all(clients(plan, world).take(2 * world.agents.len()).map(Client::read_mail)).await;
}

fn clients<'a>(plan: &Plan, world: &'a World) -> impl Iterator<Item = Client<'a>> {
    let mut seeds = StdRng::seed_from_u64(plan.seed);
    world.agents.iter().cycle().enumerate().map(move |(index, agent)| {
        let home = index + index / world.agents.len();
        Client { world, rng: StdRng::from_rng(&mut seeds), home, agent }
    })
}

impl Client<'_> {
    async fn keep(mut self, habit: Habit) {
        let mut turns = 0;
        while turns < LEAST_TURNS || !self.world.stopping.get() {
            turns += 1;
            match habit {
                Habit::Asking => self.ask().await,
                Habit::AskingTheJudge => Box::pin(self.ask_the_judge()).await,
                Habit::Reviewing => Box::pin(self.review()).await,
                Habit::Redeeming => Box::pin(self.redeem()).await,
                Habit::Messaging => Box::pin(self.message()).await,
            };
            if habit != Habit::Asking {
                sleep(PAUSE).await;
            }
        }
    }

    /// One in twenty is sent to two replicas at once.
    async fn ask(&mut self) -> Option<()> {
        let (serial, how) = (self.open(&["seal", "seal", "seal", "void"]), Sending::default());
        if self.rng.random_ratio(1, 20) {
            tokio::join!(self.send(0, serial, how), self.send(1, serial, how));
            self.world.ledger.count("sent twice at once");
        } else {
            self.send(0, serial, how).await;
        }
        Some(())
    }

    /// Most are left to themselves: if their replica dies, another must take over.
    async fn ask_the_judge(&mut self) -> Option<()> {
        let serial = self.open(&["SEAL", "SEAL", "VOID", "HOLD"]);
        let how = Sending { at_once: self.rng.random(), webhook: true };
        match self.send(0, serial, how).await? {
            Phase::Submitted if self.rng.random_ratio(1, 4) => self.cancel(1, serial).await,
            Phase::Held if self.rng.random() => {
                let rejudge = self.decide(1, serial, &self.world.reviewers[0], "rejudge");
                tokio::join!(rejudge, self.cancel(2, serial));
            }
            _ => {}
        }
        Some(())
    }

    /// A brief hold is decided just as it expires.
    async fn review(&mut self) -> Option<()> {
        let brief = self.rng.random_ratio(1, 10);
        let serial = self.open(if brief { &["brief"] } else { &["hold", "two"] });
        let how = Sending { at_once: false, webhook: self.rng.random() };
        self.send(0, serial, how).await?;
        if brief {
            sleep(Duration::from_millis(self.rng.random_range(950..1050))).await;
        }
        self.race_to_decide(serial).await;
        let told = self.world.ledger.record(serial).end.is_some();
        if !self.reread(2, serial).await?.is_end() && told {
            self.world.ledger.find("an ended task was open again", self.id(serial));
        }
        Some(())
    }

    /// Every agent tries to spend the same receipt, each on another replica.
    async fn redeem(&mut self) -> Option<()> {
        let World { front, ledger, agents, .. } = self.world;
        let serial = self.open(&["seal"]);
        self.send(0, serial, Sending::default()).await?;
        let issued =
            front.get(self.home, self.agent, &format!("/receipts/{}", self.id(serial))).await;
        let receipt = self.expect(&issued, &[200])?.json()["receipt"].take();
        let body =
            json!({"receipt": receipt, "parts": [{"text": ledger.text(serial)}]}).to_string();
        let spend = async |(replica, agent): (usize, &Account)| {
            let caller = agent.with_header("idempotency-key", "once");
            let answer = front.post(replica, &caller, "/receipts/redeem", &body).await;
            if self.expect(&answer, &[200, 409]).is_some_and(|answer| answer.status == 200) {
                ledger.record(serial).redeemed.push(agent.name);
            }
        };
        join_all(agents.iter().enumerate().map(spend)).await;
        match ledger.record(serial).redeemed.as_slice() {
            [_] => ledger.count("receipts spent"),
            [] => ledger.find("nobody could spend a receipt", serial),
            several => {
                ledger.find("a receipt was spent twice", format_args!("{serial}: {several:?}"))
            }
        }
        Some(())
    }
}
