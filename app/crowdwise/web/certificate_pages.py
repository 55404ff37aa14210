"""Planning, judging and reading certificates, and the file that a manager hands on."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Response

from crowdwise.db.tables import Project
from crowdwise.schemas.certificates import CertificateDetail, EstimateQuery
from crowdwise.schemas.common import written
from crowdwise.services.common import lookup
from crowdwise.services.people import annotators
from crowdwise.services.proof import estimates, reports
from crowdwise.web import rendering
from crowdwise.web.project_pages import Id, Visit
from crowdwise.web.visits import ALL, PageRoute

router = APIRouter(prefix="/projects/{project_id}/certificates", route_class=PageRoute)

_STYLES = [Path(__file__).with_name("static") / name for name in ("base.css", "certificate.css")]


@router.get("")
def certificate_list(
    visit: Visit,
    percent: float | None = None,
    judge: Annotated[list[int] | None, Query()] = None,
    price: str | None = None,
) -> Response:
    if not visit.focus.question:
        return visit.show("not_aggregated", tab="Certificates")
    with visit.store.snapshot() as db:
        project = lookup.project(db, visit.project_id)
        target = project.goal_accuracy if percent is None else round(percent / 100, 6)
        if price is None and project.goal == "prove":
            price = written(project.judge_price or 0)
        attempts = reports.page(db, visit.project_id, ALL).results
        team = annotators.page(db, visit.project_id, ALL).results
        people = [each for each in team if not (each.removed or each.imported or each.llm)]
        judges = [each for each in people if each.id in (judge or ())]
        dearest = max((each.price for each in judges), default=None)
        query = EstimateQuery.model_validate(
            {"target": target, "price": price or dearest, "question": visit.question}
        )
        running = next((each.id for each in attempts if each.state == "open"), None)
        can_start = not running and project.item_count
        shown = {
            "running": running and reports.get(db, visit.project_id, running),
            "estimate": can_start and estimates.get(db, visit.project_id, query),
        }
    asked = {"target": query.target, "judge_ids": [each.id for each in judges], "price": price}
    return visit.show("certificates", attempts=attempts, people=people, asked=asked, **shown)


@router.get("/{certificate_id}")
def certificate_page(visit: Visit, certificate_id: Id) -> Response:
    with visit.store.snapshot() as db:
        certificate = reports.get(db, visit.project_id, certificate_id)
    return visit.show("certificate", certificate=certificate)


def document(certificate: CertificateDetail, project: Project) -> str:
    """One file that opens anywhere, with no server and no account."""
    style = "".join(path.read_text(encoding="utf-8") for path in _STYLES)
    return rendering.text(
        "certificate_file",
        certificate=certificate,
        name=project.name,
        form=lookup.form(project),
        css=style,
    )
