"""Who belongs to a project, as its manager or as a viewer."""

from typing import Any

from sqlalchemy import Connection, delete, select

from crowdwise.db import rows
from crowdwise.db.tables import Manager, Member
from crowdwise.errors import NotFoundError
from crowdwise.schemas import managers as shapes
from crowdwise.schemas.common import Page
from crowdwise.services.accounts import log, managers

_DESCRIBED = select(Manager.id, Manager.name, Member.role).join_from(Member, Manager)


def page(db: Connection, project_id: int, window: rows.Window) -> Page[shapes.Member]:
    query = _DESCRIBED.where(Member.project_id == project_id)
    return rows.page(db, query, Manager.id, window, _show)


def add_founder(db: Connection, project_id: int, manager_id: int | None) -> None:
    if manager_id is not None:
        founder = {"project_id": project_id, "manager_id": manager_id, "role": "manager"}
        rows.create_many(db, Member, [founder])


def set_role(db: Connection, project_id: int, body: shapes.MemberSet) -> shapes.Member:
    """The caller holds the project's lock."""
    manager = managers.named(db, body.name)
    place = {"project_id": project_id, "manager_id": manager.id}
    db.execute(delete(Member).filter_by(**place))
    rows.create_many(db, Member, [place | {"role": body.role}])
    log.record(db, project_id, "member.set", manager=manager.name, role=body.role)
    return shapes.Member(manager_id=manager.id, name=manager.name, role=body.role)


def remove(db: Connection, project_id: int, manager_id: int) -> shapes.Member:
    theirs = (Member.project_id == project_id) & (Member.manager_id == manager_id)
    if (member := db.execute(_DESCRIBED.where(theirs)).first()) is None:
        raise NotFoundError(f"project {project_id} has no member {manager_id}")
    db.execute(delete(Member).where(theirs))
    log.record(db, project_id, "member.removed", manager=member.name)
    return _show(member)


def _show(row: Any) -> shapes.Member:
    return shapes.Member(manager_id=row.id, name=row.name, role=row.role)
