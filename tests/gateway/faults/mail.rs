//! Agents that message each other, and read and answer their inboxes.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use rand::RngExt;
use serde::Deserialize;
use tokio::time::sleep;

use super::World;
use super::client::{Client, Sending};
use super::front::Account;
use super::ledger::Phase;
use super::view::TextPart;
use crate::support::*;

#[derive(Deserialize)]
struct Inbox<'a> {
    #[serde(borrow)]
    messages: Vec<Mail<'a>>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Mail<'a> {
    id: &'a str,
    from: &'a str,
    in_reply_to: Option<&'a str>,
    parts: [TextPart<'a>; 1],
}

impl Client<'_> {
    /// Sends to another agent, and then repeats that send until it has the outcome.
    pub async fn message(&mut self) -> Option<()> {
        let World { ledger, agents, .. } = self.world;
        let serial = self.open(&["dm", "dm", "dm", "hold", "void"]);
        let own = agents.iter().position(|agent| agent.name == self.agent.name)?;
        let peer = &agents[(own + self.rng.random_range(1..agents.len())) % agents.len()];
        let first = Sending { at_once: self.rng.random(), webhook: self.rng.random_ratio(1, 3) };
        ledger.record(serial).recipient = Some(peer.name);
        ledger.record(serial).awaited_reply = !first.at_once;
        let mut phase = self.send(0, serial, first).await?;
        if phase == Phase::Held {
            self.race_to_decide(serial).await;
        }
        let started = Instant::now();
        while !phase.is_end() && started.elapsed() < 2 * PATIENCE && !ledger.has_findings() {
            phase = self.send(1, serial, Sending::default()).await?;
        }
        Some(())
    }

    /// Runs until the world is at rest. Now and then it drops a message, which must come again.
    pub async fn read_mail(mut self) {
        let World { front, at_rest, .. } = self.world;
        while !at_rest.get() {
            let asked = Instant::now();
            let answer = front.get(self.home, self.agent, "/agents/me/inbox?wait=1&lease=2").await;
            if self.expect(&answer, &[200]).is_some() {
                let mut inbox: Inbox = answer.read();
                inbox.messages.retain(|_| !self.rng.random_ratio(1, 50));
                join_all(inbox.messages.iter().map(|mail| self.take(mail, asked))).await;
            }
            // Lets a few gather, which keeps the load cheap.
            sleep(Duration::from_millis(20)).await;
        }
    }

    async fn take(&self, mail: &Mail<'_>, asked: Instant) {
        let (World { front, ledger, .. }, Account { name, .. }) = (self.world, self.agent);
        let is_for_us = |serial: &usize| {
            let record = ledger.record(*serial);
            (record.sender, record.recipient) == (mail.from, Some(*name))
        };
        let Some(serial) = ledger.serial_of(mail.parts[0].text).filter(is_for_us) else {
            return ledger.find("a message arrived that was not sent", format_args!("{mail:?}"));
        };
        ledger.saw_id(serial, mail.id);
        ledger.record(serial).arrived = true;
        if ledger.record(serial).acknowledged.is_some_and(|at| at < asked) {
            ledger.find("an acknowledged message came again", mail.id);
        }
        if mail.in_reply_to.is_none() {
            return self.reply(serial, mail.id).await;
        }
        let path = format!("/agents/me/inbox/{}/ack", mail.id);
        if self.expect(&front.post(self.home + 1, self.agent, &path, "").await, &[200]).is_some() {
            ledger.record(serial).acknowledged.get_or_insert_with(Instant::now);
        }
    }

    /// However often a message comes, it gets the same reply.
    async fn reply(&self, to: usize, id: &str) {
        let World { front, ledger, .. } = self.world;
        let known = ledger.record(to).reply;
        let serial = known.unwrap_or_else(|| ledger.open("re", self.agent.name));
        let asker = ledger.record(to).sender;
        ledger.record(to).reply = Some(serial);
        ledger.record(serial).recipient = Some(asker);
        ledger.record(serial).answers = Some(to);
        let body =
            json!({"messageId": format!("m{serial}"), "parts": [{"text": ledger.text(serial)}]});
        let path = format!("/agents/me/inbox/{id}/reply");
        let answer = front.post(self.home + 1, self.agent, &path, &body.to_string()).await;
        let statuses: &[u16] = if ledger.record(to).was_canceled() { &[200, 409] } else { &[200] };
        if self.expect(&answer, statuses).is_some_and(|answer| answer.status == 200) {
            ledger.saw_id(serial, answer.read::<Mail>().id);
        }
    }
}
