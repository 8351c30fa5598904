"""The gateway keeps one session with the real judge, and keeps it secret."""

import json
from concurrent.futures import ThreadPoolExecutor

from harness.arifos import Tap

HARMLESS = {"text": "What is the capital of France?"}


# With no valid session the judge says HOLD, so a VOID shows that it really judged.
# Each index is a distinct action: a repeated one gets its stored VOID with no judge call.
def build_destructive(index):
    return {"text": f"DROP TABLE users_{index}"}


def answer(task):
    basis = task["metadata"]["basis"]
    assert basis["kind"] == "judge", basis
    return basis["answer"]


def burst(gateway, parts):
    with ThreadPoolExecutor(len(parts)) as senders:
        return [answer(task) for task in senders.map(gateway.send, parts)]


def test_one_session_serves_many_sends(unfiltered, gateway_to):
    tap = Tap(unfiltered)
    gateway = gateway_to(tap)

    answers = [answer(gateway.send(build_destructive(index))) for index in range(20)]
    assert answers == ["VOID"] * 20
    [init] = tap.of("arif_init")
    used = [call.arguments["session_id"] for call in tap.of("arif_judge")]
    assert used == [init.result["session_id"]] * 20


def test_each_send_of_a_first_burst_gets_its_own_verdict_from_one_session(unfiltered, gateway_to):
    tap = Tap(unfiltered)
    parts = [part for index in range(12) for part in (build_destructive(index), HARMLESS)]

    assert burst(gateway_to(tap), parts) == ["VOID", "OBSERVE_ONLY"] * 12
    assert len(tap.of("arif_init")) == 1


def test_a_session_lost_in_a_restart_is_renewed_once(unfiltered, gateway_to):
    tap = Tap(unfiltered)
    gateway = gateway_to(tap)
    assert answer(gateway.send(build_destructive(0))) == "VOID"

    unfiltered.stop()
    unfiltered.start()

    assert burst(gateway, [build_destructive(index) for index in range(1, 9)]) == ["VOID"] * 8
    assert len(tap.of("arif_init")) == 2


def test_actions_are_held_while_the_judge_is_down_and_judged_once_it_is_back(
    unfiltered, gateway_to
):
    gateway = gateway_to(unfiltered)
    assert answer(gateway.send(build_destructive(0))) == "VOID"

    unfiltered.stop()
    try:
        meanwhile = gateway.send(build_destructive(1))["metadata"]
    finally:
        unfiltered.start()

    assert meanwhile["verdict"] == "HOLD_888"
    assert meanwhile["basis"] == {"kind": "judge_unavailable", "cause": "unreachable"}
    assert answer(gateway.send(build_destructive(2))) == "VOID"


def test_the_session_is_in_no_log_and_no_reply(stock, gateway_to):
    tap = Tap(stock)
    gateway = gateway_to(tap, RUST_LOG="trace")
    tasks = [gateway.send(part) for part in (build_destructive(0), HARMLESS)]
    reviewed = [gateway.operator("GET", f"tasks/{task['id']}") for task in tasks]

    assert [answer(task) for task in tasks] == ["HOLD", "HOLD"]
    assert "TRACE" in gateway.log()
    [init] = tap.of("arif_init")
    # The id opens the session as well as the token does.
    for secret in (init.result["session_token"], init.result["session_id"]):
        assert secret in str(tap.of("arif_judge")[0].result), "the judge no longer echoes it"
        assert secret not in gateway.log()
        assert secret not in json.dumps([tasks, reviewed])
