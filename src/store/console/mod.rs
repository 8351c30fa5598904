//! Queries that only the console needs.

mod overview;
mod passes;
mod tallies;

pub use overview::{Overview, Ruled, Tally, Waits};
pub use passes::{Pass, PassKind};
pub use tallies::Tallies;
