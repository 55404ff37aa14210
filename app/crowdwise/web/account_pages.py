"""Pages that belong to no project."""

from contextlib import suppress

from fastapi import APIRouter, Request, Response

from crowdwise.errors import UnauthenticatedError
from crowdwise.services.accounts import api_tokens, managers, sessions
from crowdwise.services.people import own_work
from crowdwise.services.projects import projects
from crowdwise.web.rendering import render
from crowdwise.web.visits import ALL, PageRoute, store_of

router = APIRouter(route_class=PageRoute)


@router.get("/sign-in")
def sign_in(request: Request) -> Response:
    with store_of(request).read() as db:
        return render(request, "sign_in", any_accounts=managers.any_exist(db))


@router.get("/join")
def join(request: Request) -> Response:
    return render(request, "join", reset=False)


@router.get("/reset")
def reset_password(request: Request) -> Response:
    return render(request, "join", reset=True)


@router.get("/signed-in")
async def signed_in(request: Request) -> Response:
    return render(request, "signed_in")


@router.get("/work")
def own_work_page(request: Request) -> Response:
    own = None
    if secret := request.cookies.get(own_work.COOKIE):
        with suppress(UnauthenticatedError), store_of(request).snapshot() as db:
            own = own_work.get(db, secret)
    return render(request, "work", own=own)


@router.get("/invite")
async def label(request: Request) -> Response:
    return render(request, "label")


@router.get("/review")
async def review_as_annotator(request: Request) -> Response:
    return render(request, "reviewer")


@router.get("/audit")
async def audit_as_annotator(request: Request) -> Response:
    return render(request, "judge", kind="audit")


@router.get("/judge")
async def judge_as_annotator(request: Request) -> Response:
    return render(request, "judge", kind="certificate")


@router.get("/enrol")
async def enrol(request: Request) -> Response:
    return render(request, "enrol")


@router.get("/")
def project_list(request: Request) -> Response:
    with store_of(request).snapshot() as db:
        listed = projects.page(db, ALL, request.state.rights).results
    return render(request, "projects", projects=listed[::-1])


@router.get("/new")
async def new_project(request: Request) -> Response:
    return render(request, "new_project")


@router.get("/managers")
def manager_list(request: Request) -> Response:
    with store_of(request).read() as db:
        caller = sessions.caller_of(db, request.state.session)
        is_admin, issued = caller.rights.is_admin, api_tokens.page(db, ALL, caller).results
        return render(
            request,
            "managers",
            managers=managers.page(db, ALL).results if is_admin else [],
            invitations=managers.invitations(db, ALL).results if is_admin else [],
            tokens=[token for token in issued if not token.revoked_at],
            ways_in=managers.ways_in(db, request.state.session.manager.id),
            project_names=projects.names(db, caller.rights),
        )
