"""Relative addresses in place of the framework's own, since a proxy may put us under any path."""

from urllib.parse import unquote

from fastapi import FastAPI
from fastapi.openapi.docs import get_swagger_ui_html, get_swagger_ui_oauth2_redirect_html
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse
from starlette.routing import Match
from starlette.types import Receive, Scope, Send

# Where FastAPIOffline serves Swagger's files.
_FILES = "static-offline-docs"


def install(app: FastAPI) -> None:
    @app.get("/docs", include_in_schema=False)
    async def api_page() -> HTMLResponse:
        return get_swagger_ui_html(
            title=f"{app.title} API",
            openapi_url="docs.json",
            swagger_js_url=f"{_FILES}/swagger-ui-bundle.js",
            swagger_css_url=f"{_FILES}/swagger-ui.css",
            swagger_favicon_url="static/icon.svg",
            # Each route shows its own shapes, and a list of them all is slow to draw.
            swagger_ui_parameters={"defaultModelsExpandDepth": -1},
        )

    app.get("/docs/oauth2-redirect", include_in_schema=False)(get_swagger_ui_oauth2_redirect_html)

    # Apart from /openapi.json, since a client generated from that could not use a relative server.
    @app.get("/docs.json", include_in_schema=False)
    def description_for_api_page() -> JSONResponse:
        return JSONResponse(app.openapi() | {"servers": [{"url": "."}]})

    async def unmatched(scope: Scope, receive: Receive, send: Send) -> None:
        target = _without_final_slash(app, scope)
        await (RedirectResponse(target) if target else app.router.not_found)(scope, receive, send)

    app.router.redirect_slashes = False
    app.router.default = unmatched


def _without_final_slash(app: FastAPI, scope: Scope) -> str | None:
    """The relative address of the route that this request would have matched without it."""
    asked: str = scope["raw_path"].decode("latin-1")
    path = asked.rstrip("/")
    trimmed = {**scope, "path": unquote(path)}
    if path == asked or all(route.matches(trimmed)[0] is Match.NONE for route in app.routes):
        return None
    target = "../" * (asked.count("/") - 1) + path[1:]
    query = scope["query_string"].decode("latin-1")
    return f"{target}?{query}" if query else target
