from fastapi import APIRouter

from crowdwise.api.access import Id, Paging, Store
from crowdwise.api.guard import GuardedRoute
from crowdwise.schemas.common import Page
from crowdwise.schemas.log import LogEntry
from crowdwise.schemas.managers import Member, MemberSet
from crowdwise.services.accounts import log, members
from crowdwise.services.common import lookup

router = APIRouter(tags=["teams"], route_class=GuardedRoute)


@router.get("/projects/{project_id}/members")
def list_members(project_id: Id, window: Paging, store: Store) -> Page[Member]:
    """Admins reach every project, whether or not they are listed."""
    with store.read() as db:
        lookup.project(db, project_id)
        return members.page(db, project_id, window)


@router.post("/projects/{project_id}/members")
def set_member(project_id: Id, body: MemberSet, store: Store) -> Member:
    """Adds someone who has an account, or changes their role in the project."""
    with store.write() as db:
        lookup.project(db, project_id, lock=True)
        return members.set_role(db, project_id, body)


@router.delete("/projects/{project_id}/members/{manager_id}")
def remove_member(project_id: Id, manager_id: Id, store: Store) -> Member:
    """Their tokens lose the project too."""
    with store.write() as db:
        lookup.project(db, project_id, lock=True)
        return members.remove(db, project_id, manager_id)


@router.get("/projects/{project_id}/log")
def list_project_log(project_id: Id, window: Paging, store: Store) -> Page[LogEntry]:
    """Who changed its money or its access, exported or deleted something. Oldest first."""
    with store.read() as db:
        lookup.project(db, project_id)
        return log.page(db, project_id, window)


@router.get("/log")
def list_log(window: Paging, store: Store) -> Page[LogEntry]:
    """That of every project, deleted ones too, and of accounts and tokens. Oldest first."""
    with store.read() as db:
        return log.page(db, None, window)
