"""What a read leaves behind: a token's last use, and the log's entry for an export."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context

from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from crowdwise.db.database import Database

_PATIENCE_SECONDS = 0.5
_writer = ThreadPoolExecutor(1, "footprints")
_log = logging.getLogger(__name__)


def leave(database: Database, write: Callable[[Connection], None]) -> None:
    """Reading must go on while a long import holds SQLite, and when the disk is full."""

    def run() -> None:
        try:
            with database.write() as db:
                write(db)
        except SQLAlchemyError:
            _log.exception("A token's use, or an export, could not be recorded")

    wait([_writer.submit(copy_context().run, run)], _PATIENCE_SECONDS)
