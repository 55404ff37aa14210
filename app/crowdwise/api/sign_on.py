"""Single sign-on. Authlib is imported at the first one, so a server without it never loads it."""

import secrets
from datetime import timedelta

from fastapi import APIRouter, Request
from pydantic import BaseModel

from crowdwise.api import access
from crowdwise.api.access import Configuration, PublicUrl, Store
from crowdwise.api.browser import Browser
from crowdwise.api.guard import OpenRoute
from crowdwise.api.problems import documented
from crowdwise.errors import UnauthenticatedError
from crowdwise.schemas.sign_on import Departure, Destination, Return
from crowdwise.services.accounts import managers, persons, sessions, sign_on, tokens

router = APIRouter(
    prefix="/single-sign-on", tags=["signing in"], route_class=OpenRoute, responses=documented(409)
)

_COOKIE = "crowdwise_sign_on"
_PATIENCE = timedelta(minutes=15)


class _Attempt(BaseModel):
    secret: str
    departure: Departure
    # Of the session that asked to be tied. Someone who can only plant a cookie cannot know it.
    csrf_token: str = ""


@router.post("", status_code=201)
def begin_single_sign_on(
    body: Departure, request: Request, settings: Configuration, store: Store, browser: Browser
) -> Destination:
    """Gives the provider's address, and a cookie that the return needs."""
    sign_on.check_set_up(settings)
    from crowdwise import oidc

    attempt = _Attempt(secret=secrets.token_urlsafe(32), departure=body)
    if body.connect:
        attempt.csrf_token = access.checked_session(request).csrf_token
    if body.invitation:
        with store.read() as db:
            managers.check_invitation(db, body.invitation)
    browser.keep(_COOKIE, attempt.model_dump_json().encode().hex(), _PATIENCE)
    return Destination(url=oidc.address_of_sign_in(settings, attempt.secret))


@router.post("/returns", status_code=201)
def finish_single_sign_on(
    body: Return, settings: Configuration, store: Store, browser: Browser, public_url: PublicUrl
) -> Destination:
    """Signs in as a person, and as a manager if they have an account or are due one."""
    sign_on.check_set_up(settings)
    from crowdwise import oidc

    try:
        attempt = _Attempt.model_validate_json(bytes.fromhex(browser.cookie(_COOKIE)))
    except ValueError:
        raise UnauthenticatedError(
            f"this browser began no sign-in at {public_url} in the last 15 minutes"
        ) from None
    identity = oidc.identify(settings, attempt.secret, body)
    sign_on.admit(settings, identity)
    asked, own_id = attempt.departure, None
    with store.write() as db:
        if asked.connect:
            session = sessions.get(db, browser.cookie(sessions.COOKIE))
            if not tokens.matches(attempt.csrf_token, session.csrf_token):
                raise UnauthenticatedError("another session began this sign-in")
            own_id = session.manager.id
        manager_id = sign_on.account(db, settings, identity, asked.invitation, own_id)
        if manager_id is None:
            browser.sign_out_manager(db)
        else:
            browser.sign_in(db, manager_id, sign_on.LIFETIME)
        browser.sign_in_person(db, persons.vouched_for(db, identity), sign_on.LIFETIME)
    browser.forget(_COOKIE)
    return Destination(url=f"{public_url}/{'work' if manager_id is None else asked.next}")
