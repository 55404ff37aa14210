"""Every error leaves as `{"detail": "the cause"}`."""

import asyncio
import logging
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy.exc import OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crowdwise import errors
from crowdwise.db import disk
from crowdwise.schemas.common import Problem

MEGABYTE = 1024 * 1024
BODY_LIMIT = MEGABYTE
BATCH_BODY_LIMIT = 64 * MEGABYTE
UPLOAD_LIMIT = 1024 * MEGABYTE
_FAULTS_SHOWN = 5

_STATUS = {
    errors.UnauthenticatedError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.TooLargeError: 413,
    errors.InvalidError: 422,
    errors.TooManyError: 429,
    errors.UnavailableError: 503,
    errors.BusyError: 503,
}
_MEANING = {
    401: "No valid token",
    403: "Not allowed with this token",
    404: "No such thing, or not yours",
    409: "Conflicts with the present state",
    413: "Past a limit",
    422: "Invalid",
    429: "Too many tries",
    503: "The database is unavailable",
}

log = logging.getLogger(__name__)


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Problem, "description": _MEANING[status]} for status in statuses}


def _problem(status: int, detail: str) -> JSONResponse:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    # A lone surrogate in a refused field's name cannot be written as UTF-8.
    printable = detail.encode(errors="backslashreplace").decode()
    return JSONResponse({"detail": printable}, status, headers)


def _describe(fault: dict[str, Any]) -> str:
    # In the body itself the place is a character's position; in a form, a field's name.
    if fault["type"] == "json_invalid" and isinstance(fault["loc"][1], int):
        return f"the body is not JSON: {fault['ctx']['error']} at character {fault['loc'][1]}"
    if isinstance(fault.get("input"), bytes):
        return "send the body as JSON, with the header 'Content-Type: application/json'"
    place = ".".join(str(step)[:200] for step in fault["loc"][1:] or fault["loc"])
    if fault["type"] == "extra_forbidden":
        return f"{place}: unknown field"
    return f"{place}: {fault['msg'].removeprefix('Value error, ')}"


class _CutOff:
    """Replies to requests that are cancelled at shutdown, which would otherwise get a 500."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        begun = scope["type"] != "http"

        async def noting(message: Message) -> None:
            nonlocal begun
            begun = True
            await send(message)

        try:
            await self._app(scope, receive, noting)
        except asyncio.CancelledError:
            if begun:
                raise
            await _problem(503, "the server is stopping; try again shortly")(scope, receive, send)


def install(app: FastAPI) -> None:
    app.add_middleware(_CutOff)

    @app.exception_handler(errors.RefusalError)
    async def refused(_: Request, error: errors.RefusalError) -> JSONResponse:
        status = next(status for kind, status in _STATUS.items() if isinstance(error, kind))
        reply = _problem(status, str(error))
        if isinstance(error, errors.TooManyError):
            reply.headers["Retry-After"] = str(error.retry_after)
        return reply

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        faults = error.errors()
        causes = [_describe(fault) for fault in faults[:_FAULTS_SHOWN]]
        if len(faults) > _FAULTS_SHOWN:
            causes.append(f"and {len(faults) - _FAULTS_SHOWN} more")
        too_long = all(fault["type"] in ("too_long", "string_too_long") for fault in faults)
        return _problem(413 if too_long else 422, "; ".join(causes))

    @app.exception_handler(404)
    @app.exception_handler(405)
    async def no_route(request: Request, error: HTTPException) -> JSONResponse:
        asked = f"{request.method} {request.url.path[:200]}"
        reply = _problem(error.status_code, f"there is no route {asked}; /docs lists the routes")
        reply.headers.update(error.headers or {})
        return reply

    @app.exception_handler(OperationalError)
    @app.exception_handler(PoolTimeoutError)
    async def unavailable(_: Request, error: Exception) -> JSONResponse:
        log.error("The database is unavailable: %s", error)
        return _problem(503, app.state.database.why_unavailable(error))

    @app.exception_handler(OSError)
    async def out_of_room(_: Request, error: OSError) -> JSONResponse:
        if not (cause := disk.lack_of_room(error)):
            raise error
        log.error("A request was refused: %s", cause)
        return _problem(503, cause)

    # Starlette raises the error again after this reply, so the server still logs it.
    @app.exception_handler(Exception)
    async def crashed(_: Request, error: Exception) -> JSONResponse:
        return _problem(500, "crowdwise failed unexpectedly; the server's log has the cause")
