//! Small builders shared by the unit tests.

pub mod fuzz;
mod layers;

use proptest::test_runner::{Config, RngSeed};

use crate::domain::{Action, Name, json};

/// The same cases on every run, so that a failure can be repeated.
pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(888), failure_persistence: None, ..Config::default() }
}

pub fn name(text: &str) -> Name {
    text.parse().unwrap()
}

/// A request from the agent `bot` with the parts in this JSON array.
pub fn action(parts: &str) -> Action {
    Action::new(name("bot"), json::parse(parts.as_bytes()).unwrap()).unwrap()
}
