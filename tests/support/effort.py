"""How much work the database does for a call: a count, so it is the same on any machine."""

from collections.abc import Callable
from tempfile import TemporaryFile
from typing import Any

from sqlalchemy import Connection, text

_ROWS_READ = text(
    "SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class "
    "WHERE relnamespace = 'public'::regnamespace"
)


def statements(db: Connection, service: Callable[..., Any], *arguments: object) -> tuple[Any, int]:
    """The service's result, and how many statements it sent."""
    driver = db.connection.driver_connection
    if db.dialect.name == "postgresql":
        with TemporaryFile("w+") as trace:
            driver.pgconn.trace(trace.fileno())
            try:
                result = service(db, *arguments)
            finally:
                driver.pgconn.untrace()
            trace.seek(0)
            return result, trace.read().count("\tCommandComplete\t")
    run = []
    driver.set_trace_callback(run.append)
    try:
        return service(db, *arguments), len(run)
    finally:
        driver.set_trace_callback(None)


def effort(db: Connection, service: Callable[..., Any], *arguments: object) -> tuple[Any, int]:
    """The service's result, and its cost.

    That is rows and index entries read on PostgreSQL, and tens of instructions on SQLite.
    """
    if db.dialect.name == "postgresql":
        before = db.scalar(_ROWS_READ)
        return service(db, *arguments), int(db.scalar(_ROWS_READ) - before)
    steps, driver = [], db.connection.driver_connection
    driver.set_progress_handler(lambda: steps.append(1), 10)
    try:
        return service(db, *arguments), len(steps)
    finally:
        driver.set_progress_handler(None, 0)
