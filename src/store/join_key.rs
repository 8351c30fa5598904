//! What a second ask finds a task by: the start of a digest, which the finder must check whole.
//!
//! Most sends are sealed at once, and keys spread over the whole index would each dirty a page of
//! their own. So such a key opens with its minute, and is looked for over the last hour only.

use jiff::Timestamp;

use crate::domain::{Digest, Phase, Task};

const DIGEST_BITS: u32 = 35;
const MINUTE: i64 = 1 << DIGEST_BITS;

pub(super) fn of(task: &Task) -> Option<i64> {
    let digest = task.join_key()?;
    Some(match (task.state().phase(), task.step()) {
        (Phase::Sealed, 0) => fleeting(&digest, task.progress.status.at),
        _ => lasting(&digest),
    })
}

/// Negative, so that it is never a fleeting one.
pub(super) fn lasting(digest: &Digest) -> i64 {
    start_of(digest).cast_signed() | i64::MIN
}

/// All that a SEAL may be found by. Another replica's clock may be in the next minute.
pub(super) fn of_seals(digest: &Digest, now: Timestamp) -> Vec<i64> {
    let minutes = (-60..=1).map(|minute| fleeting(digest, now).saturating_add(minute * MINUTE));
    minutes.chain([lasting(digest)]).collect()
}

fn fleeting(digest: &Digest, at: Timestamp) -> i64 {
    let minute = (at.as_second() / 60).clamp(0, i64::MAX / MINUTE);
    minute * MINUTE + (start_of(digest) >> (u64::BITS - DIGEST_BITS)).cast_signed()
}

fn start_of(digest: &Digest) -> u64 {
    let [a, b, c, d, e, f, g, h, ..] = digest.0;
    u64::from_be_bytes([a, b, c, d, e, f, g, h])
}
