"""The routes that take a password in place of a token."""

from fastapi import APIRouter, Depends, Request

from crowdwise.api import access
from crowdwise.api.access import Configuration, Store
from crowdwise.api.browser import Browser
from crowdwise.api.guard import OpenRoute
from crowdwise.api.problems import documented
from crowdwise.errors import ForbiddenError
from crowdwise.schemas.managers import Acceptance, Credentials, PasswordChange, Session
from crowdwise.services.accounts import log, managers, passwords

router = APIRouter(tags=["signing in"], route_class=OpenRoute)


async def _passwords_are_on(settings: Configuration) -> None:
    if not settings.passwords:
        raise ForbiddenError("passwords are switched off on this server; use single sign-on")


_WITH_PASSWORD = [Depends(_passwords_are_on)]


@router.post("/session", status_code=201, responses=documented(429), dependencies=_WITH_PASSWORD)
def sign_in(body: Credentials, store: Store, browser: Browser) -> Session:
    manager = passwords.verify(store, body, browser.address)
    with store.write() as db:
        return browser.sign_in(db, manager.id)


@router.delete("/session")
def sign_out(request: Request, store: Store, browser: Browser) -> Session:
    """Needs the session's cookie and its CSRF token."""
    session = access.checked_session(request)
    with store.write() as db:
        browser.sign_out(db)
    return session


@router.post("/managers", status_code=201, responses=documented(409), dependencies=_WITH_PASSWORD)
def accept_invitation(body: Acceptance, store: Store, browser: Browser) -> Session:
    """Makes an account, or sets a lost password, and signs in."""
    with store.read() as db:
        managers.check_invitation(db, body.invitation)
    password_hash = passwords.hash_of(body.password)
    with store.write() as db:
        return browser.sign_in(db, managers.accept(db, body.invitation, body.name, password_hash))


@router.post(
    "/password-changes", status_code=201, responses=documented(429), dependencies=_WITH_PASSWORD
)
def change_password(body: PasswordChange, store: Store, browser: Browser) -> Session:
    """Ends all of the manager's sessions, and signs in afresh."""
    manager = passwords.verify(store, body, browser.address)
    password_hash = passwords.hash_of(body.new_password)
    with store.write() as db:
        log.actor.set(manager.name)
        managers.set_password(db, manager.id, password_hash)
        return browser.sign_in(db, manager.id)
