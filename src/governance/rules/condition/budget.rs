//! A bound on work that is counted, not timed, so that every replica reaches the same verdict.

use super::Fault;

/// The steps left. One step is one node of an expression or a few bytes of a string.
#[derive(Debug, Clone)]
pub struct Budget(usize);

impl Budget {
    const SEARCHED_BYTES_PER_STEP: usize = 16;
    const PROCESSED_BYTES_PER_STEP: usize = 4;

    pub fn new(steps: usize) -> Self {
        Self(steps)
    }

    pub(super) fn spend(&mut self, steps: usize) -> Result<(), Fault> {
        self.0 = self.0.checked_sub(steps).ok_or(Fault::Exhausted)?;
        Ok(())
    }

    /// Pays for comparing, counting or searching `text`.
    pub(super) fn search(&mut self, text: &str) -> Result<(), Fault> {
        self.spend(text.len() / Self::SEARCHED_BYTES_PER_STEP)
    }

    /// Pays for copying or parsing `text`, or for running a pattern over it.
    pub(super) fn process(&mut self, text: &str) -> Result<(), Fault> {
        self.spend(text.len() / Self::PROCESSED_BYTES_PER_STEP)
    }
}
