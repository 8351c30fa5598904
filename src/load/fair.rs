//! A limit on work at once, at which callers take turns.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::domain::Name;

/// Each caller has a line of its own, and only the first of each line waits for a slot. So a
/// caller with a thousand waiting delays another by one turn.
pub struct FairQueue {
    slots: Arc<Semaphore>,
    lines: Mutex<HashMap<Name, Arc<tokio::sync::Mutex<()>>>>,
}

impl FairQueue {
    pub fn new(slots: usize) -> Self {
        Self { slots: Semaphore::new(slots).into(), lines: Mutex::default() }
    }

    /// None if that would take longer than `patience`.
    pub async fn turn(
        &self,
        caller: &Name,
        patience: std::time::Duration,
    ) -> Option<OwnedSemaphorePermit> {
        // A freed slot goes straight to a waiter, so this jumps no queue.
        if let Ok(slot) = self.slots.clone().try_acquire_owned() {
            return Some(slot);
        }
        let line = {
            let mut lines = self.lines.lock();
            // Only when it would have to grow, so that each caller pays a constant part.
            if lines.len() == lines.capacity() {
                lines.retain(|_, line| Arc::strong_count(line) > 1);
            }
            lines.entry(caller.clone()).or_default().clone()
        };
        let waiting = async {
            let _first = line.lock().await;
            self.slots.clone().acquire_owned().await.ok()
        };
        tokio::time::timeout(patience, waiting).await.ok()?
    }
}
