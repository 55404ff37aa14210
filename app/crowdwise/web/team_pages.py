"""Who belongs to a project, and the log of who did what."""

from fastapi import APIRouter, Request, Response

from crowdwise.db.rows import Window
from crowdwise.services.accounts import log, members
from crowdwise.web.project_pages import Cursor, Visit
from crowdwise.web.rendering import render
from crowdwise.web.visits import ALL, PageRoute, store_of

router = APIRouter(route_class=PageRoute)

_PAGE_SIZE = 100


@router.get("/projects/{project_id}/team")
def team_page(visit: Visit) -> Response:
    with visit.store.read() as db:
        listed = members.page(db, visit.project_id, ALL).results
    return visit.show("team", members=listed)


@router.get("/projects/{project_id}/log")
def project_log_page(visit: Visit, cursor: Cursor = 0) -> Response:
    with visit.store.read() as db:
        entries = log.page(db, visit.project_id, Window(cursor, _PAGE_SIZE), newest_first=True)
    return visit.show("project_log", entries=entries)


@router.get("/log")
def log_page(request: Request, cursor: Cursor = 0) -> Response:
    with store_of(request).read() as db:
        entries = log.page(db, None, Window(cursor, _PAGE_SIZE), newest_first=True)
    return render(request, "log", entries=entries)
