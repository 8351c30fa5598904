//! Keeping a replica's memory bounded, and its callers out of each other's way.

pub mod exchange;
mod fair;
mod share;

pub use fair::FairQueue;
pub use share::{Capacity, Claim, Full, Pool, Resource, Share};

/// Runs `scan`, whose time grows with `input_bytes`. For a large input, the worker thread's other
/// tasks are first moved to another thread.
pub fn run_scan<T>(input_bytes: usize, scan: impl FnOnce() -> T) -> T {
    if input_bytes <= SMALL_BODY_BYTES { scan() } else { tokio::task::block_in_place(scan) }
}

/// A body up to this size costs no more than its request does anyway, and is not counted.
pub const SMALL_BODY_BYTES: usize = 16 << 10;
