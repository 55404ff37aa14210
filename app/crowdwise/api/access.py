"""Who is calling, and the other things a handler asks for by type."""

import hmac
from typing import Annotated

from fastapi import Depends, Header, Path, Query, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from crowdwise.db.database import Database
from crowdwise.db.rows import Window
from crowdwise.errors import ForbiddenError, UnauthenticatedError
from crowdwise.schemas.common import MAX_ID, ItemId, Name
from crowdwise.schemas.managers import Session
from crowdwise.services.accounts import sessions, tokens
from crowdwise.services.accounts.tokens import Caller
from crowdwise.settings import Settings

Id = Annotated[int, Path(ge=0, le=MAX_ID)]
OneItem = Annotated[ItemId | None, Query(description="Only those about this item.")]
OneQuestion = Annotated[Name | None, Query(description="The question. Left out: the first.")]
NameInQuery = Annotated[
    ItemId | None,
    Query(description="Takes the place of the path's last step, which cannot be . or .."),
]
HideIds = Annotated[
    bool,
    Header(
        alias="X-Hide-Item-Ids",
        description="Gives an alias for an item's id, which can give its class away.",
    ),
]
bearer = HTTPBearer(auto_error=False, description="A manager's or an annotator's token.")


# Dependencies that do no I/O are async, which spares them a trip through the thread pool.
async def _database(request: Request) -> Database:
    database: Database = request.app.state.database
    return database


async def _settings(request: Request) -> Settings:
    settings: Settings = request.app.state.settings
    return settings


Store = Annotated[Database, Depends(_database)]
Configuration = Annotated[Settings, Depends(_settings)]


def checked_session(request: Request) -> Session:
    """Another site can make a browser send its cookie, so a change needs the CSRF token too."""
    with request.app.state.database.read() as db:
        session = sessions.get(db, request.cookies.get(sessions.COOKIE, ""))
    check_csrf(request, session.csrf_token)
    return session


def check_csrf(request: Request, token: str) -> None:
    offered = request.headers.get("x-csrf-token", "")
    if request.method != "GET" and not tokens.matches(offered, token):
        raise ForbiddenError("the header X-CSRF-Token is missing or stale; reload the page")


def identify(request: Request, credentials: HTTPAuthorizationCredentials | None) -> Caller:
    if "authorization" not in request.headers and sessions.COOKIE in request.cookies:
        session = checked_session(request)
        with request.app.state.database.read() as db:
            return sessions.caller_of(db, session)
    if credentials is None:
        raise UnauthenticatedError("send a token in the header 'Authorization: Bearer TOKEN'")
    settings: Settings = request.app.state.settings
    admin_token = settings.admin_token
    if admin_token and tokens.matches(credentials.credentials, admin_token.get_secret_value()):
        return tokens.OPERATOR
    # The connection goes back to the pool before the handler asks for its own.
    with request.app.state.database.single_query() as db:
        return tokens.identify(db, credentials.credentials)


async def _caller(request: Request) -> Caller:
    """As `GuardedRoute` identified and admitted them."""
    caller: Caller = request.state.caller
    return caller


Anyone = Annotated[Caller, Depends(_caller)]


async def own_id(caller: Anyone) -> int:
    assert caller.annotator_id is not None, "the policy keeps this route to annotators"
    return caller.annotator_id


async def _window(
    cursor: Annotated[int, Query(ge=0, le=MAX_ID, description="A page's `next_cursor`.")] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> Window:
    return Window(cursor, limit)


async def _public_url(request: Request) -> str:
    settings: Settings = request.app.state.settings
    return (settings.public_url or str(request.base_url)).rstrip("/")


async def _seed(
    request: Request,
    idempotency_key: Annotated[
        str | None, Header(description="A random string. Sent again, it makes nothing new.")
    ] = None,
) -> bytes | None:
    """The same for each repeat of a request, so that its secret can be shown again unstored.

    The caller's own secret goes into it, since the key may be a poor one.
    """
    if not idempotency_key:
        return None
    own = request.headers.get("authorization") or request.cookies[sessions.COOKIE]
    return hmac.digest(own.encode(), f"{request.url.path} {idempotency_key}".encode(), "sha256")


OwnId = Annotated[int, Depends(own_id)]
Paging = Annotated[Window, Depends(_window)]
Seed = Annotated[bytes | None, Depends(_seed)]
PublicUrl = Annotated[str, Depends(_public_url)]
