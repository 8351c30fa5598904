"""The official Python client on each binding, changed from its defaults only to choose one."""

from collections.abc import AsyncIterator

import grpc
from a2a.client import (
    AuthInterceptor,
    Client,
    ClientCallContext,
    ClientConfig,
    CredentialService,
    create_client,
)
from a2a.helpers import new_text_message
from a2a.types import Role, SendMessageRequest, StreamResponse, Task, TaskState

V1_BINDINGS = ["JSONRPC", "HTTP+JSON", "GRPC"]
BINDINGS = [*V1_BINDINGS, "0.3"]


class Credential(CredentialService):
    """The SDK learns from the card which header a scheme's token goes in."""

    def __init__(self, token: str, scheme: str) -> None:
        self._tokens = {scheme: token}

    async def get_credentials(
        self, security_scheme_name: str, context: ClientCallContext | None
    ) -> str | None:
        return self._tokens.get(security_scheme_name)


async def connect(
    url: str, token: str, binding: str, *, streaming: bool = True, scheme: str = "bearer"
) -> Client:
    older = binding == "0.3"
    config = ClientConfig(
        streaming=streaming,
        supported_protocol_bindings=[] if older else [binding],
        grpc_channel_factory=grpc.aio.insecure_channel,
    )
    return await create_client(
        url,
        config,
        [AuthInterceptor(Credential(token, scheme))],
        relative_card_path="/.well-known/agent.json" if older else None,
    )


def asking(text: str, context_id: str | None = None) -> SendMessageRequest:
    message = new_text_message(text, context_id=context_id, role=Role.ROLE_USER)
    return SendMessageRequest(message=message)


def state(item: Task | StreamResponse) -> str:
    """Without its prefix: `COMPLETED`."""
    if isinstance(item, StreamResponse):
        status = item.task.status if item.HasField("task") else item.status_update.status
    else:
        status = item.status
    return TaskState.Name(status.state).removeprefix("TASK_STATE_")


async def read_until_held(stream: AsyncIterator[StreamResponse]) -> str:
    """Gives the task's id, and leaves the stream open."""
    item = await anext(stream)
    task_id = item.task.id
    if state(item) == "SUBMITTED":
        item = await anext(stream)
    assert state(item) == "AUTH_REQUIRED"
    return task_id
