"""A project's tasks and answers wait for their turn here, and those that waited share a commit.

They would wait for the project's lock anyway. In the database that costs CPU, and a project that
is locked for long, as by an import, would use up the threads that other projects need.
"""

import asyncio
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Concatenate, NamedTuple, ParamSpec, TypeVar

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import Connection
from sqlalchemy.exc import OperationalError

from crowdwise.db.database import Database

Given = ParamSpec("Given")
Result = TypeVar("Result")

# The first of them waits for the last, and other writers for them all.
_MOST_IN_A_COMMIT = 8


class _Call(NamedTuple):
    work: Callable[[Connection], Any]
    reply: asyncio.Future[Any]


class Queues:
    def __init__(self, database: Database) -> None:
        self._database = database
        # The loop itself holds no reference to a task.
        self._lines: dict[int | None, tuple[list[_Call], asyncio.Task[None]]] = {}

    async def write(
        self,
        project_id: int | None,
        service: Callable[Concatenate[Connection, Given], Result],
        *arguments: Given.args,
        **options: Given.kwargs,
    ) -> Result:
        """Returns after the commit. `service` may be run, rolled back and run again."""
        reply: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        if project_id not in self._lines:
            self._lines[project_id] = [], asyncio.create_task(self._serve(project_id))
        waiting, _ = self._lines[project_id]
        waiting.append(_Call(lambda db: service(db, *arguments, **options), reply))
        return await reply

    async def _serve(self, project_id: int | None) -> None:
        waiting, _ = self._lines[project_id]
        try:
            while calls := waiting[:_MOST_IN_A_COMMIT]:
                del waiting[: len(calls)]
                outcomes = await run_in_threadpool(self._commit, calls)
                for call, outcome in zip(calls, outcomes, strict=True):
                    _tell(call.reply, outcome)
        finally:
            del self._lines[project_id]

    def _commit(self, calls: Sequence[_Call]) -> list[object]:
        """Each call's result or error."""
        try:
            with self._database.write() as db:
                return [call.work(db) for call in calls]
        except Exception as error:
            if len(calls) == 1 or isinstance(error, OperationalError):
                return [error] * len(calls)
        # One of them was refused, which must not undo the others.
        return [self._commit([call])[0] for call in calls]


def _tell(reply: asyncio.Future[Any], outcome: object) -> None:
    if reply.cancelled():
        return
    if isinstance(outcome, Exception):
        reply.set_exception(outcome)
    else:
        reply.set_result(outcome)


async def _queues(request: Request) -> Queues:
    queues: Queues = request.app.state.queues
    return queues


InTurn = Annotated[Queues, Depends(_queues)]
