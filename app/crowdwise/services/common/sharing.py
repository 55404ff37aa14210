"""What a transaction may do while it shares a project's lock with other tasks and answers.

It gives and answers tasks, and nothing else. For anything rarer it raises `NotAloneError`, and is
rolled back and run again with the lock to itself.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from sqlalchemy import Connection

from crowdwise.db import rows
from crowdwise.db.prepared import Write
from crowdwise.db.tables import Project

_SHARE = "crowdwise_share"


class NotAloneError(Exception):
    pass


@dataclass
class Share:
    project: Project
    """With this transaction's changes, which are written to its row at the end."""
    roster_stamp: str | None = None
    """A new one. It waits too, or a roster without the others' changes would be cached under it."""
    answered: list[int] = field(default_factory=list)
    taken: set[int] = field(default_factory=set)
    """The items that it has answers for, and those that it found in others' hands."""


@contextmanager
def begun(db: Connection, project: Project) -> Iterator[Share]:
    info, share = db.info, Share(project)
    info[_SHARE] = share
    try:
        yield share
    finally:
        info.pop(_SHARE, None)


def of(db: Connection) -> Share | None:
    return db.info.get(_SHARE)


def require_alone(db: Connection) -> None:
    if of(db):
        raise NotAloneError


def without_totals(db: Connection, writes: Sequence[Write]) -> Sequence[Write]:
    """Puts off those to the project's row, for which every other sharer would have to wait."""
    if (share := of(db)) is None:
        return writes
    for write in writes:
        if write.statement.changes(Project):
            changed, stamp = rows.after(share.project, write), share.project.roster_stamp
            if changed.roster_stamp != stamp:
                share.roster_stamp = changed.roster_stamp
            share.project = rows.replaced(changed, roster_stamp=stamp)
    return [write for write in writes if not write.statement.changes(Project)]
