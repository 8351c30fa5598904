"""The official Python client: push notifications."""

import pytest
from a2a.compat.v0_3 import types as v03
from a2a.types import (
    DeleteTaskPushNotificationConfigRequest,
    GetTaskPushNotificationConfigRequest,
    ListTaskPushNotificationConfigsRequest,
    StreamResponse,
    TaskPushNotificationConfig,
)
from a2a.utils.errors import TaskNotFoundError

from harness.proto import from_json, from_v03_json
from harness.sdk import asking, state

AUTHENTICATION = {"scheme": "Bearer", "credentials": "abc"}


def announced(delivery, binding):
    """The task's id and verdict, from a body that must parse strictly."""
    if binding == "0.3":
        task = from_v03_json(delivery["body"], v03.Task)
        assert task.status.state == v03.TaskState.completed
        return task.id, task.metadata["verdict"]
    item = from_json(delivery["body"], StreamResponse)
    assert delivery["headers"]["content-type"] == "application/a2a+json"
    assert state(item) == "COMPLETED"
    return item.status_update.task_id, item.status_update.metadata["verdict"]


async def test_a_config_is_created_read_listed_and_deleted(client, send, webhooks):
    task = await send(asking("deploy"))
    config = TaskPushNotificationConfig(
        task_id=task.id, url=webhooks.new(), token="t", authentication=AUTHENTICATION
    )

    created = await client.create_task_push_notification_config(config)
    assert created.id
    config.id = created.id
    assert created == config

    get = GetTaskPushNotificationConfigRequest(task_id=task.id, id=config.id)
    every = ListTaskPushNotificationConfigsRequest(task_id=task.id)
    assert await client.get_task_push_notification_config(get) == config
    assert (await client.list_task_push_notification_configs(every)).configs == [config]

    await client.delete_task_push_notification_config(
        DeleteTaskPushNotificationConfigRequest(task_id=task.id, id=config.id)
    )
    assert (await client.list_task_push_notification_configs(every)).configs == []
    with pytest.raises(TaskNotFoundError):
        await client.get_task_push_notification_config(get)


async def test_an_approval_is_pushed_with_the_credentials(gateway, client, send, binding, webhooks):
    task, hook = await send(asking("deploy")), webhooks.new()
    await client.create_task_push_notification_config(
        TaskPushNotificationConfig(
            task_id=task.id, url=hook, token="t", authentication=AUTHENTICATION
        )
    )
    gateway.approve(task.id)

    delivery = webhooks.deliveries(hook, 1)[0]
    assert announced(delivery, binding) == (task.id, "SEAL")
    assert delivery["headers"]["authorization"] == "Bearer abc"
    assert delivery["headers"]["x-a2a-notification-token"] == "t"


async def test_a_config_can_come_with_the_send(send, binding, webhooks):
    request, hook = asking("allow it"), webhooks.new()
    request.configuration.task_push_notification_config.url = hook
    task = await send(request)

    assert announced(webhooks.deliveries(hook, 1)[0], binding) == (task.id, "SEAL")
