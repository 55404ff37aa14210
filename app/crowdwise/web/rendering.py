"""Templates, and the headers that every page carries."""

from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from crowdwise.questions.form import KINDS
from crowdwise.schemas.contents import whole_text
from crowdwise.schemas.managers import MIN_PASSWORD_LENGTH
from crowdwise.schemas.questions import MAX_QUESTIONS, SIDES
from crowdwise.services.common import media_links
from crowdwise.services.money import budget
from crowdwise.services.people import own_work, studies
from crowdwise.web import charts, wording

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; "
        # An item's picture is on any host, or is fetched with the token and shown as a blob.
        "img-src 'self' blob: http: https:; "
        "media-src 'self' http: https:; "
        "connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

_templates = Environment(
    loader=PackageLoader("crowdwise.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters["study_currency"] = studies.currency
_templates.filters |= {"whole_text": whole_text, "linked": media_links.shown, "zip": zip}
_templates.filters |= wording.FILTERS | {"unspent": budget.unspent, "committed": budget.committed}
_templates.globals |= {
    "STATES": wording.STATES,
    "SOURCES": wording.SOURCES,
    "MODEL_KINDS": wording.MODEL_KINDS,
    "STOP_REASONS": wording.STOP_REASONS,
    "EXPECTATIONS": wording.EXPECTATIONS,
    "MIN_PASSWORD_LENGTH": MIN_PASSWORD_LENGTH,
    "SIDES": SIDES,
    "MAX_QUESTIONS": MAX_QUESTIONS,
    "QUESTION_KINDS": KINDS,
    "accuracy_chart": charts.accuracy_chart,
    "forecast_chart": charts.forecast_chart,
}


def root_of(request: Request) -> str:
    """Links are relative, so that a proxy may serve the site under any path."""
    return "../" * (request.scope["path"].count("/") - 1) or "./"


def render(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    known = {
        name: getattr(request.state, name, None) for name in ("session", "rights", "read_only")
    }
    settings = request.app.state.settings
    shared = known | {
        "root": root_of(request),
        "single_sign_on": settings.oidc_issuer is not None,
        "passwords": settings.passwords,
        "has_own_page": own_work.COOKIE in request.cookies,
    }
    return HTMLResponse(text(template, **shared | values), status, HEADERS)


def text(template: str, /, **values: Any) -> str:
    return _templates.get_template(f"{template}.html").render(values)
