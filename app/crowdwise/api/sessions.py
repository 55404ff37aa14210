"""The routes that take a password in place of a token."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from sqlalchemy import Connection

from crowdwise.api import access
from crowdwise.api.access import PublicUrl, Store
from crowdwise.api.guard import OpenRoute
from crowdwise.api.problems import documented
from crowdwise.schemas.managers import Acceptance, Credentials, PasswordChange, Session
from crowdwise.services.accounts import log, managers, passwords, sessions

router = APIRouter(tags=["signing in"], route_class=OpenRoute)


class _Browser:
    def __init__(self, request: Request, response: Response, public_url: PublicUrl) -> None:
        self._response, self._secure = response, public_url.startswith("https:")
        self._secret = request.cookies.get(sessions.COOKIE)
        self.address = request.client.host if request.client else ""

    def sign_in(self, db: Connection, manager_id: int) -> Session:
        if self._secret:
            sessions.end(db, self._secret)
        secret = sessions.begin(db, manager_id)
        self._set_cookie(secret, int(sessions.LIFETIME.total_seconds()))
        return sessions.get(db, secret)

    def sign_out(self, db: Connection) -> None:
        sessions.end(db, self._secret or "")
        self._set_cookie("", 0)

    def _set_cookie(self, secret: str, seconds: int) -> None:
        self._response.set_cookie(
            sessions.COOKIE,
            secret,
            max_age=seconds,
            httponly=True,
            samesite="lax",
            secure=self._secure,
        )


Browser = Annotated[_Browser, Depends()]


@router.post("/session", status_code=201, responses=documented(429))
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


@router.post("/managers", status_code=201, responses=documented(409))
def accept_invitation(body: Acceptance, store: Store, browser: Browser) -> Session:
    """Makes an account, or sets a lost password, and signs in."""
    with store.read() as db:
        managers.check_invitation(db, body.invitation)
    password_hash = passwords.hash_of(body.password)
    with store.write() as db:
        return browser.sign_in(db, managers.accept(db, body.invitation, body.name, password_hash))


@router.post("/password-changes", status_code=201, responses=documented(429))
def change_password(body: PasswordChange, store: Store, browser: Browser) -> Session:
    """Ends all of the manager's sessions, and signs in afresh."""
    manager = passwords.verify(store, body, browser.address)
    password_hash = passwords.hash_of(body.new_password)
    with store.write() as db:
        log.actor.set(manager.name)
        managers.set_password(db, manager.id, password_hash)
        return browser.sign_in(db, manager.id)
