"""Makes writers to one SQLite file take turns.

SQLite's busy handler sleeps between tries, and a busy writer gets in again and again meanwhile.
So whoever is waiting holds a lock that all others need before they may try.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

if sys.platform != "win32":
    import fcntl


@contextmanager
def next_in_line(database_file: str) -> Iterator[None]:
    with Path(f"{database_file}-turn").open("ab", buffering=0) as turn:
        if sys.platform != "win32":
            fcntl.flock(turn, fcntl.LOCK_EX)
        yield
