"""The official Python A2A server on a Postgres store, completing every task at once."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from a2a.helpers import new_task_from_user_message, new_text_message
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_jsonrpc_routes
from a2a.server.tasks import DatabaseTaskStore
from a2a.types import AgentCard, TaskState, TaskStatus
from sqlalchemy import text
from sqlalchemy.ext.asyncio import create_async_engine
from starlette.applications import Starlette


class Sealer(AgentExecutor):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.message is not None
        task = new_task_from_user_message(context.message)
        verdict = new_text_message("[888_JUDGE] SEAL")
        task.status.CopyFrom(TaskStatus(state=TaskState.TASK_STATE_COMPLETED, message=verdict))
        await event_queue.enqueue_event(task)

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        pass


engine = create_async_engine(
    os.environ["DATABASE_URL"].replace("postgres", "postgresql+asyncpg", 1)
)
store = DatabaseTaskStore(engine)


@asynccontextmanager
async def lifespan(_: Starlette) -> AsyncIterator[None]:
    # Two workers would race to make the table.
    async with engine.begin() as connection:
        await connection.execute(text("SELECT pg_advisory_xact_lock(1)"))
        await store.initialize()
    yield


handler = DefaultRequestHandler(Sealer(), store, AgentCard(name="peer"))
app = Starlette(routes=create_jsonrpc_routes(handler, "/"), lifespan=lifespan)
