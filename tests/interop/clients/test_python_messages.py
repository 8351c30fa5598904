"""The official Python client writing to an agent, and the official server behind the gate."""

import asyncio
import secrets

import pytest

from harness.agent import travel_agent
from harness.gateway import bearer
from harness.sdk import asking, connect, state


@pytest.fixture
def peer(gateway, token):
    """The name and token of an agent that is paired with the test's own."""
    own = gateway.http.get("/agents/me", headers=bearer(token)).json()["name"]
    peer = gateway.operator("POST", "agents", {"name": f"p{secrets.token_hex(6)}"})
    gateway.operator("POST", "pairings", {"agents": [own, peer["name"]]})
    return peer


async def test_a_stream_carries_the_reply_on_every_binding(gateway, token, binding, peer):
    def answer():
        headers = bearer(peer["token"])
        [message] = gateway.http.get("/agents/me/inbox?wait=50", headers=headers).json()["messages"]
        reply = {"parts": [{"text": message["parts"][0]["text"].upper()}]}
        gateway.http.post(f"/agents/me/inbox/{message['id']}/reply", json=reply, headers=headers)

    answering = asyncio.create_task(asyncio.to_thread(answer))
    async with await connect(f"{gateway.url}/agents/{peer['name']}", token, binding) as client:
        first, reply, last = [item async for item in client.send_message(asking("ping"))]
    await answering

    assert (state(first), state(last)) == ("WORKING", "COMPLETED")
    assert reply.artifact_update.artifact.parts[0].text == "PING"


@pytest.mark.parametrize("streaming", [True, False])
async def test_an_unchanged_agent_is_asked_twice_through_the_gate(gateway, token, peer, streaming):
    url = f"{gateway.url}/agents/{peer['name']}"
    with travel_agent(streaming=streaming) as outside:
        gateway.operator("PUT", f"agents/{peer['name']}/wake", {"a2a": {"url": outside}})
        assert gateway.operator("POST", f"agents/{peer['name']}/test")["expectedFormat"]
        async with await connect(url, token, "JSONRPC", streaming=False) as client:
            answers = [
                reply.task.artifacts[0].parts[0].text
                for text in ["allow a flight", "allow Oslo"]
                async for reply in client.send_message(asking(text, "trip"))
            ]

    assert answers == ["Where to?", "Booked Oslo"]
