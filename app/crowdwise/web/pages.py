from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import Response
from fastapi.staticfiles import StaticFiles
from starlette.requests import Request
from starlette.types import Scope

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; "
        # An item's picture is on any host, or is fetched with the token and shown as a blob.
        "img-src 'self' blob: http: https:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    # Checked on every load, so that an upgrade never pairs a new page with an old script.
    "Cache-Control": "no-cache",
}


class _Files(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        return response


def install(app: FastAPI) -> None:
    files = _Files(directory=Path(__file__).with_name("static"))

    async def home(request: Request) -> Response:
        return await files.get_response("home.html", request.scope)

    async def invite(request: Request) -> Response:
        return await files.get_response("invite.html", request.scope)

    app.add_route("/", home, include_in_schema=False)
    app.add_route("/invite", invite, include_in_schema=False)
    app.mount("/static", files)
