"""The official Python client: sending, getting, canceling and listing."""

import pytest
from a2a.client import A2AClientError
from a2a.types import (
    CancelTaskRequest,
    GetTaskRequest,
    ListTasksRequest,
    SubscribeToTaskRequest,
    TaskState,
)
from a2a.utils import errors

from harness.sdk import V1_BINDINGS, asking, connect, state


@pytest.mark.parametrize(
    ("text", "expected", "verdict"),
    [
        ("allow it", "COMPLETED", "SEAL"),
        ("forbid it", "REJECTED", "VOID"),
        ("deploy", "AUTH_REQUIRED", "HOLD_888"),
    ],
)
async def test_a_send_returns_the_verdict(client, send, text, expected, verdict):
    task = await send(asking(text))

    assert state(task) == expected
    assert task.status.message.parts[0].text.startswith(f"[888_JUDGE] {verdict} ")
    assert task.metadata["verdict"] == verdict
    assert task.history[0].parts[0].text == text
    assert await client.get_task(GetTaskRequest(id=task.id)) == task


async def test_a_held_task_is_canceled(client, send):
    task = await send(asking("deploy"))

    assert state(await client.cancel_task(CancelTaskRequest(id=task.id))) == "CANCELED"
    assert state(await client.get_task(GetTaskRequest(id=task.id))) == "CANCELED"


# 0.3 has no listing.
@pytest.mark.parametrize("binding", V1_BINDINGS)
async def test_tasks_are_listed_newest_first_by_page_and_filter(client, send):
    first = await send(asking("allow it", "one"))
    second = await send(asking("deploy", "one"))
    third = await send(asking("forbid it", "two"))

    async def listed(**filters):
        return list((await client.list_tasks(ListTasksRequest(**filters))).tasks)

    page = await client.list_tasks(ListTasksRequest(page_size=2))
    assert (list(page.tasks), page.total_size) == ([third, second], 3)
    assert await listed(page_size=2, page_token=page.next_page_token) == [first]
    assert await listed(context_id="one") == [second, first]
    assert await listed(status=TaskState.TASK_STATE_AUTH_REQUIRED) == [second]
    assert third in await listed(status_timestamp_after=third.status.timestamp)
    assert await listed(status_timestamp_after={"seconds": 2**33}) == []


async def test_errors_arrive_as_the_sdks_own_types(gateway, client, send):
    ended = await send(asking("allow it"))
    anothers = gateway.send({"text": "deploy"})["id"]
    empty = asking("")
    empty.message.ClearField("parts")

    for task_id in ("no-such-task", anothers):
        with pytest.raises(errors.TaskNotFoundError):
            await client.get_task(GetTaskRequest(id=task_id))
    with pytest.raises(errors.TaskNotCancelableError):
        await client.cancel_task(CancelTaskRequest(id=ended.id))
    with pytest.raises(errors.UnsupportedOperationError):
        await anext(client.subscribe(SubscribeToTaskRequest(id=ended.id)))
    with pytest.raises(errors.InvalidParamsError):
        await send(empty)
    with pytest.raises(errors.InvalidParamsError):
        await anext(client.send_message(empty))


@pytest.mark.parametrize("scheme", ["bearer", "apiKey"])
async def test_each_security_scheme_of_the_card_checks_the_token(gateway, token, binding, scheme):
    async with await connect(gateway.url, token, binding, scheme=scheme) as client:
        items = [item async for item in client.send_message(asking("allow it"))]
    assert state(items[-1]) == "COMPLETED"

    async with await connect(gateway.url, f"{token}x", binding, scheme=scheme) as client:
        with pytest.raises(A2AClientError, match=r"401|UNAUTHENTICATED"):
            await client.get_task(GetTaskRequest(id=items[0].task.id))
