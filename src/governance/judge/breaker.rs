//! Stops callers from waiting on a judge that has gone silent, until it answers again.
//!
//! Only silence counts. A refused connection or an error reply costs nobody any time.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::Failure;
use crate::domain::Outage;

const SILENCES_UNTIL_DOWN: u32 = 3;
const PROBE_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Debug, PartialEq)]
pub(super) enum Admission {
    Call,
    /// The judge is down: call it to find out if it is back, but wait only briefly.
    Probe,
    Refuse,
}

#[derive(Default)]
pub(super) struct Breaker(Mutex<History>);

#[derive(Default)]
struct History {
    silences: u32,
    last_heard: Option<Instant>,
    last_probe: Option<Instant>,
    last_outage: Option<Outage>,
}

impl Breaker {
    pub(super) fn admit(&self, now: Instant) -> Admission {
        let mut history = self.0.lock();
        if history.silences < SILENCES_UNTIL_DOWN {
            Admission::Call
        } else if history.last_probe.is_some_and(|last| now < last + PROBE_INTERVAL) {
            Admission::Refuse
        } else {
            history.last_probe = Some(now);
            Admission::Probe
        }
    }

    pub(super) fn last_call_succeeded(&self) -> bool {
        self.0.lock().last_outage.is_none()
    }

    pub(super) fn record(&self, started: Instant, failure: Option<&Failure>) {
        let outage = failure.map(|failure| failure.outage);
        let mut history = self.0.lock();
        if outage != Some(Outage::Timeout) {
            history.silences = 0;
            history.last_heard = Some(Instant::now());
        } else if history.last_heard.is_none_or(|heard| heard <= started) {
            // A judge that answered others meanwhile is slow, not down.
            history.silences = history.silences.saturating_add(1);
        }
        // Logging changes alone keeps an outage from flooding the log.
        if std::mem::replace(&mut history.last_outage, outage) != outage {
            drop(history);
            match failure {
                Some(Failure { outage, detail }) => {
                    tracing::warn!(
                        "the judge is unavailable ({outage}), so actions are held: {detail}"
                    );
                }
                None => tracing::info!("the judge is answering again"),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::advance;

    use super::*;

    fn stay_silent(breaker: &Breaker, started: Instant) {
        for _ in 0..SILENCES_UNTIL_DOWN {
            assert_eq!(breaker.admit(Instant::now()), Admission::Call);
            breaker.record(started, Some(&Failure::new(Outage::Timeout, "")));
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_silent_judge_is_probed_once_a_second_until_it_answers() {
        let breaker = Breaker::default();
        stay_silent(&breaker, Instant::now());
        assert_eq!(breaker.admit(Instant::now()), Admission::Probe);
        assert_eq!(breaker.admit(Instant::now()), Admission::Refuse);
        advance(PROBE_INTERVAL).await;
        assert_eq!(breaker.admit(Instant::now()), Admission::Probe);
        breaker.record(Instant::now(), None);
        assert_eq!(breaker.admit(Instant::now()), Admission::Call);
    }

    #[tokio::test(start_paused = true)]
    async fn a_judge_that_answers_some_calls_is_not_down() {
        let breaker = Breaker::default();
        let started = Instant::now();
        advance(Duration::from_secs(1)).await;
        breaker.record(Instant::now(), None);
        stay_silent(&breaker, started);
        assert_eq!(breaker.admit(Instant::now()), Admission::Call);
    }
}
