//! Calling the judge so that each action gets one try.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::{Result, Service, now};
use crate::domain::{Digest, PriorRefusal, PriorRefusals, Request, Ruling, TaskId};
use crate::governance::Route;

/// For each action that is with the judge, a token that is canceled when its first call ends.
#[derive(Default)]
pub(super) struct JudgeCalls(Mutex<HashMap<Digest, CancellationToken>>);

enum JudgeCall<'a> {
    First(&'a JudgeCalls, Digest),
    Concurrent(CancellationToken),
}

impl JudgeCalls {
    fn register(&self, action_digest: Digest) -> JudgeCall<'_> {
        match self.0.lock().entry(action_digest) {
            Entry::Occupied(first) => JudgeCall::Concurrent(first.get().clone()),
            Entry::Vacant(entry) => {
                entry.insert(CancellationToken::new());
                JudgeCall::First(self, action_digest)
            }
        }
    }
}

impl Drop for JudgeCall<'_> {
    fn drop(&mut self) {
        if let Self::First(calls, action_digest) = self
            && let Some(token) = calls.0.lock().remove(action_digest)
        {
            token.cancel();
        }
    }
}

impl Service {
    /// The ruling at the end of `route`. The judge's refusal is stored before it is returned, so
    /// it stands even if the task is canceled or a standing approval lifts the hold.
    pub(super) async fn decide(
        &self,
        id: TaskId,
        request: &Arc<Request>,
        route: Route,
    ) -> Result<Ruling> {
        if !route.needs_judge() {
            return Ok(route.ruling(id, request.clone()).await);
        }
        let call = self.judge_calls.register(request.digest);
        let ruling = route.ruling(id, request.clone()).await;
        if let Some(refusal) = PriorRefusal::from_judge(id, &ruling, now()) {
            Box::pin(self.store.record_refusal(request.digest, &refusal)).await?;
        }
        // Otherwise the fastest SEAL among concurrent copies would commit before their refusals.
        if let (JudgeCall::Concurrent(first_call), Ruling::Seal(_)) = (&call, &ruling) {
            first_call.cancelled().await;
        }
        drop(call);
        self.ensure_rules_current().await?;
        Ok(self.governance.apply_newer_rules(ruling, &request.action))
    }

    /// With the reason of each, unless retention has erased it.
    pub(super) async fn get_refusals(&self, action_digest: Digest) -> Result<PriorRefusals> {
        self.load_reasons(self.store.get_refusals(action_digest).await?).await
    }

    pub(super) async fn load_reasons(&self, mut refusals: PriorRefusals) -> Result<PriorRefusals> {
        for refusal in &mut refusals.0 {
            let Some(task) = Box::pin(self.store.task(refusal.task_id)).await? else { continue };
            let mut grounds = task.timeline().filter_map(|status| status.state.grounds());
            refusal.reason = grounds
                .find(|grounds| grounds.basis == refusal.basis)
                .and_then(|grounds| grounds.reason.clone());
        }
        Ok(refusals)
    }
}
