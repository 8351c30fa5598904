//! How much each caller may do at once and in a second.

use std::num::NonZeroU32;
use std::time::Duration;

use governor::{DefaultDirectRateLimiter, DefaultKeyedRateLimiter, Quota, RateLimiter};
use tokio::sync::OwnedSemaphorePermit;

use crate::domain::{Name, Principal, Role};
use crate::load::{FairQueue, Full, Pool, Resource, exchange};
use crate::service::{Error, ErrorKind, Limits, Result, Service};
use crate::telemetry::metrics::{Limit, METRICS};

const FAILURES: Quota =
    Quota::per_second(NonZeroU32::new(10).unwrap()).allow_burst(NonZeroU32::new(100).unwrap());
/// Each takes up to two of the store's eight pooled connections.
const LISTINGS_AT_ONCE: usize = 2;
const LISTING_PATIENCE: Duration = Duration::from_secs(5);

pub(in crate::service) struct Throttle {
    rate: Option<(NonZeroU32, DefaultKeyedRateLimiter<Principal>)>,
    /// For the whole replica: behind a proxy, an address says nothing of who is calling.
    failures: DefaultDirectRateLimiter,
    // Apart, so that no number of one kind takes anything from another.
    agents: Pool,
    reviewers: Pool,
    strangers: Pool,
    listings: FairQueue,
}

impl Throttle {
    pub(super) fn new(limits: &Limits) -> Self {
        Self {
            rate: limits.rate.map(|rate| (rate, RateLimiter::keyed(Quota::per_second(rate)))),
            failures: RateLimiter::direct(FAILURES),
            agents: Pool::new(limits.capacity),
            reviewers: Pool::new(limits.capacity),
            strangers: Pool::new(limits.capacity),
            listings: FairQueue::new(LISTINGS_AT_ONCE),
        }
    }

    /// Counts one request of a caller whose credential has been checked.
    pub(in crate::service) fn admit(&self, caller: &Principal) -> Result<()> {
        if let Some((rate, limiter)) = &self.rate
            && limiter.check_key(caller).is_err()
        {
            METRICS.shed(Limit::Rate);
            let message = format!("over the rate limit of {rate} requests a second");
            return Err(Error::new(ErrorKind::RateLimited, message));
        }
        let pool = if caller.role == Role::Agent { &self.agents } else { &self.reviewers };
        Ok(exchange::seat(pool.share_of(&caller.name))?)
    }

    /// Call it only once a credential has failed, so that the cap never meets a valid one.
    pub(in crate::service) fn note_failure(&self) -> Result<()> {
        METRICS.failed_sign_ins.inc();
        self.failures.check().map_err(|_| {
            METRICS.shed(Limit::SignIns);
            let message = "the token is not valid, and there have been too many failed sign-ins";
            Error::new(ErrorKind::RateLimited, message)
        })
    }

    pub(in crate::service) fn held(&self, resource: Resource) -> usize {
        [&self.agents, &self.reviewers, &self.strangers]
            .iter()
            .map(|pool| pool.held(resource))
            .sum()
    }

    pub(super) fn forget_idle(&self) {
        self.agents.forget_idle();
        self.reviewers.forget_idle();
        if let Some((_, limiter)) = &self.rate {
            limiter.retain_recent();
        }
    }
}

impl Service {
    /// Counts a request whose credential is in its body. All such callers have one share.
    pub fn admit_stranger(&self) -> Result<()> {
        Ok(exchange::seat(self.gate.throttle.strangers.share_of(&"stranger".parse()?))?)
    }

    /// Agents take turns at the queries that scan, which leaves connections for everything else.
    pub(in crate::service) async fn turn_to_list(
        &self,
        agent: &Name,
    ) -> Result<OwnedSemaphorePermit> {
        let throttle = &self.gate.throttle;
        let turn = throttle.listings.turn(agent, LISTING_PATIENCE).await.ok_or_else(|| {
            METRICS.shed(Limit::Listings);
            Error::new(ErrorKind::RateLimited, "too many listings are waiting; try again")
        })?;
        // The pages before this one may still be unread.
        throttle.agents.share_of(agent).ensure_not_overdrawn()?;
        Ok(turn)
    }
}

impl From<Full> for Error {
    fn from(Full { resource, by_caller }: Full) -> Self {
        let (limit, what) = match resource {
            Resource::Connections | Resource::Requests => {
                (Limit::Requests, "too many open requests and streams")
            }
            Resource::Bytes => (Limit::Bytes, "too many large requests and answers under way"),
        };
        METRICS.shed(limit);
        if by_caller {
            Self::new(ErrorKind::RateLimited, format!("this caller has {what}"))
        } else {
            Self::new(ErrorKind::Unavailable, format!("the gateway has {what}; try again"))
        }
    }
}
