"""Who is asking for a page, and what they see when it cannot be drawn."""

from collections.abc import Callable, Coroutine
from typing import Any
from urllib.parse import urlencode

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from fastapi.routing import APIRoute
from pydantic import ValidationError
from sqlalchemy.exc import OperationalError

from crowdwise import policy
from crowdwise.db.database import Database
from crowdwise.db.rows import Window
from crowdwise.errors import ForbiddenError, InvalidError, NotFoundError, UnauthenticatedError
from crowdwise.schemas.common import first_cause
from crowdwise.services.accounts import sessions
from crowdwise.web.rendering import HEADERS, render, root_of

# For a list that a page shows whole.
ALL = Window(0, 10_000)


def store_of(request: Request) -> Database:
    database: Database = request.app.state.database
    return database


def _admit(request: Request, page: str) -> None:
    with store_of(request).read() as db:
        request.state.session = sessions.get(db, request.cookies.get(sessions.COOKIE, ""))
        caller = sessions.caller_of(db, request.state.session)
    wish = policy.Wish(page, request.method, request.path_params)
    request.state.rights = caller.rights
    policy.check(store_of(request), caller, wish)
    if "project_id" in wish.path:
        request.state.read_only = caller.rights.role_in(wish.id_of("project_id")) == "viewer"


class PageRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def explained(request: Request) -> Response:
            try:
                if self.name not in policy.PUBLIC_PAGES:
                    await run_in_threadpool(_admit, request, self.name)
                return await handle(request)
            except UnauthenticatedError:
                return _to_sign_in(request)
            except ForbiddenError as error:
                status, cause = 403, str(error)
            except NotFoundError as error:
                status, cause = 404, str(error)
            except RequestValidationError:
                status, cause = 404, "there is no page at this address"
            except InvalidError as error:
                status, cause = 422, str(error)
            except ValidationError as error:
                status, cause = 422, first_cause(error)
            except OperationalError as error:
                status, cause = 503, store_of(request).why_unavailable(error)
            return render(request, "problem", status, cause=cause)

        return explained


def _to_sign_in(request: Request) -> Response:
    wanted = f"{request.url.path[1:]}?{request.url.query}".rstrip("?")
    onward = f"?{urlencode({'next': wanted})}" if wanted else ""
    return RedirectResponse(f"{root_of(request)}sign-in{onward}", 303, HEADERS)
