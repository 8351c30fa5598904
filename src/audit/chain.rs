//! Sealing events into a chain of signed blocks, and the form in which that is exported.

use std::fmt::Write;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::signing::{Claims, SigningKey};
use crate::domain::Digest;
use crate::store::console::Tallies;
use crate::store::{Block, Commit, Sealing};

/// Each event's own hash is kept, so that a fault can be named by event and not only by block.
pub(super) type EventHash = [u8; 16];

pub(super) fn hash(event: &str) -> EventHash {
    let mut hash = EventHash::default();
    hash.copy_from_slice(&Digest::of(event).0[..size_of::<EventHash>()]);
    hash
}

/// What is signed for each block. Through `previous` it commits to the whole log so far.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Checkpoint {
    pub block: i64,
    /// How many events the log holds, up to and including this block.
    pub size: i64,
    /// SHA-256 of this block's event hashes, joined.
    pub hashes: Digest,
    /// SHA-256 of the checkpoint before, as signed.
    pub previous: Option<Digest>,
    pub at: Timestamp,
}

impl Claims for Checkpoint {
    const TYPE: &str = "aaa-checkpoint+jwt";
}

/// The line that opens a block in an export. Any other field would be unsigned, and could pass for
/// an event with whoever reads the file next.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct BlockLine {
    pub checkpoint: String,
    pub hashes: String,
}

/// The block that follows `last`, or None if there are no events.
pub fn seal(
    key: &SigningKey,
    last: Option<&Block>,
    commits: &[Commit],
    now: Timestamp,
) -> Option<Sealing> {
    let events = || commits.iter().flat_map(|commit| commit.events.split('\n'));
    let hashes: Vec<u8> = events().flat_map(hash).collect();
    let checkpoint = Checkpoint {
        block: last.map_or(1, |last| last.number.saturating_add(1)),
        size: last
            .map_or(0, |last| last.size)
            .saturating_add((hashes.len() / size_of::<EventHash>()) as i64),
        hashes: Digest::of(&hashes),
        previous: last.map(|last| Digest::of(&last.checkpoint)),
        at: now,
    };
    let times: Vec<Timestamp> = events().map(|event| time_of(event).unwrap_or(now)).collect();
    let (first_at, last_at) = (*times.iter().min()?, *times.iter().max()?);
    let block = Block {
        number: checkpoint.block,
        size: checkpoint.size,
        checkpoint: key.sign(&checkpoint).ok()?,
        hashes,
    };
    Some(Sealing {
        block,
        commits: commits.iter().map(|commit| commit.id).collect(),
        first_at,
        last_at,
        tallies: Tallies::of(commits),
    })
}

/// An event starts with its time, which spares the sealer from parsing it.
fn time_of(event: &str) -> Option<Timestamp> {
    event.strip_prefix(r#"{"at":""#)?.split('"').next()?.parse().ok()
}

/// Appends a block as JSON Lines: its own line, then each event, byte for byte, with its number.
pub fn export_block(out: &mut String, block: Block, events: &str) {
    let first = block
        .size
        .saturating_sub((block.hashes.len() / size_of::<EventHash>()) as i64)
        .saturating_add(1);
    let line =
        BlockLine { checkpoint: block.checkpoint, hashes: URL_SAFE_NO_PAD.encode(block.hashes) };
    writeln!(out, "{}", serde_json::to_string(&line).unwrap_or_default()).ok();
    for (offset, event) in (0..).zip(events.split_terminator('\n')) {
        writeln!(out, r#"{{"seq":{},"event":{event}}}"#, first.saturating_add(offset)).ok();
    }
}
