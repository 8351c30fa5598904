//! An approval gateway for AI agents. `docs/architecture.md` is the map of this crate.
//!
//! The product is the `aaa` program. What is public here serves it, its tests and its benchmarks,
//! and may change in any version.

mod api;
mod audit;
pub mod cli;
mod client;
mod delivery;
pub mod domain;
pub mod governance;
mod load;
mod outbound;
mod server;
mod service;
pub mod store;
mod telemetry;
#[cfg(test)]
mod testing;
