"""What happens to a request before its handler: the token and the policy first, then the body."""

import asyncio
import sys
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.dependencies.models import Dependant
from fastapi.routing import APIRoute
from fastapi.security import HTTPAuthorizationCredentials
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.exceptions import HTTPException
from starlette.types import Message

from crowdwise import policy
from crowdwise.api import access, footprints
from crowdwise.api.problems import BODY_LIMIT, MEGABYTE
from crowdwise.errors import BusyError, InvalidError
from crowdwise.services.accounts import log
from crowdwise.services.accounts.tokens import Caller

# Seconds between tries while a job is halfway through a change: five minutes in all.
PAUSES = (0.1, 0.2, 0.2, 0.5, *[1.0] * 299)


class _AnyText(PathConvertor):
    # Starlette's `path` stops at a newline, and would take the id "a\n" for "a".
    regex = "(?s:.*)"


register_url_convertor("any_text", _AnyText())


class OpenRoute(APIRoute):
    """Needs no token. It limits the body, and refuses unknown query parameters."""

    def __init__(self, *args: Any, max_body_size: int | None = None, **options: Any) -> None:
        self._body_limit = max_body_size or BODY_LIMIT
        # Starlette's own limit refuses in plain text, so it is lifted in favour of ours.
        super().__init__(*args, max_body_size=sys.maxsize, **options)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        parameters = _query_parameters(self.dependant)

        async def guarded(request: Request) -> Response:
            await self._admit(request)
            if unknown := sorted(request.query_params.keys() - parameters):
                raise InvalidError(f"{unknown[0][:200]}: unknown query parameter")
            try:
                response = await _patiently(handle, _limited(request, self._body_limit))
            except HTTPException as error:
                if isinstance(error.__cause__, OSError):
                    # The body could not be stored, which is no fault of its sender's.
                    raise error.__cause__ from None
                if error.status_code == 400:
                    raise InvalidError(_unreadable(error.__cause__)) from error
                raise
            self._leave_footprint(request)
            return response

        return guarded

    async def _admit(self, request: Request) -> None:
        pass

    def _leave_footprint(self, request: Request) -> None:
        pass


class GuardedRoute(OpenRoute):
    """FastAPI parses a body before it runs dependencies, and would do so for a stranger too."""

    def __init__(self, *args: Any, **options: Any) -> None:
        # Described by hand, since a dependency would be run for every request too.
        options["openapi_extra"] = {"security": [{access.bearer.scheme_name: []}]}
        super().__init__(*args, **options)

    async def _admit(self, request: Request) -> None:
        credentials = await access.bearer(request)
        request.state.caller = await run_in_threadpool(self._check, request, credentials)
        log.actor.set(request.state.caller.name)

    def _check(self, request: Request, credentials: HTTPAuthorizationCredentials | None) -> Caller:
        database, caller = request.app.state.database, access.identify(request, credentials)
        if token_id := caller.unnoted_token_id:
            footprints.token_used(database, token_id)
        policy.check(database, caller, self._wish(request))
        return caller

    def _wish(self, request: Request) -> policy.Wish:
        return policy.Wish(self.name, request.method, request.path_params)

    def _leave_footprint(self, request: Request) -> None:
        what = policy.EXPORTS.get(self.name)
        if what and not getattr(request.state, "gave_nothing", False):
            project_id = self._wish(request).id_of("project_id")
            footprints.exported(request.app.state.database, project_id, what)


async def _patiently(
    handle: Callable[[Request], Coroutine[Any, Any, Response]], request: Request
) -> Response:
    """Waits with no thread, connection or lock."""
    for pause in PAUSES:
        with suppress(BusyError):
            return await handle(request)
        await asyncio.sleep(pause)
    return await handle(request)


def _query_parameters(dependant: Dependant) -> set[str]:
    own = {field.alias for field in dependant.query_params}
    return own.union(*map(_query_parameters, dependant.dependencies))


def _limited(request: Request, limit: int) -> Request:
    declared, received = int(request.headers.get("content-length", 0)), 0

    async def receive() -> Message:
        nonlocal received
        if declared <= limit:
            message = await request.receive()
            received += len(message.get("body", b""))
            if received <= limit:
                return message
        # The one kind of error that FastAPI lets through while it reads a body.
        raise HTTPException(413, f"the body is larger than the limit of {limit // MEGABYTE} MiB")

    return Request(request.scope, receive)


def _unreadable(cause: BaseException | None) -> str:
    match cause:
        case UnicodeDecodeError():
            return "the body is not UTF-8"
        case RecursionError():
            return "the body is nested too deeply"
        case ValueError():
            return "the body holds a number with too many digits"
    return "the body could not be read"
