"""One project's tasks and answers in several transactions at once, on PostgreSQL.

Each shares the project's lock, has its annotators' locks, and claims items without waiting. The
only row that it waits for is the project's, in its last statement, so none can deadlock. That
row's constraint refuses the one that would pass the budget.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, Text, bindparam, func, update

from crowdwise.db import rows
from crowdwise.db.prepared import Prepared
from crowdwise.db.tables import ItemState, Project
from crowdwise.services.common import sharing
from crowdwise.services.money import budget
from crowdwise.services.work import leases

_TOTALS = ("spent", "reserved", "task_count", "answer_count", "expected_correct", "revision")
_COLUMNS: Any = Project.__table__.c
_ADD_UP: Prepared[Any] = Prepared(
    update(_COLUMNS.id.table)
    .where(_COLUMNS.id == bindparam("project_id"))
    .values({name: _COLUMNS[name] + bindparam(f"more_{name}") for name in _TOTALS})
    .values(roster_stamp=func.coalesce(bindparam("stamp", type_=Text), _COLUMNS.roster_stamp))
    .returning(*(_COLUMNS[name] for name in _TOTALS))
)


@contextmanager
def working(db: Connection, project_id: int) -> Iterator[None]:
    """`db` has its locks from `locks.sharing`."""
    first = leases.unless_any_lapsed(db, project_id)
    with sharing.begun(db, first) as share:
        yield
    if share.project is not first:
        _add_up(db, first, share)


def _add_up(db: Connection, first: Project, share: sharing.Share) -> None:
    last = share.project
    more = {name: getattr(last, name) - getattr(first, name) for name in _TOTALS}
    [totals] = _ADD_UP.every(
        db,
        project_id=first.id,
        stamp=share.roster_stamp,
        **{f"more_{name}": amount for name, amount in more.items()},
    )
    # As the others have left it.
    before = rows.replaced(first, **{name: getattr(totals, name) - more[name] for name in _TOTALS})
    if more["spent"] + more["reserved"] > budget.free_for_answers(before):
        raise sharing.NotAloneError
    budget.announce_spending(db, before, more["spent"])
    if before.revision != first.revision:
        # Or a retrain that began meanwhile would take these answers for ones that it has seen.
        rows.change_alike(db, ItemState, sorted(set(share.answered)), revision=totals.revision)
