"""Managers' pages are drawn on the server, and every change that they make is a call to the API."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import Response
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

from crowdwise.web import account_pages, certificate_pages, project_pages, team_pages
from crowdwise.web.rendering import HEADERS


class _Files(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        # Checked on every load, so that an upgrade never pairs a new page with an old script.
        response.headers.update(HEADERS | {"Cache-Control": "no-cache"})
        return response


def install(app: FastAPI) -> None:
    app.include_router(account_pages.router, include_in_schema=False)
    app.include_router(project_pages.router, include_in_schema=False)
    app.include_router(certificate_pages.router, include_in_schema=False)
    app.include_router(team_pages.router, include_in_schema=False)
    app.mount("/static", _Files(directory=Path(__file__).with_name("static")))
