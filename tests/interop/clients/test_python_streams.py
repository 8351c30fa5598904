"""The official Python client: streams, and its time limit."""

import asyncio

import httpx
import pytest
from a2a.client import A2AClientTimeoutError
from a2a.types import CancelTaskRequest, ListTasksRequest, SubscribeToTaskRequest

from harness.sdk import BINDINGS, asking, connect, read_until_held, state

LONGER_THAN_THE_IDLE_LIMIT = httpx.Client().timeout.read + 1.5


async def rest_of(stream):
    return [item async for item in stream]


@pytest.mark.parametrize(
    ("text", "expected"), [("allow it", "COMPLETED"), ("forbid it", "REJECTED")]
)
async def test_a_stream_starts_with_the_task_and_ends_with_the_verdict(client, text, expected):
    items = await rest_of(client.send_message(asking(text)))

    assert items[0].HasField("task")
    assert state(items[-1]) == expected


async def test_an_approval_arrives_on_a_stream_that_outlasted_the_idle_limit(gateway, token):
    async def scenario(binding):
        async with await connect(gateway.url, token, binding) as client:
            stream = client.send_message(asking("deploy"))
            task_id = await read_until_held(stream)
            rest = asyncio.create_task(rest_of(stream))
            await asyncio.wait([rest], timeout=LONGER_THAN_THE_IDLE_LIMIT)
            assert not rest.done(), f"{binding}: {rest}"
            gateway.approve(task_id)
            return [(state(item), item.status_update.metadata["verdict"]) for item in await rest]

    # All at once, to wait only once.
    outcomes = await asyncio.gather(*map(scenario, BINDINGS))
    assert outcomes == [[("COMPLETED", "SEAL")]] * len(BINDINGS)


async def test_a_subscriber_gets_the_task_and_then_the_approval(gateway, client, send):
    task = await send(asking("deploy"))
    stream = client.subscribe(SubscribeToTaskRequest(id=task.id))

    assert (await anext(stream)).task == task
    gateway.approve(task.id)
    assert [state(item) for item in await rest_of(stream)] == ["COMPLETED"]


async def test_a_cancel_ends_the_stream(client):
    stream = client.send_message(asking("deploy"))
    await client.cancel_task(CancelTaskRequest(id=await read_until_held(stream)))

    assert [state(item) for item in await rest_of(stream)] == ["CANCELED"]


async def test_unicode_line_separators_arrive_intact(client):
    text = "allow a\u2028b\u2029c\u0085d\r\n\ne"
    items = await rest_of(client.send_message(asking(text)))

    assert items[0].task.history[0].parts[0].text == text


async def test_a_slow_judge_times_out_a_plain_send_but_not_a_stream(gateway, judge, token):
    request = asking("allow it")
    async with (
        await connect(gateway.url, token, "JSONRPC") as streaming,
        await connect(gateway.url, token, "JSONRPC", streaming=False) as plain,
    ):
        judge.awake.clear()
        try:
            streamed = asyncio.create_task(rest_of(streaming.send_message(asking("forbid it"))))
            idle = asyncio.create_task(asyncio.wait([streamed], timeout=LONGER_THAN_THE_IDLE_LIMIT))
            with pytest.raises(A2AClientTimeoutError):
                await anext(plain.send_message(request))
            await idle
        finally:
            judge.awake.set()

        assert [state(item) for item in await streamed] == ["SUBMITTED", "REJECTED"]
        # The retry finds the first task, and makes no other.
        assert [state(item) for item in await rest_of(plain.send_message(request))] == ["COMPLETED"]
        assert (await plain.list_tasks(ListTasksRequest())).total_size == 2
