"""What a read leaves behind: a token's last use, and the log's entry for an export.

A thread of their own writes them, so that a read waits for no writer, and works on a full disk.
"""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import partial

from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from crowdwise.db.database import Database
from crowdwise.services.accounts import log, tokens

writer = ThreadPoolExecutor(1, "footprints")
# A token's use stays due until it is written, and every request meanwhile would queue it again.
_queued_uses: set[tuple[Database, int]] = set()
_log = logging.getLogger(__name__)


def token_used(database: Database, token_id: int) -> None:
    if (use := (database, token_id)) not in _queued_uses:
        _queued_uses.add(use)
        written = _leave(database, partial(tokens.note_use, token_id=token_id))
        written.add_done_callback(lambda _: _queued_uses.discard(use))


def exported(database: Database, project_id: int | None, what: str) -> None:
    _leave(database, partial(log.record, project_id=project_id, action="data.exported", what=what))


def _leave(database: Database, write: Callable[[Connection], None]) -> Future[None]:
    def run() -> None:
        try:
            with database.write() as db:
                write(db)
        except SQLAlchemyError:
            _log.exception("A token's use, or an export, could not be recorded")

    return writer.submit(copy_context().run, run)
