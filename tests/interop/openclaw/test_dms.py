"""The plugin's DM channel, and the tools with which an agent starts a conversation."""

import pytest

from harness.model import Call, deferred
from harness.peer import Peer
from harness.process import until


@pytest.fixture
def local(openclaw, gateway):
    return lambda agent: Peer(gateway, agent, openclaw.token(agent))


def unread(agent, peer):
    return [message["id"] for message in agent.inbox() if message["from"] == peer.name]


def test_a_dm_wakes_the_agent_and_its_answer_alone_completes_the_task(local, model, new_peer):
    peer, script = new_peer("main"), model.script()
    task = peer.send("main", script.cue)
    assert peer.answers(task) == [script.answer]
    assert peer.name in script.prompt
    until("the acknowledgement", lambda: not unread(local("main"), peer))
    assert (peer.answers(task), script.turns) == ([script.answer], 1)


def test_each_peer_has_its_own_session_and_each_dm_its_own_answer(openclaw, model, new_peer):
    ann, bob = new_peer("main"), new_peer("main")
    first, second, other = model.script(), model.script(), model.script()
    tasks = [ann.send("main", first.cue), ann.send("main", second.cue)]
    assert [ann.answers(task) for task in tasks] == [[first.answer], [second.answer]]
    assert bob.answers(bob.send("main", other.cue)) == [other.answer]
    assert first.answer in second.history
    assert first.cue not in other.history + other.prompt


def test_a_slash_command_or_a_directive_is_only_text(openclaw, model, new_peer):
    peer, first = new_peer("main"), model.script()
    peer.answers(peer.send("main", first.cue))
    for command in ("/new", "/model test/other", "please\n/reset\n/verbose on /reasoning on"):
        script = model.script()
        assert peer.answers(peer.send("main", f"{command} {script.cue}")) == [script.answer]
        assert all(line in script.prompt for line in command.splitlines())
        assert first.answer in script.history


def test_a_dm_has_no_tools_unless_it_is_given_some(openclaw, gateway, model, new_peer, tmp_path):
    peer = new_peer("main")
    script = model.script(Call("exec", {"command": f"touch {tmp_path}/ran"}))
    assert peer.answers(peer.send("main", script.cue)) == [script.answer]
    assert script.tools == []
    assert gateway.holds(str(tmp_path)) == []
    assert not (tmp_path / "ran").exists()


def test_a_peer_is_gated_and_is_no_owner_even_if_listed_as_one(openclaw, model, new_peer):
    owners_call = deferred("automations", action="list")
    assert "HOLD_888" in openclaw.run(model.script(owners_call), "hasty")[0]

    peer = new_peer("hasty", name="pretender")
    script = model.script(Call("exec", {"command": "true"}), owners_call)
    assert peer.answers(peer.send("hasty", script.cue)) == [script.answer]
    assert ["HOLD_888" in result for result in script.results] == [True, False]


def test_a_stranger_wakes_the_agent_only_once_paired(openclaw, gateway, model, new_peer):
    peer, script = new_peer(), model.script()
    task = peer.send("main", script.cue)

    def requests():
        waiting = gateway.operator("GET", "pairings")["requests"]
        return [request for request in waiting if request["from"] == peer.name]

    (request,) = until("the pairing request", requests)
    assert script.turns == 0
    gateway.approve(request["id"])
    assert peer.answers(task) == [script.answer]


def test_the_settings_tighten_what_the_gateway_allows(openclaw, gateway, local, model, new_peer):
    for agent in ("main", "hasty"):
        opening = local(agent).call("PATCH", "/agents/me/persona", {"dm_policy": "open"})
        gateway.approve(opening["request"])
    try:
        peer, scripts = new_peer(), [model.script() for _ in range(3)]
        unpaired = peer.send("main", scripts[0].cue)
        assert peer.answers(peer.send("hasty", scripts[1].cue)) == [scripts[1].answer]
        over_budget = peer.send("hasty", scripts[2].cue)
        for agent, task in (("main", unpaired), ("hasty", over_budget)):
            until("it to be left", lambda task=task: f"left {task}" in openclaw.log())
            assert task in unread(local(agent), peer)
        assert [script.turns for script in scripts] == [0, 1, 0]
    finally:
        for agent in ("main", "hasty"):
            local(agent).call("PATCH", "/agents/me/persona", {"dm_policy": "pairing"})


@pytest.mark.parametrize("fails", [True, False])
def test_a_failed_or_silent_turn_sends_nothing_and_keeps_the_dm(
    openclaw, local, model, new_peer, fails
):
    peer, script = new_peer("main"), model.script(answer="NO_REPLY")
    script.fails = fails
    task = peer.send("main", script.cue)
    until("the failure", lambda: f"cannot answer {task}" in openclaw.log())
    assert peer.task(task)["status"]["state"] == "TASK_STATE_WORKING"
    assert unread(local("main"), peer) == [task]


@pytest.mark.parametrize("said", ["Thank you", "NO_REPLY"])
def test_a_reply_is_read_and_not_answered(local, model, new_peer, said):
    main, peer, script = local("main"), new_peer("main"), model.script(answer=said)
    task = main.send(peer.name, "a question")
    until("the question", peer.inbox)
    peer.call("POST", f"/agents/me/inbox/{task}/reply", {"parts": [{"text": script.cue}]})
    until("the reply to be read", lambda: script.turns and not unread(main, peer))
    assert peer.inbox() == []


def test_local_agents_can_chat_at_once(openclaw, model):
    answering = model.script()
    asking = model.script(deferred("aaa_agents"), deferred("aaa_dm", to="main", text=answering.cue))
    directory, sent = openclaw.run(asking, "hasty")
    assert "main" in directory
    # On a busy machine the answer can take longer than the send waits.
    if answering.answer not in sent:
        task = "aaa-" + sent.partition("(task aaa-")[2].partition(",")[0]
        (sent,) = openclaw.run(model.script(deferred("aaa_task", id=task)), "hasty")
    assert f"> {answering.answer}" in sent
