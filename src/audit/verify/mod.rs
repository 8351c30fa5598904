//! Checks an export line by line, with public keys alone, holding one block's hashes at a time.

#[cfg(test)]
mod tests;

use anyhow::{Context, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::Serialize;

use super::PublicKeys;
use super::chain::{BlockLine, Checkpoint, EventHash, hash};
use crate::domain::Digest;

pub struct Verifier {
    keys: PublicKeys,
    /// Whether it may start after the log's first block.
    partial: bool,
    /// Checkpoints from elsewhere, which the log must pass through.
    expected: Vec<(Checkpoint, Digest)>,
    open: Option<OpenBlock>,
    first_event: Option<i64>,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Verified {
    pub events: i64,
    pub first_event: Option<i64>,
    pub last_checkpoint: Option<Checkpoint>,
}

struct OpenBlock {
    checkpoint: Checkpoint,
    digest: Digest,
    signed: Vec<EventHash>,
    found: Vec<EventHash>,
    first_misnumbered: Option<i64>,
}

/// The number and the text of the event on a line of an export.
pub fn event_in(line: &str) -> Option<(i64, &str)> {
    let (number, event) = line.strip_prefix(r#"{"seq":"#)?.split_once(r#","event":"#)?;
    // Rust reads `02` and `+2`, which are not JSON.
    let number = Some(number).filter(|number| !number.starts_with(['0', '+']))?;
    Some((number.parse().ok()?, event.strip_suffix('}')?))
}

impl Verifier {
    pub fn new(keys: PublicKeys, partial: bool) -> Self {
        Self { keys, partial, expected: Vec::new(), open: None, first_event: None }
    }

    /// Demands that the log hold this very checkpoint, and so all that it held then.
    pub fn expect(&mut self, signed: &str) -> anyhow::Result<Checkpoint> {
        let checkpoint: Checkpoint =
            self.keys.verify(signed).context("the checkpoint is not valid")?;
        self.expected.push((checkpoint.clone(), Digest::of(signed)));
        Ok(checkpoint)
    }

    pub fn read(&mut self, line: &str) -> anyhow::Result<()> {
        match line.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']) {
            "" => Ok(()),
            line if line.starts_with(r#"{"checkpoint":"#) => self.open_block(line),
            line => self
                .open
                .as_mut()
                .context("there is an event before the first checkpoint")?
                .add(line),
        }
    }

    pub fn finish(self) -> anyhow::Result<Verified> {
        self.open.as_ref().map_or(Ok(()), OpenBlock::check)?;
        let last = self.open.map(|block| block.checkpoint);
        let size = last.as_ref().map_or(0, |last| last.size);
        if let Some((missing, _)) = self.expected.first() {
            ensure!(
                missing.size > size,
                "this part of the log starts after the checkpoint of event {}",
                missing.size
            );
            bail!(
                "event {} is missing: the log was cut short or rolled back, since it held {} events at {:.0}",
                size + 1,
                missing.size,
                missing.at
            );
        }
        Ok(Verified {
            events: self.first_event.map_or(0, |first| size - first + 1),
            first_event: self.first_event,
            last_checkpoint: last,
        })
    }

    fn open_block(&mut self, line: &str) -> anyhow::Result<()> {
        let before = self.open.take();
        before.as_ref().map_or(Ok(()), OpenBlock::check)?;
        let next = before.as_ref().map_or(1, |before| before.checkpoint.size + 1);
        let block = OpenBlock::read(line, &self.keys)
            .with_context(|| format!("the checkpoint over event {next} is not valid"))?;
        if before.is_some() || !self.partial {
            ensure!(
                block.first() >= next,
                "event {} is repeated where event {next} should be",
                block.first()
            );
            ensure!(
                block.first() == next,
                "event {next} is missing or out of order, with its block: the next there is {}",
                block.first()
            );
            ensure!(
                block.checkpoint.previous == before.map(|before| before.digest),
                "event {next} continues another history"
            );
        }
        // Passing through a checkpoint is holding it, or being its direct continuation.
        self.expected.retain(|(_, digest)| {
            ![Some(block.digest), block.checkpoint.previous].contains(&Some(*digest))
        });
        if let Some((saved, _)) =
            self.expected.iter().find(|(saved, _)| saved.block == block.checkpoint.block)
        {
            bail!(
                "the log was rolled back and written anew: its first {} events are not those of {:.0}",
                saved.size,
                saved.at
            );
        }
        self.first_event.get_or_insert(block.first());
        self.open = Some(block);
        Ok(())
    }
}

impl OpenBlock {
    fn read(line: &str, keys: &PublicKeys) -> anyhow::Result<Self> {
        let line: BlockLine = serde_json::from_str(line)?;
        let checkpoint: Checkpoint = keys.verify(&line.checkpoint)?;
        let hashes = URL_SAFE_NO_PAD.decode(line.hashes)?;
        ensure!(Digest::of(&hashes) == checkpoint.hashes, "its event hashes were altered");
        let signed = hashes.as_chunks().0.to_vec();
        Ok(Self {
            checkpoint,
            digest: Digest::of(line.checkpoint),
            signed,
            found: Vec::new(),
            first_misnumbered: None,
        })
    }

    fn first(&self) -> i64 {
        self.checkpoint.size - self.signed.len() as i64 + 1
    }

    fn add(&mut self, line: &str) -> anyhow::Result<()> {
        let number = self.first() + self.found.len() as i64;
        let (claimed, event) = event_in(line).unwrap_or((0, line));
        if claimed != number {
            self.first_misnumbered.get_or_insert(number);
        }
        self.found.push(hash(event));
        // By now it has failed whatever follows, and need not grow.
        if self.found.len() > 2 * self.signed.len() { self.check() } else { Ok(()) }
    }

    fn check(&self) -> anyhow::Result<()> {
        let same = self
            .signed
            .iter()
            .zip(&self.found)
            .take_while(|(signed, found)| signed == found)
            .count();
        let (signed, found) = (&self.signed[same..], &self.found[same..]);
        let number = self.first() + same as i64;
        let comes_later =
            |hash: Option<&EventHash>, among: &[EventHash]| hash.map(|hash| among.contains(hash));
        match (comes_later(signed.first(), found), comes_later(found.first(), signed)) {
            (None, None) => self
                .first_misnumbered
                .map_or(Ok(()), |number| bail!("event {number} was renumbered")),
            (Some(true), Some(true)) => bail!("event {number} is out of order"),
            (Some(false), Some(false)) => bail!("event {number} was altered"),
            (Some(_), None | Some(true)) => bail!("event {number} is missing"),
            (None | Some(true), Some(_)) => {
                bail!("an event was inserted after event {}", number - 1)
            }
        }
    }
}
