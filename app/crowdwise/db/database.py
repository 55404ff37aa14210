"""Connections and transactions, alike on SQLite and PostgreSQL."""

import json
import math
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from functools import partial

from sqlalchemy import Connection, create_engine, event, make_url
from sqlalchemy.exc import OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from crowdwise.db import disk, postgres, turns
from crowdwise.db.prepared import DriverErrors
from crowdwise.db.tables.codes import split_part

# Faults of the database, rather than of what was asked of it.
UNAVAILABLE = (OperationalError, PoolTimeoutError)
_JOB_QUEUED = "crowdwise_job_queued"
_SQLITE_BUSY_SECONDS = 60
_FULL_REMEMBERED_SECONDS = 3600
_WRITERS_CACHE_KIB = 16_000
STALL_SECONDS = 30
# Every query here is written to follow an index. PostgreSQL's statistics lag behind a project that
# has just been filled, and by them it would scan whole tables while holding the project's lock.
_PLANS_RULED_OUT = ("seqscan", "bitmapscan", "mergejoin")
# A disabled plan that cannot be avoided gets a cost high enough to trigger JIT compilation.
_PLANNING = (*(f"enable_{plan} = off" for plan in _PLANS_RULED_OUT), "jit = off")


def note_queued_job(db: Connection) -> None:
    """Notifies a worker once this transaction has committed."""
    db.info[_JOB_QUEUED] = True


class Database:
    def __init__(self, url: str, *, durable: bool = True) -> None:
        """`durable=False` is for a throwaway SQLite file, which no other process writes to."""
        address = make_url(url)
        self.is_sqlite = address.get_backend_name() == "sqlite"
        self.on_job_queued: Callable[[], None] = lambda: None
        self._found_full = -math.inf
        new_engine = partial(
            create_engine,
            address if self.is_sqlite else address.set(drivername="postgresql+psycopg"),
            connect_args=(
                # The driver's own BEGIN is off, so that each transaction can choose its kind.
                {"timeout": _SQLITE_BUSY_SECONDS, "isolation_level": None}
                if self.is_sqlite
                else postgres.TIMEOUTS | address.query
            ),
            # The connection last used has its statements prepared and its pages at hand.
            pool_use_lifo=True,
            hide_parameters=True,
            json_serializer=partial(json.dumps, ensure_ascii=False, separators=(",", ":")),
        )
        self.engine = new_engine(pool_size=5, max_overflow=10)
        self._writer_turn: AbstractContextManager[object] = nullcontext()
        self._next_in_line: Callable[[], AbstractContextManager[object]] = nullcontext
        if self.is_sqlite:
            # A write invalidates other connections' page caches, so all writes use one.
            self._writing = new_engine(pool_size=1, max_overflow=0)
            self._writer_turn = threading.Lock()
            if durable:
                self._next_in_line = partial(turns.next_in_line, address.database or "")
            for engine in (self.engine, self._writing):
                event.listen(engine, "connect", partial(_configure_sqlite, durable=durable))
            event.listen(self._writing, "connect", _enlarge_cache)
        else:
            self._writing = new_engine(pool_size=5, max_overflow=5)
            for engine in (self.engine, self._writing):
                event.listen(engine, "connect", postgres.adapt_to_pooler)
                event.listen(engine, "checkout", postgres.refuse_if_closed)
                event.listen(engine, "rollback", postgres.roll_back)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self.engine.connect() as db:
            if not self.is_sqlite:
                postgres.begin(db, "READ COMMITTED", *_PLANNING)
            yield db

    @contextmanager
    def single_query(self) -> Iterator[Connection]:
        """For a single query, which then needs no round trips to begin and to end."""
        with self.engine.connect() as db:
            yield db if self.is_sqlite else db.execution_options(isolation_level="AUTOCOMMIT")

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Reads that all see the same moment."""
        with self.engine.connect() as db:
            if self.is_sqlite:
                db.exec_driver_sql("BEGIN")
            else:
                postgres.begin(db, "REPEATABLE READ", *_PLANNING)
            yield db

    @contextmanager
    def write(self, locking: str = "") -> Iterator[Connection]:
        """Commits on leaving, or rolls back on an error. `locking` is from `locks.sharing`."""
        with self._writer_turn, self._giving_room_back(), self._writing.begin() as db:
            if self.is_sqlite:
                # Locks at once: upgrading a read to a write fails without waiting if busy.
                with self._next_in_line(), DriverErrors(db):
                    db.connection.cursor().execute("BEGIN IMMEDIATE")
            else:
                # A writer that freezes, or whose machine vanishes, would keep its locks for hours.
                stall = f"idle_in_transaction_session_timeout = '{STALL_SECONDS}s'"
                postgres.begin(db, "READ COMMITTED", *_PLANNING, stall, locking=locking)
            try:
                yield db
            finally:
                queued = not db.invalidated and db.info.pop(_JOB_QUEUED, False)
        if queued:
            self.on_job_queued()

    def disk_is_full(self) -> bool:
        with self.read() as db:
            full = disk.is_full(db)
        self._found_full = time.monotonic() if full else -math.inf
        return full

    def why_unavailable(self, error: Exception) -> str:
        if cause := disk.lack_of_room(error):
            self._found_full = time.monotonic()
            return cause
        # PostgreSQL stops when it has no room for its log, and can then tell nobody why.
        if time.monotonic() - self._found_full < _FULL_REMEMBERED_SECONDS:
            return "the database is unavailable, and its disk was full before that"
        return "the database is unavailable; try again shortly"

    @contextmanager
    def _giving_room_back(self) -> Iterator[None]:
        """SQLite's log would keep all the room that a write took before it found the disk full."""
        try:
            yield
        except OperationalError as error:
            if self.is_sqlite and disk.lack_of_room(error):
                file = self.engine.url.database or ""
                with suppress(sqlite3.Error), closing(sqlite3.connect(file, timeout=0.2)) as own:
                    own.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            raise

    def close(self) -> None:
        self.engine.dispose()
        self._writing.dispose()


def _configure_sqlite(connection: sqlite3.Connection, _: object, *, durable: bool) -> None:
    _switch_to_wal(connection)
    connection.execute("PRAGMA foreign_keys = ON")
    # SQLite's own lowers ASCII alone, so a search for "école" would miss "École".
    connection.create_function("lower", 1, lambda text: text and text.lower(), deterministic=True)
    connection.create_function("split_part", 3, split_part, deterministic=True)
    connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'OFF'}")


def _enlarge_cache(connection: sqlite3.Connection, _: object) -> None:
    connection.execute(f"PRAGMA cache_size = -{_WRITERS_CACHE_KIB}")


def _switch_to_wal(connection: sqlite3.Connection) -> None:
    # When two processes switch a new file at once, one fails without heeding the busy timeout.
    deadline = time.monotonic() + _SQLITE_BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
        else:
            return
