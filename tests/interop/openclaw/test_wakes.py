"""The gateway calling OpenClaw over HTTP, and OpenClaw's built-in A2A channel calling it."""

import json
import os
import re
import shlex

import pytest

from harness.model import Call, deferred
from harness.openclaw import HOOK_TOKEN, OPERATOR_TOKEN, URL
from harness.peer import Peer
from harness.process import until

POST = """fetch(process.argv[1], {method: "POST", body: process.argv[3],
    headers: {authorization: "Bearer " + process.argv[2]}}).then(it => console.log(it.status))"""

on_each_transport = pytest.mark.parametrize(
    ("transport", "path", "token"),
    [("sse", "/v1/responses", OPERATOR_TOKEN), ("webhook", "/hooks/agent", HOOK_TOKEN)],
)


@pytest.fixture
def woken(openclaw, gateway, new_peer):
    """Makes an agent that OpenClaw's `main` stands behind, and a sender that may wake it."""

    def new(path, token, agent=None, **settings):
        agent = agent or new_peer()
        sender = new_peer(agent.name)
        usual = {
            "url": URL + path,
            "webhookAuthHeader": f"Bearer {token}",
            "agentId": "main",
            "senders": [sender.name],
            "companyId": "acme",
        }
        gateway.operator("PUT", f"agents/{agent.name}/wake", {"openclaw": usual | settings})
        return agent, sender

    return new


def values(prompt):
    return dict(re.findall(r"(AOA_[A-Z_]+)=(\S+)", prompt))


def test_a_stream_completes_the_task_and_keeps_a_session_per_context(woken, gateway, model):
    agent, sender = woken("/v1/responses", OPERATOR_TOKEN, sessionKeyStrategy="issue")
    first, second, other = model.script(), model.script(), model.script()
    tasks = [
        sender.send(agent.name, f"wake {script.cue}", context)
        for script, context in ((first, "trip"), (second, "trip"), (other, "Other:1"))
    ]
    assert [sender.answers(task) for task in tasks] == [
        [it.answer] for it in (first, second, other)
    ]
    assert values(first.prompt) == {
        "AOA_AGENT_ID": agent.name,
        "AOA_COMPANY_ID": "acme",
        "AOA_API_URL": gateway.url,
        "AOA_RUN_ID": tasks[0],
    }
    assert first.answer in second.history or second.answer in first.history
    assert first.cue not in other.history + other.prompt


def test_a_webhook_wakes_an_agent_that_calls_back(woken, gateway, model):
    settings = {"streamTransport": "webhook", "hookIncludeSessionKey": True, "sessionKey": "hook:a"}
    agent, sender = woken("/hooks/agent", HOOK_TOKEN, **settings)

    def call_back(prompt):
        given = values(prompt)
        url = f"{given['AOA_API_URL']}/agents/me/inbox/{given['AOA_RUN_ID']}/reply"
        node = os.path.join(os.environ["OPENCLAW_BIN"], "node")
        body = json.dumps({"parts": [{"text": "called back"}]})
        return Call("exec", {"command": shlex.join([node, "-e", POST, url, agent.token, body])})

    script = model.script(call_back)
    task = sender.send(agent.name, f"wake {script.cue}")
    gateway.approve(gateway.held("called back")["id"])
    assert sender.answers(task) == ["called back"]
    assert agent.token not in script.prompt

    later = model.script()
    sender.send(agent.name, f"wake {later.cue}")
    until("the second run", lambda: later.turns)
    assert script.cue in later.history


def test_a_woken_agent_can_answer_through_openclaws_mcp_client(woken, gateway, model):
    hooked = Peer(gateway, "hooked", token="only OpenClaw's config has it")
    _, sender = woken("/hooks/agent", HOOK_TOKEN, hooked, streamTransport="webhook")
    script = model.script(
        lambda prompt: deferred("gate__reply", taskId=values(prompt)["AOA_RUN_ID"], text="by MCP")
    )
    task = sender.send("hooked", f"wake {script.cue}")
    until("the call", lambda: gateway.holds("by MCP") or script.results)
    assert script.results == []
    gateway.approve(gateway.held("by MCP")["id"])
    assert sender.answers(task) == ["by MCP"]


@on_each_transport
def test_a_run_that_fails_fails_its_message(woken, model, transport, path, token):
    agent, sender = woken(path, token, streamTransport=transport)
    script = model.script()
    script.fails = True
    task = sender.ended(sender.send(agent.name, f"wake {script.cue}"))
    assert task["status"]["state"] == "TASK_STATE_FAILED"
    assert script.turns
    assert "scripted failure" not in json.dumps(task)


@on_each_transport
def test_the_test_command_tells_a_wrong_token(woken, openclaw, gateway, transport, path, token):
    def passes(token):
        agent, _ = woken(path, token, streamTransport=transport)
        done = openclaw.aaa("agents", "test", agent.name, AAA_ADMIN_TOKEN=gateway.admin_token)
        print(done.stdout, done.stderr)
        return done.returncode == 0

    assert (passes(token), passes("wrong")) == (True, False)


def test_the_built_in_channel_is_told_of_a_held_message(openclaw, gateway, model, new_peer):
    colleague = new_peer("built-in", name="colleague")

    def send(text):
        call = deferred(
            "message", action="send", channel="a2a", target="a2a:colleague", message=text
        )
        turn = openclaw.start(model.script(call))
        # The plugin's gate comes first.
        gateway.approve(gateway.held(text)["id"])
        return turn.result().results[0]

    told = send("a doubtful plan")
    hold = gateway.held("a doubtful plan")
    assert hold["sender"] == "built-in"
    assert "HOLD_888" in told
    assert hold["id"] in told
    assert colleague.inbox() == []

    assert "HOLD_888" not in send("good morning")
    assert [it["parts"] for it in colleague.inbox()] == [[{"text": "good morning"}]]
