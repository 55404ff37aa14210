"""A project's tasks and answers wait for their turn here, and those that waited share a commit.

They would wait for the project's lock anyway. In the database that costs CPU, and a project that
is locked for long, as by an import, would use up the threads that other projects need.
"""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from typing import Annotated, Any, NamedTuple, TypeVar, TypeVarTuple

from cachetools import LRUCache
from fastapi import Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from sqlalchemy import Connection
from sqlalchemy.exc import OperationalError
from starlette.exceptions import HTTPException

from crowdwise import policy
from crowdwise.api.guard import GuardedRoute
from crowdwise.db.database import Database
from crowdwise.errors import RefusalError
from crowdwise.services.accounts import tokens
from crowdwise.services.accounts.tokens import Caller

Given = TypeVarTuple("Given")
Result = TypeVar("Result")

# Limits latency: every call in a batch, and every other writer, waits for the whole batch.
_MOST_IN_A_COMMIT = 8
_ANNOTATORS_REMEMBERED = 10_000


class _Call(NamedTuple):
    caller: Caller
    work: Callable[[Connection], Any]
    reply: asyncio.Future[Any]


class Queues:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.known_annotators: LRUCache[str, Caller] = LRUCache(_ANNOTATORS_REMEMBERED)
        # Each project's waiting calls and the task that runs them. asyncio keeps only a weak
        # reference to a task.
        self._by_project: dict[int | None, tuple[list[_Call], asyncio.Task[None]]] = {}

    async def write(
        self,
        caller: Caller,
        project_id: int | None,
        service: Callable[[Connection, *Given], Result],
        *arguments: *Given,
    ) -> Result:
        """Returns after the commit. `service` may be run, rolled back and run again."""
        reply: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        if project_id not in self._by_project:
            self._by_project[project_id] = [], asyncio.create_task(self._serve(project_id))
        waiting, _ = self._by_project[project_id]
        waiting.append(_Call(caller, lambda db: service(db, *arguments), reply))
        return await reply

    async def _serve(self, project_id: int | None) -> None:
        waiting, _ = self._by_project[project_id]
        try:
            while calls := waiting[:_MOST_IN_A_COMMIT]:
                del waiting[: len(calls)]
                outcomes = await run_in_threadpool(self._commit, calls)
                for call, outcome in zip(calls, outcomes, strict=True):
                    _resolve(call.reply, outcome)
        finally:
            del self._by_project[project_id]

    def _commit(self, calls: Sequence[_Call]) -> list[object]:
        """Each call's result or error."""
        try:
            with self._database.write() as db:
                tokens.confirm(db, [call.caller for call in calls])
                return [call.work(db) for call in calls]
        except Exception as error:
            if len(calls) == 1 or isinstance(error, OperationalError):
                return [error] * len(calls)
        # One of them was refused, which must not undo the others.
        return [self._commit([call])[0] for call in calls]


def _resolve(reply: asyncio.Future[Any], outcome: object) -> None:
    if reply.cancelled():
        return
    if isinstance(outcome, Exception):
        reply.set_exception(outcome)
    else:
        reply.set_result(outcome)


async def _queues(request: Request) -> Queues:
    queues: Queues = request.app.state.queues
    return queues


class QueuedRoute(GuardedRoute):
    """For a handler that writes through `Queues`, which check the token in their transaction.

    An annotator's token is cached, so later requests need no separate query to identify them.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def checked(request: Request) -> Response:
            try:
                return await handle(request)
            except (RefusalError, RequestValidationError, HTTPException):
                # A token that has been revoked gets 401, whatever else is wrong.
                if request.app.state.queues.known_annotators.pop(_key(request), None):
                    await self._admit(request)
                raise

        return checked

    async def _admit(self, request: Request) -> None:
        known, key = request.app.state.queues.known_annotators, _key(request)
        if key in known:
            request.state.caller = known[key]
            policy.check(request.app.state.database, known[key], self._wish(request))
            return
        await super()._admit(request)
        if not request.state.caller.is_manager:
            known[key] = request.state.caller


def _key(request: Request) -> str:
    return tokens.digest_of(request.headers.get("authorization", ""))


InTurn = Annotated[Queues, Depends(_queues)]
