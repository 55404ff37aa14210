"""A full disk: telling it from other faults, and finding out whether there is room again."""

import errno
import sqlite3
from pathlib import Path
from shutil import disk_usage
from tempfile import TemporaryFile

from sqlalchemy import Connection
from sqlalchemy.exc import OperationalError

from crowdwise.errors import TooLargeError

FULL = "the database's disk is full; make room on it"
_OWN_FULL = "the disk for crowdwise's temporary files is full; make room on it"
_SQLITE_FULL = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE)
_POSTGRES_FULL = "53100"
_PROBE_KIB = 256


def lack_of_room(error: BaseException | None) -> str | None:
    """In words, if that is what led to this error."""
    if error is None:
        return None
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return _OWN_FULL
    if getattr(error, "sqlite_errorcode", None) in _SQLITE_FULL:
        return FULL
    if getattr(error, "sqlstate", None) == _POSTGRES_FULL:
        return FULL
    return lack_of_room(error.__cause__ or error.__context__)


def require_room(db: Connection, size: int) -> None:
    """Of SQLite, which cannot even delete rows once its disk is full. PostgreSQL does not tell."""
    if db.dialect.name != "sqlite":
        return
    unused = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"
    if disk_usage(_folder(db)).free + db.exec_driver_sql(unused).scalar_one() < size:
        raise TooLargeError(
            "the database's disk is too full for this file, so nothing was added; make room on it"
        )


def _folder(db: Connection) -> Path:
    return Path(db.engine.url.database or "").parent


def is_full(db: Connection) -> bool:
    """Tries a temporary file beside the tables, which takes no lock."""
    try:
        if db.dialect.name == "sqlite":
            with TemporaryFile(dir=_folder(db)) as probe:
                probe.write(bytes(_PROBE_KIB * 1024))
        else:
            # Rows past `work_mem` go to a file.
            db.exec_driver_sql(
                "SET LOCAL work_mem = 64; "
                f"SELECT count(*) FROM unnest(array_fill(repeat('x', 1024), ARRAY[{_PROBE_KIB}]))"
            )
    except (OSError, OperationalError) as error:
        if not lack_of_room(error):
            raise
        return True
    return False
