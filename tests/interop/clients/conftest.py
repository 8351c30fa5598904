import pytest

from harness.sdk import BINDINGS, connect


@pytest.fixture(params=BINDINGS)
def binding(request):
    return request.param


@pytest.fixture
async def client(gateway, token, binding):
    """The official Python client, which streams by default."""
    async with await connect(gateway.url, token, binding) as client:
        yield client


@pytest.fixture
async def send(gateway, token, binding):
    """Sends without a stream, and gives the task."""
    async with await connect(gateway.url, token, binding, streaming=False) as client:

        async def send(request):
            [reply] = [reply async for reply in client.send_message(request)]
            return reply.task

        yield send
