"""A browser's cookies: a manager's session, a person's, and a single sign-on under way."""

from datetime import timedelta
from typing import Annotated

from fastapi import Depends, Request, Response
from sqlalchemy import Connection

from crowdwise.api.access import PublicUrl
from crowdwise.schemas.managers import Session
from crowdwise.schemas.persons import PersonalSession
from crowdwise.services.accounts import sessions
from crowdwise.services.people import own_work


class _Browser:
    def __init__(self, request: Request, response: Response, public_url: PublicUrl) -> None:
        self._response, self._secure = response, public_url.startswith("https:")
        self._cookies = request.cookies
        self.address = request.client.host if request.client else ""

    def sign_in(
        self, db: Connection, manager_id: int, lifetime: timedelta = sessions.LIFETIME
    ) -> Session:
        sessions.end(db, self.cookie(sessions.COOKIE))
        secret = sessions.begin(db, manager_id, lifetime)
        self.keep(sessions.COOKIE, secret, lifetime)
        return sessions.get(db, secret)

    def sign_in_person(
        self, db: Connection, person_id: int, lifetime: timedelta = sessions.LIFETIME
    ) -> PersonalSession:
        own_work.end(db, self.cookie(own_work.COOKIE))
        secret = own_work.begin(db, person_id, lifetime)
        self.keep(own_work.COOKIE, secret, lifetime)
        return own_work.get(db, secret)

    def sign_out_manager(self, db: Connection) -> None:
        sessions.end(db, self.cookie(sessions.COOKIE))
        self.forget(sessions.COOKIE)

    def sign_out(self, db: Connection) -> None:
        """Of both, since one single sign-on can begin both."""
        self.sign_out_manager(db)
        own_work.end(db, self.cookie(own_work.COOKIE), close_desks=True)
        self.forget(own_work.COOKIE)

    def cookie(self, name: str) -> str:
        return self._cookies.get(name, "")

    def keep(self, name: str, value: str, lifetime: timedelta) -> None:
        self._response.set_cookie(
            name,
            value,
            max_age=int(lifetime.total_seconds()),
            httponly=True,
            samesite="lax",
            secure=self._secure,
        )

    def forget(self, name: str) -> None:
        if name in self._cookies:
            self.keep(name, "", timedelta())


Browser = Annotated[_Browser, Depends()]
