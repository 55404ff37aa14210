"""PostgreSQL's advisory locks, each held until the commit. SQLite has one writer, and needs none.

A project's lock is one of these because they are granted in order. With a row's lock, those who
share it could keep out for ever a writer who needs it alone.
"""

from collections.abc import Iterable
from enum import IntEnum
from typing import Any

from sqlalchemy import Boolean, Connection, literal_column, select
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

_KEYS = 2**31


class Lock(IntEnum):
    """With an id, a lock's key."""

    CLAIMS = 1
    FEED = 2
    PROJECT = 3
    ANNOTATOR = 4


class _Taken(FunctionElement[bool]):
    type = Boolean()
    inherit_cache = True


@compiles(_Taken, "sqlite")
def _taken_on_sqlite(element: _Taken, compiler: SQLCompiler, **options: Any) -> str:
    return "1"


@compiles(_Taken, "postgresql")
def _taken_on_postgres(element: _Taken, compiler: SQLCompiler, **options: Any) -> str:
    kind, row_id = (compiler.process(each, **options) for each in element.clauses)
    # As a subquery it is run once, before any row is read or locked.
    return f"((SELECT pg_advisory_xact_lock({kind}, mod({row_id}, {_KEYS})::integer)) IS NOT NULL)"


def taken(lock: Lock, row_id: Any) -> FunctionElement[bool]:
    """A condition that waits for the lock, and then holds."""
    return _Taken(literal_column(str(lock.value)), row_id)


def take(db: Connection, lock: Lock, row_id: int) -> None:
    db.execute(select(taken(lock, row_id)))


def sharing(project_id: int, annotator_ids: Iterable[int]) -> str:
    """SQL that waits for a share in a project's lock, and for these annotators' own, in order."""
    keys = sorted({each % _KEYS for each in annotator_ids})
    own = (f"pg_advisory_xact_lock({Lock.ANNOTATOR}, {key})" for key in keys)
    shared = f"pg_advisory_xact_lock_shared({Lock.PROJECT}, {project_id % _KEYS})"
    return f"SELECT {', '.join([shared, *own])}"
