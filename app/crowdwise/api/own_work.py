"""A person's own routes. They take the cookie of a personal session, and no token."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request

from crowdwise.api import access
from crowdwise.api.access import Store
from crowdwise.api.browser import Browser
from crowdwise.api.guard import OpenRoute
from crowdwise.api.problems import documented
from crowdwise.errors import UnauthenticatedError
from crowdwise.schemas.persons import Desk, DeskWanted, LinkOffered, PersonalSession
from crowdwise.services.accounts import sessions
from crowdwise.services.people import own_work

router = APIRouter(tags=["signing in"], route_class=OpenRoute)


async def _secret(request: Request) -> str:
    if not (secret := request.cookies.get(own_work.COOKIE)):
        raise UnauthenticatedError("open your personal link, or use single sign-on")
    access.check_csrf(request, sessions.csrf_token(secret))
    return secret


SessionSecret = Annotated[str, Depends(_secret)]


@router.post("/personal-session", status_code=201)
def open_personal_link(body: LinkOffered, store: Store, browser: Browser) -> PersonalSession:
    with store.write() as db:
        return browser.sign_in_person(db, own_work.holder_of(db, body.link))


@router.get("/personal-session")
def get_personal_session(secret: SessionSecret, store: Store) -> PersonalSession:
    """Their projects, the latest first, with what they have earned in each."""
    with store.snapshot() as db:
        return own_work.get(db, secret)


@router.delete("/personal-session")
def end_personal_session(secret: SessionSecret, store: Store, browser: Browser) -> PersonalSession:
    """Also ends every token that they got from `POST /desks`."""
    with store.write() as db:
        session = own_work.get(db, secret)
        browser.sign_out(db)
    return session


@router.post("/desks", status_code=201, responses=documented(409))
def open_desk(body: DeskWanted, secret: SessionSecret, store: Store) -> Desk:
    with store.write() as db:
        return own_work.open_desk(db, secret, body.annotator_id)
