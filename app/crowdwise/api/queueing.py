"""Requests for one project wait for their turn here, holding no thread and no connection.

They would wait for the project's lock anyway. In the database that costs CPU, and a project that
is locked for long, as by an import, would use up the threads that other projects need.
"""

from collections.abc import Callable
from typing import Annotated, Concatenate, ParamSpec, TypeVar
from weakref import WeakValueDictionary

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, Request
from sqlalchemy import Connection

from crowdwise.db.database import Database

Given = ParamSpec("Given")
Result = TypeVar("Result")

# The second has its connection ready by the time that the first lets go.
_AT_ONCE = 2


class Queues:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._turns: WeakValueDictionary[int | None, CapacityLimiter] = WeakValueDictionary()

    async def write(
        self,
        project_id: int | None,
        service: Callable[Concatenate[Connection, Given], Result],
        *arguments: Given.args,
        **options: Given.kwargs,
    ) -> Result:
        def transaction() -> Result:
            with self._database.write() as db:
                return service(db, *arguments, **options)

        if (turn := self._turns.get(project_id)) is None:
            turn = self._turns[project_id] = CapacityLimiter(_AT_ONCE)
        return await to_thread.run_sync(transaction, limiter=turn)


async def _queues(request: Request) -> Queues:
    queues: Queues = request.app.state.queues
    return queues


InTurn = Annotated[Queues, Depends(_queues)]
