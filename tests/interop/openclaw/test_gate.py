"""A real `exec` leaves a line in a file each time that it runs."""

import json

import pytest

from harness.model import Call, deferred
from harness.process import until


class Trace:
    def __init__(self, file):
        self.file, self.name = file, str(file)
        self.call = Call("exec", {"command": f"echo ran >> {file}"})

    def runs(self):
        return self.file.read_text().count("ran") if self.file.exists() else 0


@pytest.fixture
def trace(tmp_path):
    return Trace(tmp_path / "trace")


def test_a_held_call_leaves_no_trace_and_runs_once_when_approved(openclaw, gateway, model, trace):
    turn = openclaw.start(model.script(trace.call))
    hold = gateway.held(trace.name)
    assert hold["sender"] == "main"
    assert hold["parts"] == [{"data": {"tool": "exec", "args": trace.call.args}}]
    # A whole other turn gives the held one time to run, if it were going to.
    assert "HOLD_888" not in openclaw.run(model.script(Call("agents_list", {})))[0]
    assert (trace.runs(), turn.done()) == (0, False)

    gateway.approve(hold["id"])
    turn.result()
    assert trace.runs() == 1
    assert gateway.operator("GET", f"tasks/{hold['id']}")["redeemedAt"]


def test_a_rejected_call_never_runs_and_the_model_reads_why(openclaw, gateway, model, trace):
    turn = openclaw.start(model.script(trace.call))
    gateway.operator("POST", f"tasks/{gateway.held(trace.name)['id']}/reject", {"reason": "No way"})
    (result,) = turn.result().results
    assert "VOID" in result
    assert "> No way" in result
    assert trace.runs() == 0


def test_a_rule_voids_a_call_without_asking_anyone(openclaw, model, tmp_path):
    trace = Trace(tmp_path / "forbidden")
    (result,) = openclaw.run(model.script(trace.call))
    assert "VOID" in result
    assert "Not on a Friday." in result
    assert trace.runs() == 0


def test_a_call_that_stopped_waiting_joins_its_hold_and_uses_it_once(
    openclaw, gateway, model, trace
):
    results = openclaw.run(model.script(trace.call, trace.call), "hasty")
    hold = gateway.held(trace.name)
    assert hold["sender"] == "hasty"
    assert [f"pending approval as task {hold['id']}" in it for it in results] == [True, True]

    gateway.approve(hold["id"])
    assert trace.runs() == 0
    _, again = openclaw.run(model.script(trace.call, trace.call), "hasty")
    assert trace.runs() == 1
    assert gateway.held(trace.name)["id"] in again


def test_two_sessions_that_share_a_hold_need_an_approval_each(openclaw, gateway, model, trace):
    turns = [openclaw.start(model.script(trace.call))]
    first = gateway.held(trace.name)["id"]
    second_script = model.script(trace.call)
    turns.append(openclaw.start(second_script))
    until("the second turn", lambda: second_script.turns)

    gateway.approve(first)
    second = gateway.held(trace.name)["id"]
    until("one turn to end", lambda: any(turn.done() for turn in turns))
    assert trace.runs() == 1
    gateway.approve(second)
    assert [turn.result().turns for turn in turns] == [1, 1]
    assert trace.runs() == 2


def test_a_deferred_tool_is_asked_about_once_under_its_own_name(openclaw, gateway, model):
    turn = openclaw.start(model.script(deferred("sessions_list", search="doubtful-search")))
    hold = gateway.held("doubtful-search")
    assert hold["parts"][0]["data"]["tool"] == "sessions_list"
    gateway.approve(hold["id"])
    assert '"sessions"' in turn.result().results[0]


def test_allowing_code_mode_does_not_allow_the_shell(openclaw, gateway, model, trace):
    cell = Call("exec", {"code": f"return await exec({json.dumps(trace.call.args)});"})
    standing = {"standing": {"scope": "tool", "uses": 2}}
    turn = openclaw.start(model.script(cell), "coder")
    wrapper = gateway.held("return await")
    gateway.operator("POST", f"tasks/{wrapper['id']}/approve", standing)

    def get_holds():
        return [it for it in gateway.operator("GET", "holds")["holds"] if it["sender"] == "coder"]

    until("the shell call's verdict", lambda: trace.runs() or get_holds())
    assert trace.runs() == 0
    (shell,) = get_holds()
    assert wrapper["parts"][0]["data"]["tool"] == "code_mode_exec"
    shell_call = shell["parts"][0]["data"]
    assert (shell_call["tool"], shell_call["args"]["command"]) == (
        "exec",
        trace.call.args["command"],
    )
    gateway.operator("POST", f"tasks/{shell['id']}/approve", standing)
    turn.result()
    assert trace.runs() == 1

    # Each tool now has a standing approval of its own.
    openclaw.run(model.script(cell), "coder")
    assert (trace.runs(), get_holds()) == (2, [])


def test_an_outage_blocks_new_calls_and_a_held_one_outlasts_it(openclaw, host, model, trace):
    sealed = deferred("agents_list")
    assert "hasty" in openclaw.run(model.script(sealed), "hasty")[0]
    turn = openclaw.start(model.script(trace.call))
    hold = host.gateway.held(trace.name)

    with host.stopped():
        results = openclaw.run(model.script(trace.call, sealed), "hasty")
        assert ["cannot reach the gateway" in result for result in results] == [True, True]
    assert (trace.runs(), turn.done()) == (0, False)

    host.gateway.approve(hold["id"])
    turn.result()
    assert trace.runs() == 1


def test_a_halt_stops_a_call_that_was_already_approved(openclaw, gateway, model, trace):
    openclaw.run(model.script(trace.call), "hasty")
    gateway.approve(gateway.held(trace.name)["id"])
    gateway.operator("POST", "halt", {})
    try:
        assert "halted" in openclaw.run(model.script(trace.call), "hasty")[0]
    finally:
        gateway.operator("POST", "resume")
    assert trace.runs() == 0


def test_the_skills_are_offered_and_the_agent_can_ask_the_judge(openclaw, model):
    script = model.script(*(deferred("aaa_ask", text=f"{it} a plan") for it in ("allow", "forbid")))
    allowed, forbidden = openclaw.run(script)
    assert "SEAL (task aaa-" in allowed
    assert "VOID (task aaa-" in forbidden
    assert "aaa-ask" in script.history
    assert "aaa-chat" in script.history
