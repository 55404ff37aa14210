"""How a lapsed lease shows until a writer frees it: as expired, with its money and place free.

Reads work that out in their queries, and so need no lock.
"""

from collections.abc import Sequence

from sqlalchemy import BigInteger, Connection, bindparam, cast, exists, func, select

from crowdwise.db import rows
from crowdwise.db.tables import TASK_IS_OPEN, ItemState, Project, Task, now
from crowdwise.services.common import lookup

_ENDED = Task.expires_at <= bindparam("moment", callable_=now, type_=Task.expires_at.type)
HAS_LAPSED = TASK_IS_OPEN & _ENDED
_RUNS = TASK_IS_OPEN & ~_ENDED

_FREED = select(cast(func.coalesce(func.sum(Task.price), 0), BigInteger)).where(
    Task.project_id == Project.id, HAS_LAPSED
)
RESERVED = (Project.reserved - _FREED.scalar_subquery()).label("reserved")
ITEM_IS_HELD = (ItemState.open_tasks > 0) & exists().where(
    Task.item_id == ItemState.id, _RUNS
).correlate_except(Task)

_PROJECT = select(RESERVED, Project).where(Project.id == bindparam("id"), ~Project.deleted)


def project(db: Connection, project_id: int) -> Project:
    """To show, and not to reserve by: the stored row may still hold more."""
    if (found := db.execute(_PROJECT, {"id": project_id}).first()) is None:
        raise lookup.no_project(project_id)
    [stored] = rows.split(found[1:], Project)
    shown: Project = rows.replaced(stored, reserved=found[0])
    return shown


def tasks(db: Connection, project_id: int) -> Sequence[Task]:
    return rows.every(db, select(Task).where(Task.project_id == project_id, HAS_LAPSED))


def any_lease_runs(db: Connection, project_id: int) -> bool:
    return bool(db.scalar(select(exists().where(Task.project_id == project_id, _RUNS))))
