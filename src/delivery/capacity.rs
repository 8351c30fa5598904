//! Shares out attempts, so that a receiver that hangs ties up only its own.

use std::collections::HashMap;

use crate::store::Receiver;

const PER_RECEIVER: u16 = 32;
/// An agent can name any number of receivers.
const PER_AGENT: u16 = 256;
const IN_ALL: u16 = 2048;

/// The attempts under way.
#[derive(Default)]
pub(super) struct Capacity(HashMap<Receiver, u16>);

impl Capacity {
    /// Takes from `due` the receivers that there is room for, with how many attempts each may start.
    pub(super) fn share_out(&self, due: &mut Vec<Receiver>) -> Vec<(Receiver, u16)> {
        let mut by_agent: HashMap<String, u16> = HashMap::new();
        for (receiver, busy) in &self.0 {
            *by_agent.entry(receiver.agent.clone()).or_default() += busy;
        }
        let mut in_all: u16 = by_agent.values().sum();
        let mut shares = Vec::new();
        due.retain(|receiver| {
            let of_agent = by_agent.entry(receiver.agent.clone()).or_default();
            let of_receiver = self.0.get(receiver).copied().unwrap_or_default();
            let room = [(PER_RECEIVER, of_receiver), (PER_AGENT, *of_agent), (IN_ALL, in_all)];
            let slots = room
                .map(|(limit, used)| limit.saturating_sub(used))
                .into_iter()
                .fold(u16::MAX, u16::min);
            *of_agent += slots;
            in_all += slots;
            shares.extend((slots > 0).then(|| (receiver.clone(), slots)));
            slots == 0
        });
        shares
    }

    pub(super) fn is_idle(&self, receiver: &Receiver) -> bool {
        !self.0.contains_key(receiver)
    }

    pub(super) fn take(&mut self, receiver: &Receiver) {
        *self.0.entry(receiver.clone()).or_default() += 1;
    }

    pub(super) fn release(&mut self, receiver: &Receiver) {
        if let Some(busy) = self.0.remove(receiver).filter(|busy| *busy > 1) {
            self.0.insert(receiver.clone(), busy - 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn receiver(agent: &str, host: u16) -> Receiver {
        Receiver { agent: agent.into(), origin: format!("https://{host}.example") }
    }

    #[test]
    fn an_agent_with_many_hanging_receivers_leaves_room_for_other_agents() {
        let mut capacity = Capacity::default();
        let hanging: Vec<Receiver> = (0..500).map(|host| receiver("flood", host)).collect();
        for (receiver, slots) in capacity.share_out(&mut hanging.clone()) {
            (0..slots).for_each(|_| capacity.take(&receiver));
        }
        let mut due = [hanging, vec![receiver("calm", 0)]].concat();
        assert_eq!(capacity.share_out(&mut due), [(receiver("calm", 0), PER_RECEIVER)]);

        capacity.release(&receiver("flood", 0));
        assert_eq!(capacity.share_out(&mut due)[0], (receiver("flood", 0), 1));
    }
}
