"""What a manager's account or a token may do, in which projects."""

from collections.abc import Mapping
from typing import NamedTuple, get_args

from sqlalchemy import Connection, select

from crowdwise.db.tables import Manager, Member, Token
from crowdwise.schemas.tokens import Role

_RISING: tuple[Role | None, ...] = (None, *get_args(Role))


def covers(held: Role | None, needed: Role) -> bool:
    return _RISING.index(held) >= _RISING.index(needed)


def _lesser(*roles: Role | None) -> Role | None:
    return min(roles, key=_RISING.index)


class Rights(NamedTuple):
    everywhere: Role | None = None
    projects: Mapping[int, Role] = {}
    may_create: bool = False

    @property
    def is_admin(self) -> bool:
        return self.everywhere == "admin"

    def role_in(self, project_id: int | None) -> Role | None:
        return self.everywhere or (None if project_id is None else self.projects.get(project_id))

    def within(self, other: "Rights") -> "Rights":
        listed = {*self.projects, *other.projects}
        roles = {each: _lesser(self.role_in(each), other.role_in(each)) for each in listed}
        return Rights(
            _lesser(self.everywhere, other.everywhere),
            {each: role for each, role in roles.items() if role},
            self.may_create and other.may_create,
        )


NONE = Rights()
ADMIN = Rights("admin", may_create=True)


def of_account(db: Connection, manager_id: int) -> Rights:
    role = db.scalar(select(Manager.role).filter_by(id=manager_id))
    if role == "admin":
        return ADMIN
    projects = db.execute(select(Member.project_id, Member.role).filter_by(manager_id=manager_id))
    return Rights(None, dict(projects.all()), may_create=role == "manager")


def of_token(db: Connection, token: Token) -> Rights:
    """Never more than its owner has today."""
    if token.project_ids is None:
        own = Rights(token.role, may_create=token.role != "viewer")
    else:
        own = Rights(None, dict.fromkeys(token.project_ids, token.role))
    return own if token.manager_id is None else own.within(of_account(db, token.manager_id))
