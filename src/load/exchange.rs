//! The request that the current task works for, and what it holds of its caller's share.
//!
//! It is a task-local, so that every binding and use case is counted without passing it along.
//! Outside a request, as in the sweeper, nothing is counted.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tracing::{Instrument, Span};

use super::{Claim, Full, Resource, SMALL_BODY_BYTES, Share};

tokio::task_local! {
    static CURRENT: Option<Arc<Exchange>>;
}

pub struct Exchange {
    /// How long the client may take over its body.
    patience: Duration,
    /// What an open request takes.
    seat: Resource,
    claims: Mutex<Claims>,
}

#[derive(Default)]
struct Claims {
    seat: Option<Claim>,
    bytes: Vec<Claim>,
}

impl Exchange {
    pub fn new(patience: Duration, seat: Resource) -> Arc<Self> {
        Self { patience, seat, claims: Mutex::default() }.into()
    }

    pub fn run<F: Future>(self: Arc<Self>, handler: F) -> impl Future<Output = F::Output> {
        CURRENT.scope(Some(self), handler)
    }

    /// For the response to keep until it has been sent. The bytes stay with the work.
    pub fn take_seat(&self) -> Option<Claim> {
        self.claims.lock().seat.take()
    }
}

fn current<T>(read: impl FnOnce(&Arc<Exchange>) -> T) -> Option<T> {
    CURRENT.try_with(|exchange| exchange.as_ref().map(read)).ok()?
}

/// For work that a request spawns. It stays in the request's log and trace, and keeps the
/// request's bytes counted after the caller has its answer or has hung up.
pub fn carry<F: Future>(work: F) -> impl Future<Output = F::Output> {
    Carrier::of_this_request().carry(work)
}

/// [`carry`] in two steps, for work that a library spawns.
#[derive(Clone)]
pub struct Carrier(Option<Arc<Exchange>>, Span);

impl Carrier {
    pub fn of_this_request() -> Self {
        Self(current(Arc::clone), Span::current())
    }

    pub fn carry<F: Future>(self, work: F) -> impl Future<Output = F::Output> {
        CURRENT.scope(self.0, work.instrument(self.1))
    }
}

pub fn patience() -> Option<Duration> {
    current(|exchange| exchange.patience)
}

/// Counts this request against its caller's share.
pub fn seat(share: Arc<Share>) -> Result<(), Full> {
    share.ensure_not_overdrawn()?;
    let seated = current(|exchange| {
        let mut claims = exchange.claims.lock();
        claims.seat = None;
        claims.seat = Some(share.claim(exchange.seat, 1)?);
        Ok(())
    });
    seated.unwrap_or(Ok(()))
}

/// Counts so many more bytes until this request's work has ended.
pub fn hold(bytes: usize) -> Result<(), Full> {
    if bytes <= SMALL_BODY_BYTES {
        return Ok(());
    }
    let held = current(|exchange| {
        let mut claims = exchange.claims.lock();
        let Some(share) = claims.seat.as_ref().map(|seat| seat.share.clone()) else {
            return Ok(());
        };
        share.claim(Resource::Bytes, bytes).map(|claim| claims.bytes.push(claim))
    });
    held.unwrap_or(Ok(()))
}
