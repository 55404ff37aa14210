"""A project's tasks and answers wait for their turn here, and those that waited share a commit.

Python runs one thread at a time, so a second transaction of the same project was measured to add
only round trips. And a project that is locked for long would use up the threads and connections
that other projects need. Other servers' transactions run beside this one's.
"""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar, TypeVarTuple

from cachetools import LRUCache
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from sqlalchemy import Connection
from sqlalchemy.exc import IntegrityError, OperationalError
from starlette.exceptions import HTTPException

from crowdwise import policy
from crowdwise.api.guard import GuardedRoute
from crowdwise.db import locks
from crowdwise.db.database import Database
from crowdwise.errors import RefusalError
from crowdwise.services.accounts import tokens
from crowdwise.services.accounts.tokens import Caller
from crowdwise.services.common.sharing import NotAloneError
from crowdwise.services.work import side_by_side

Given = TypeVarTuple("Given")
Result = TypeVar("Result")

# Limits latency: every call in a batch, and every other writer, waits for the whole batch.
_MOST_IN_A_COMMIT = 8
# Each project that is being served takes one.
_THREADS = 40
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
        # Their own, so that slow reports cannot use them up.
        self._threads = ThreadPoolExecutor(_THREADS)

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
                outcomes = await asyncio.wrap_future(self._threads.submit(self._commit, calls))
                for call, outcome in zip(calls, outcomes, strict=True):
                    _resolve(call.reply, outcome)
        finally:
            del self._by_project[project_id]

    def _commit(self, calls: Sequence[_Call]) -> list[object]:
        """Each call's result or error."""
        try:
            return self._side_by_side(calls) or self._alone(calls)
        except Exception as error:
            if len(calls) == 1 or isinstance(error, OperationalError):
                return [error] * len(calls)
        # One of them was refused, which must not undo the others.
        return [self._commit([call])[0] for call in calls]

    def _side_by_side(self, calls: Sequence[_Call]) -> list[object] | None:
        """None if they need the project's lock to themselves."""
        project_id = calls[0].caller.project_id
        annotator_ids = [call.caller.annotator_id for call in calls if call.caller.annotator_id]
        if self._database.is_sqlite or project_id is None or len(annotator_ids) < len(calls):
            return None
        with (
            suppress(NotAloneError, IntegrityError),
            self._database.write(locks.sharing(project_id, annotator_ids)) as db,
            side_by_side.working(db, project_id),
        ):
            return _run(db, calls)
        return None

    def _alone(self, calls: Sequence[_Call]) -> list[object]:
        with self._database.write() as db:
            return _run(db, calls)


def _run(db: Connection, calls: Sequence[_Call]) -> list[object]:
    tokens.confirm(db, [call.caller for call in calls])
    return [call.work(db) for call in calls]


def _resolve(reply: asyncio.Future[Any], outcome: object) -> None:
    if reply.cancelled():
        return
    if isinstance(outcome, Exception):
        reply.set_exception(outcome)
    else:
        reply.set_result(outcome)


def of(request: Request) -> tuple[Queues, Caller]:
    """As dependencies, these would take a twentieth of a request's time."""
    return request.app.state.queues, request.state.caller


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
