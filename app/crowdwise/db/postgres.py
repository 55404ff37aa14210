"""Connections to PostgreSQL that outlast its restarts, and work through a pooler.

A pooler in transaction mode lends a session for one transaction, so nothing may be left in one:
no setting, lock, cursor or temporary table.
"""

from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection
from sqlalchemy.exc import DisconnectionError, OperationalError

if TYPE_CHECKING:
    import psycopg

# Without these, a request to a machine that has vanished would wait for a quarter of an hour.
# A slow query is not cut off: the machine still answers the probes.
TIMEOUTS = {
    "connect_timeout": "3",
    "keepalives_idle": "2",
    "keepalives_interval": "1",
    "keepalives_count": "8",
    "tcp_user_timeout": "10000",
}


def begin(db: Connection, isolation: str, *settings: str, locking: str = "") -> None:
    """The settings last for this transaction. They and the locks share its first round trip."""
    steps = [f"BEGIN ISOLATION LEVEL {isolation}", *(f"SET LOCAL {each}" for each in settings)]
    steps.append(locking)
    driver: Any = db.connection.driver_connection
    if not db.in_transaction():
        db.begin()
    # Past psycopg's cursors, which would first send a BEGIN of their own.
    if refusal := driver.pgconn.exec_("; ".join(steps).encode()).error_message:
        db.invalidate()
        raise OperationalError(None, None, ConnectionError(refusal.decode(errors="replace")))


def roll_back(db: Connection) -> None:
    """Ahead of psycopg, which would also drop every statement that it has prepared."""
    driver: Any = None if db.invalidated else db.connection.driver_connection
    if driver and driver.info.transaction_status.name in ("INTRANS", "INERROR"):
        driver.pgconn.exec_(b"ROLLBACK")


def adapt_to_pooler(connection: "psycopg.Connection[Any]", _: object) -> None:
    """Prepared statements stay in a session. A pooler shows by the process id that it makes up."""
    serving = connection.execute("SELECT pg_backend_pid()").fetchone()
    connection.rollback()
    if serving != (connection.info.backend_pid,):
        connection.prepare_threshold = None


def refuse_if_closed(connection: "psycopg.Connection[Any]", *_pool_details: object) -> None:
    """The pool then opens another. This reads only what has arrived, so it costs no round trip."""
    try:
        # The server's last message may come before the end of the stream.
        for _ in range(2):
            connection.pgconn.consume_input()
    except connection.OperationalError as error:
        raise DisconnectionError(str(error)) from error
