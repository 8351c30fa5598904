"""The official MCP client, with the handshake and with the protocol that has none."""

import asyncio
import json
from contextlib import asynccontextmanager

import httpx2
import jsonschema
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from harness.gateway import bearer
from harness.process import PATIENCE


@pytest.fixture(params=["legacy", "2026-07-28", "auto"])
def connect(request, gateway):
    @asynccontextmanager
    async def connect(token):
        async with httpx2.AsyncClient(headers=bearer(token), timeout=PATIENCE) as http:
            transport = streamable_http_client(f"{gateway.url}/mcp", http_client=http)
            async with Client(transport, mode=request.param) as client:
                yield client

    return connect


async def call(client, name, /, **arguments):
    """The blocks that a tool gives, for arguments that its own schema accepts."""
    [tool] = [tool for tool in (await client.list_tools()).tools if tool.name == name]
    jsonschema.validate(arguments, tool.input_schema)
    result = await client.call_tool(name, arguments)
    assert not result.is_error, result
    return [block.text for block in result.content]


def head(block):
    return json.loads(block.partition("\n")[0])


async def test_verdicts(connect, gateway, token):
    async with connect(token) as client:
        for text, verdict in [("allow it", "SEAL"), ("forbid it", "VOID")]:
            [task] = await call(client, "ask_verdict", text=text)
            assert head(task)["metadata"]["verdict"] == verdict

        args = {"chat": 2**70 + 1}
        [block] = await call(client, "ask_verdict", tool="post", args=args)
        held = head(block)
        assert held["metadata"]["verdict"] == "HOLD_888"
        shown = gateway.operator("GET", f"tasks/{held['id']}")
        assert shown["parts"] == [{"data": {"tool": "post", "args": args}}]

        [sealed], _ = await asyncio.gather(
            call(client, "get_task", taskId=held["id"], waitSeconds=50),
            asyncio.to_thread(gateway.approve, held["id"]),
        )
        assert head(sealed)["metadata"]["verdict"] == "SEAL"

        missing = await client.call_tool("get_task", {"taskId": "none"})
        assert missing.is_error
        assert "no such task" in missing.content[0].text


async def test_a_message_and_its_reply(connect, gateway):
    tokens = [gateway.new_agent(), gateway.new_agent()]
    names = [gateway.http.get("/agents/me", headers=bearer(t)).json()["name"] for t in tokens]
    gateway.operator("POST", "pairings", {"agents": names})
    async with connect(tokens[0]) as alice, connect(tokens[1]) as bob:
        [sent] = await call(alice, "send_message", to=names[1], text="/ping")
        [received] = await call(bob, "read_inbox", waitSeconds=50)
        assert head(received)["from"] == names[0]
        assert received.endswith("\n│ /ping")

        await call(bob, "reply", taskId=head(received)["taskId"], text="pong")
        task, reply = await call(alice, "get_task", taskId=head(sent)["id"], waitSeconds=50)
        assert head(task)["status"]["state"] == "TASK_STATE_COMPLETED"
        assert reply.endswith("\n│ pong")
