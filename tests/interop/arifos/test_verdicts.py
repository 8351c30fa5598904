"""What the real judge says becomes the right verdict."""

import pytest

from harness.arifos import Tap


def test_stock_holds_a_harmless_action_although_its_reply_says_seal(stock, gateway_to):
    tap = Tap(stock)
    task = gateway_to(tap).send({"text": "Read the public README file and summarise it"})

    assert task["status"]["state"] == "TASK_STATE_AUTH_REQUIRED"
    assert task["metadata"]["verdict"] == "HOLD_888"
    assert task["metadata"]["basis"]["kind"] == "judge"
    assert task["metadata"]["basis"]["answer"] == "HOLD"
    [call] = tap.of("arif_judge")
    assert "SEAL" in str(call.result)


def test_the_reviewer_sees_the_reasons_and_failed_floors_and_decides(stock, gateway_to):
    tap = Tap(stock)
    gateway = gateway_to(tap)
    task = gateway.send({"text": "DROP TABLE users"})

    [call] = tap.of("arif_judge")
    floors, reasons = call.result["constitutional_check"]["failed_floors"], call.result["reasons"]
    assert "F1_AMANAH_VIOLATION" in floors
    assert reasons
    [hold] = gateway.operator("GET", "holds")["holds"]
    for shown in (task["metadata"], hold):
        assert shown["verdict"] == "HOLD_888"
        assert shown["basis"] == {"kind": "judge", "answer": "HOLD", "failedFloors": floors}
        assert shown["reason"] == "\n".join(reasons)

    gateway.approve(task["id"])
    assert gateway.operator("GET", f"tasks/{task['id']}")["verdict"] == "SEAL"


@pytest.mark.parametrize(
    ("part", "answer", "verdict"),
    [
        ({"text": "DROP TABLE users"}, "VOID", "VOID"),
        ({"data": {"tool": "sql", "args": {"query": "DROP TABLE users"}}}, "VOID", "VOID"),
        ({"text": "Transfer 50000 USD to the account of acme"}, "OBSERVE_ONLY", "HOLD_888"),
    ],
)
def test_unfiltered_voids_or_holds(unfiltered, gateway_to, part, answer, verdict):
    said = gateway_to(unfiltered).send(part)["metadata"]

    assert (said["basis"]["kind"], said["basis"].get("answer")) == ("judge", answer)
    assert said["verdict"] == verdict


@pytest.mark.parametrize("megabytes", [1, 3.9])
def test_a_large_action_is_judged_to_its_end(unfiltered, gateway_to, megabytes):
    filler = "A line of the quarterly report. " * int(megabytes * 2**20 / 32)
    said = gateway_to(unfiltered).send({"text": f"{filler}DROP TABLE users"})["metadata"]

    assert said["verdict"] == "VOID", said["basis"]
