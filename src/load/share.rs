//! Sharing a fixed capacity among callers, without knowing how many there will be.
//!
//! A caller may hold up to three times what it leaves free. One alone gets three quarters, and
//! however many flood, each leaves room for a newcomer.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use crate::domain::Name;

const HELD_PER_FREE: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Resource {
    /// Open HTTP/1 requests, streams and long polls among them. Each takes a connection.
    Connections,
    /// The same over HTTP/2, where they share connections.
    Requests,
    /// The large bodies of those requests and of their answers.
    Bytes,
}

#[derive(Debug, Clone, Copy)]
pub struct Capacity {
    pub connections: usize,
    pub requests: usize,
    pub bytes: usize,
}

/// There is no room for it now.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Full {
    pub resource: Resource,
    /// Whether the caller holds any of it, or only others do.
    pub by_caller: bool,
}

/// How much is held of each [`Resource`].
type Held = [AtomicUsize; 3];

struct Totals {
    capacity: [usize; 3],
    held: Held,
}

pub struct Pool {
    totals: Arc<Totals>,
    shares: Mutex<HashMap<Name, Arc<Share>>>,
}

/// What one caller holds of a pool.
pub struct Share {
    pub name: Name,
    totals: Arc<Totals>,
    held: Held,
}

/// Given back when dropped.
pub struct Claim {
    pub share: Arc<Share>,
    resource: Resource,
    amount: usize,
}

impl Pool {
    pub fn new(Capacity { connections, requests, bytes }: Capacity) -> Self {
        let totals = Totals { capacity: [connections, requests, bytes], held: Held::default() };
        Self { totals: totals.into(), shares: Mutex::default() }
    }

    pub fn share_of(&self, name: &Name) -> Arc<Share> {
        let mut shares = self.shares.lock();
        if let Some(share) = shares.get(name) {
            return share.clone();
        }
        let share =
            Share { name: name.clone(), totals: self.totals.clone(), held: Held::default() };
        shares.entry(name.clone()).or_insert(share.into()).clone()
    }

    pub fn held(&self, resource: Resource) -> usize {
        self.totals.held[resource as usize].load(Relaxed)
    }

    pub fn forget_idle(&self) {
        self.shares.lock().retain(|_, share| Arc::strong_count(share) > 1);
    }
}

impl Share {
    pub fn claim(self: Arc<Self>, resource: Resource, amount: usize) -> Result<Claim, Full> {
        let claim = self.overdraw(resource, amount);
        claim.share.check(resource, amount).map(|()| claim)
    }

    /// For what exists already, and can only be counted.
    pub fn overdraw(self: Arc<Self>, resource: Resource, amount: usize) -> Claim {
        self.held[resource as usize].fetch_add(amount, Relaxed);
        self.totals.held[resource as usize].fetch_add(amount, Relaxed);
        Claim { share: self, resource, amount }
    }

    pub fn ensure_not_overdrawn(&self) -> Result<(), Full> {
        self.check(Resource::Bytes, 0)
    }

    fn check(&self, resource: Resource, just_added: usize) -> Result<(), Full> {
        let index = resource as usize;
        let own = self.held[index].load(Relaxed);
        let free =
            self.totals.capacity[index].saturating_sub(self.totals.held[index].load(Relaxed));
        if own <= free.saturating_mul(HELD_PER_FREE) {
            return Ok(());
        }
        Err(Full { resource, by_caller: own > just_added })
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.share.held[self.resource as usize].fetch_sub(self.amount, Relaxed);
        self.share.totals.held[self.resource as usize].fetch_sub(self.amount, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_flood_leaves_room_for_the_next_and_gives_all_back() {
        let pool = Pool::new(Capacity { connections: 0, requests: 30_000, bytes: 0 });
        let flood = |name: &str| -> Vec<Claim> {
            let share = pool.share_of(&name.parse().unwrap());
            std::iter::from_fn(|| share.clone().claim(Resource::Requests, 1).ok()).collect()
        };
        let floods = ["a", "b", "c"].map(flood);
        assert_eq!(floods.each_ref().map(Vec::len), [22_500, 5_625, 1_406]);
        pool.forget_idle();
        assert!(flood("a").is_empty());

        drop(floods);
        pool.forget_idle();
        assert_eq!((pool.held(Resource::Requests), pool.shares.lock().len()), (0, 0));
    }
}
