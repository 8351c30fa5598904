//! What breaks, when and for how long. It follows from the seed alone.

use std::time::Duration;

use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use super::cluster::REPLICAS;

/// Faults of one round strike in this order and are mended in reverse: the first two need traffic
/// to act on, and a replica can start only once its database is back.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    JudgeTalkingJunk,
    LinkDroppedAfterCommit,
    ReplicaKilled,
    LinkCut,
    LinkStalled,
    PostgresCrashed,
    JudgeHanging,
    ReceiverFailing,
}

impl Fault {
    pub const ALL: [Self; 8] = [
        Self::LinkDroppedAfterCommit,
        Self::ReplicaKilled,
        Self::LinkCut,
        Self::LinkStalled,
        Self::PostgresCrashed,
        Self::JudgeHanging,
        Self::JudgeTalkingJunk,
        Self::ReceiverFailing,
    ];
}

pub struct Round {
    pub calm_before: Duration,
    /// Each with the replica that it strikes, if it strikes only one.
    pub faults: Vec<(Fault, usize)>,
    pub lasts: Duration,
}

/// Deals one or two faults at a time from a shuffled deck, so that even a short run has them all.
pub struct Schedule {
    rng: StdRng,
    deck: Vec<Fault>,
}

impl Schedule {
    pub fn new(seed: u64) -> Self {
        Self { rng: StdRng::seed_from_u64(seed), deck: Vec::new() }
    }
}

impl Iterator for Schedule {
    type Item = Round;

    fn next(&mut self) -> Option<Round> {
        let Self { rng, deck } = self;
        if deck.is_empty() {
            deck.extend(Fault::ALL);
            deck.shuffle(rng);
        }
        let dealt = deck.split_off(deck.len().saturating_sub(rng.random_range(1..=2)));
        let mut faults: Vec<_> =
            dealt.into_iter().map(|fault| (fault, rng.random_range(0..REPLICAS))).collect();
        faults.sort_unstable();
        let mut between = |least, most| Duration::from_millis(rng.random_range(least..most));
        Some(Round { calm_before: between(200, 1500), faults, lasts: between(200, 2000) })
    }
}
