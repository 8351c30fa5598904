"""`aaa chat` and `aaa dm` among the agents that `aaa openclaw install` has registered."""

import json
import os

from harness.model import Call
from harness.process import until


def run(openclaw, *arguments):
    done = openclaw.aaa(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_a_session_has_its_answers_and_one_that_is_not_waited_for_wakes_the_asker(openclaw, model):
    def chat(*arguments):
        return run(openclaw, "chat", *arguments, "--as", "hasty")

    assert [agent["reachable"] for agent in chat("get-agents")["agents"]] == ["yes", "you", "yes"]
    session = chat("new-session", "main", "Plans")["sessionId"]
    first, reading = model.script(), model.script()
    second = model.script(answer=reading.cue)
    (reply,) = chat("message", session, first.cue, "--timeout", "2m")["replies"]
    assert reply["parts"] == [{"text": first.answer}]

    asked = chat("message", session, second.cue, "--parent-session-id", session)["message"]["id"]
    until("the reply to be read", lambda: reading.turns)
    assert first.answer in second.history
    assert f"This answers your message {asked}" in reading.prompt
    said = [line["incomingMessage"] for line in chat("get-session", session)["messages"]]
    assert said == [first.answer, second.answer]
    (reply,) = run(openclaw, "dm", "get", asked, "--as", "hasty")["replies"]
    assert reply["parts"] == [{"text": second.answer}]


def test_in_an_agents_shell_aaa_is_that_agent_in_any_folder(openclaw, gateway, model):
    program = os.environ["AAA_BIN"]
    command = f"cd /; {program} chat new-session main anywhere; {program} ask 'allow a plan'"
    call = Call("exec", {"command": command})
    openclaw.run(model.script(call), "hasty")
    gateway.approve(gateway.held("new-session main anywhere")["id"])
    (result,) = openclaw.run(model.script(call), "hasty")
    assert '"owner":"hasty"' in result
    assert "SEAL" in result
