use std::collections::BTreeSet;
use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::Config;

use super::*;
use crate::domain::{
    Content, Demands, Digest, Envelope, Outage, Petition, Phase, Post, Progress, Purpose, Request,
    TaskId, Via,
};
use crate::testing::{action, name, seeded};

const LIFETIME: SignedDuration = SignedDuration::from_secs(100);

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

fn submitted() -> Task {
    let action = action(r#"[{"text":"deploy"}]"#);
    let request = Request::new(action, Envelope::default(), Purpose::Verdict).unwrap();
    let state = State::Submitted { lease_until: at(10) };
    Task::new(TaskId(uuid::Uuid::nil()), Arc::new(request), state, at(0))
}

fn quorum(approvals: usize, reviewers: &[&str]) -> Quorum {
    let named: BTreeSet<Name> = reviewers.iter().copied().map(name).collect();
    Quorum { rule: "r".into(), approvals, reviewers: Some(named).filter(|named| !named.is_empty()) }
}

fn rule(ruling: Ruling) -> Change {
    Change::Rule { ruling, default_expiry: LIFETIME }
}

fn hold(quorums: Vec<Quorum>) -> Change {
    rule(Ruling::Hold(
        Grounds::new(Basis::NoJudge, None),
        Demands { quorums, ..Demands::default() },
    ))
}

fn outage() -> Change {
    rule(Ruling::hold(Grounds::new(Basis::JudgeUnavailable { cause: Outage::Timeout }, None)))
}

fn approve(reviewer: &str) -> Change {
    Change::Approve { reviewer: name(reviewer), reason: None, lapsed: Vec::new(), since: None }
}

fn held(quorums: Vec<Quorum>) -> Task {
    let mut task = submitted();
    task.apply(hold(quorums), at(0)).unwrap();
    task
}

#[test]
fn an_approval_at_the_deadline_is_too_late_even_before_the_expiry_is_written() {
    assert_eq!(held(vec![]).apply(approve("ann"), at(100)), Err(Refusal::Expired(at(100))));
    assert_eq!(held(vec![]).apply(Change::Expire, at(99)), Err(Refusal::NotDue));
    assert_eq!(held(vec![]).apply(approve("ann"), at(99)), Ok(Some(EventKind::Approved)));
}

#[test]
fn each_quorum_is_met_by_its_own_reviewers() {
    let mut task = held(vec![quorum(1, &["ann"]), quorum(2, &["bo", "cy", "di"])]);
    assert_eq!(task.apply(approve("ed"), at(1)), Err(Refusal::NotAllowed(name("ed"))));
    for reviewer in ["bo", "cy", "di"] {
        task.apply(approve(reviewer), at(1)).unwrap();
        assert_eq!(task.state().phase(), Phase::Held);
    }
    assert_eq!(task.apply(approve("bo"), at(1)), Err(Refusal::AlreadyApproved(name("bo"))));
    task.apply(approve("ann"), at(1)).unwrap();
    assert_eq!(task.state().phase(), Phase::Sealed);
}

#[test]
fn asking_the_judge_again_does_not_extend_a_hold() {
    let mut task = submitted();
    task.apply(outage(), at(0)).unwrap();
    task.apply(hold(vec![]), at(50)).unwrap();
    assert_eq!(task.state().due_at(), Some(at(100)));
}

fn any_change() -> impl Strategy<Value = Change> {
    let reviewer = || prop::sample::select(&["ann", "bo", "cy"][..]);
    let judge = || Grounds::new(Basis::Judge { answer: "?".into(), failed_floors: vec![] }, None);
    let note =
        Message { envelope: Envelope::default(), parts: vec![Content::Text("SEAL".into()).into()] };
    prop_oneof![
        1 => Just(rule(Ruling::Seal(judge()))),
        1 => Just(rule(Ruling::Void(judge()))),
        2 => Just(outage()),
        4 => (1..3usize).prop_map(|approvals| hold(vec![quorum(approvals, &["ann", "bo"])])),
        8 => reviewer().prop_map(approve),
        1 => reviewer().prop_map(|by| Change::Reject { reviewer: name(by), reason: None, suggestion: None, since: None }),
        1 => Just(Change::Cancel),
        3 => Just(Change::Expire),
        1 => Just(Change::Lease { until: at(50) }),
        2 => Just(Change::Note(note)),
    ]
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_task_ends_once_and_only_an_approval_seals_it(
        changes in prop::collection::vec((any_change(), 0..130i64), 1..16),
    ) {
        let mut task = submitted();
        for (change, second) in changes {
            let before = task.clone();
            let outcome = task.apply(change.clone(), at(second));
            if before.state().has_ended() || outcome.is_err() {
                prop_assert_eq!(&task, &before);
            } else if let State::Sealed(_) = task.state() {
                match (change, before.state()) {
                    (Change::Rule { ruling: Ruling::Seal(_), .. }, state) => {
                        prop_assert!(state.awaits_judge());
                    }
                    (Change::Approve { .. }, State::Held(hold)) => {
                        let approvers: BTreeSet<&Name> =
                            task.progress.approvals.iter().map(|a| &a.reviewer).collect();
                        prop_assert!(at(second) < hold.expires_at);
                        for quorum in &hold.quorums {
                            let allowed = quorum.reviewers.as_ref().unwrap();
                            let counted = allowed.iter().filter(|name| approvers.contains(name));
                            prop_assert!(counted.count() >= quorum.approvals);
                        }
                    }
                    other => prop_assert!(false, "sealed by {other:?}"),
                }
            }
            prop_assert!(task.timeline().is_sorted_by_key(|status| status.at));
        }
    }
}

fn id(number: u128) -> TaskId {
    TaskId(uuid::Uuid::from_u128(number))
}

/// A task of each purpose, in each state that it can start in before it is governed.
fn any_start() -> impl Strategy<Value = Task> {
    let message = |via| {
        Purpose::Message(Post { via, lifetime: LIFETIME, followed: false, sole_answer: false })
    };
    let grounds = Grounds::new(Basis::Pairing { code: id(9).code() }, None);
    let with_judge = State::Submitted { lease_until: at(10) };
    let unpaired =
        State::Unpaired { grounds: grounds.clone(), expires_at: at(100), request: id(9) };
    let starts = [
        (Purpose::Verdict, with_judge.clone()),
        (message(Via::Inbox), with_judge.clone()),
        (message(Via::Inbox), unpaired),
        (message(Via::Wake), with_judge.clone()),
        (message(Via::Reply(id(9))), with_judge),
        (
            Purpose::Petition(Petition::Pairing),
            State::ruled(Ruling::hold(grounds), LIFETIME, at(0)),
        ),
    ];
    let tasks = starts.map(|(purpose, state)| {
        let action = action(r#"[{"text":"hi"}]"#).to((!purpose.is_verdict()).then(|| name("peer")));
        let request = Request::new(action, Envelope::default(), purpose).unwrap();
        Task::new(id(0), request.into(), state, at(0))
    });
    prop::sample::select(tasks.to_vec())
}

fn any_later_change() -> impl Strategy<Value = Change> {
    let answer = |number| Reply { id: id(number), parts: vec![Content::Text("yes".into()).into()] };
    let redemption = |key| Redemption { by: name("bot"), at: at(0), key: Digest([key; 32]) };
    prop_oneof![
        10 => any_change(),
        3 => Just(rule(Ruling::Seal(Grounds::new(Basis::Paired, None)))),
        3 => (1..3u128).prop_map(answer).prop_map(Change::Answer),
        2 => any::<bool>().prop_map(|posted| Change::Threaded { posted }),
        2 => (0..2u8).prop_map(redemption).prop_map(Change::Redeem),
        1 => Just(Change::Fail("gone".into())),
        1 => Just(Change::Erase),
    ]
}

/// Every step that a task may take from one state to another.
fn may_step(before: &Task, change: &Change, to: Phase) -> bool {
    use Phase::{Canceled, Completed, Failed, Held, Sealed, Sent, Submitted, Unpaired, Voided};
    let (approved, is_governed) = match before.request.purpose {
        Purpose::Verdict => (Sealed, true),
        Purpose::Message(_) => (Sent, true),
        Purpose::Petition(_) => (Completed, false),
    };
    match (before.state().phase(), change) {
        (Submitted | Unpaired | Held, Change::Rule { ruling, .. }) if is_governed => match ruling {
            Ruling::Seal(_) => to == approved,
            Ruling::Hold(..) => to == Held,
            Ruling::Void(_) => to == Voided,
        },
        (Held, Change::Approve { .. }) => to == approved,
        (Held, Change::Reject { .. } | Change::Expire) => to == Voided,
        (Unpaired, Change::Fail(_) | Change::Expire) => to == Voided,
        (Submitted | Unpaired | Held, Change::Cancel) => to == Canceled,
        (Sent, Change::Cancel) => to == Canceled && !before.is_reply(),
        (Sent, Change::Answer(_)) => to == Completed && !before.is_reply(),
        (Sent, Change::Threaded { .. }) => to == Completed && before.is_reply(),
        (Sent, Change::Fail(_) | Change::Expire) => to == Failed,
        _ => false,
    }
}

proptest! {
    #![proptest_config(Config { cases: 1000, ..seeded() })]

    #[test]
    fn messages_replies_and_pairing_requests_take_only_their_own_steps(
        mut task in any_start(),
        changes in prop::collection::vec((any_later_change(), 0..130i64), 1..12),
    ) {
        for (change, second) in changes {
            let (before, now) = (task.clone(), at(second));
            if !matches!(task.apply(change.clone(), now), Ok(Some(_))) {
                prop_assert_eq!(&task, &before);
                continue;
            }
            let (phase, Progress { replies, arrival, redemption, .. }) =
                (task.state().phase(), &task.progress);
            if task.step() != before.step() || phase != before.state().phase() {
                prop_assert!(may_step(&before, &change, phase), "{change:?} made it {phase:?}");
                let is_late = before.state().expires_at().is_some_and(|end| end <= now);
                prop_assert_eq!(is_late, matches!(change, Change::Expire));
            }
            prop_assert_eq!(task.request.digest, before.request.digest);
            prop_assert!(task.is_erased() || task.request == before.request);
            prop_assert!(task.timeline().is_sorted_by_key(|status| status.at));

            // Only what was sealed reaches its recipient, and only a verdict can be spent, once.
            prop_assert!(arrival.is_none() || task.answer_by().is_some());
            prop_assert!(redemption.is_none() || phase == Phase::Sealed);
            prop_assert!(before.progress.redemption.iter().all(|first| Some(first) == redemption.as_ref()));
            if replies.len() > before.progress.replies.len() {
                prop_assert!(phase == Phase::Completed && !task.is_reply() && !task.is_erased());
                prop_assert!(task.answer_by().is_some_and(|end| now < end));
                prop_assert_eq!(task.clone().apply(change, now), Ok(None));
            }
            let stored = serde_json::to_string(&task.progress).unwrap();
            prop_assert_eq!(&serde_json::from_str::<Progress>(&stored).unwrap(), &task.progress);
        }
    }
}
