from typing import Annotated

from fastapi import APIRouter, Depends, Response
from fastapi.responses import HTMLResponse

from crowdwise.api.access import Anyone, HideIds, Id, Paging, Store
from crowdwise.api.exports import a_file, saved_as
from crowdwise.api.guard import GuardedRoute
from crowdwise.api.problems import documented
from crowdwise.schemas.audits import AuditAnswer
from crowdwise.schemas.certificates import (
    Certificate,
    CertificateCreate,
    CertificateDetail,
    CertificateEstimate,
    EstimateQuery,
    JudgingProgress,
    Panel,
)
from crowdwise.schemas.common import Page
from crowdwise.services.common import lookup
from crowdwise.services.proof import certificates, desk, estimates, reports
from crowdwise.web import certificate_pages

router = APIRouter(prefix="/projects/{project_id}", tags=["certificates"], route_class=GuardedRoute)

_ONE = "/certificates/{certificate_id}"
_SAME_JUDGES = Panel()


@router.get("/certificate-estimate", responses=documented(409))
def estimate_certificate(
    project_id: Id, query: Annotated[EstimateQuery, Depends()], store: Store
) -> CertificateEstimate:
    """The judge's expected work and pay, for this target and lower ones. It starts nothing."""
    with store.snapshot() as db:
        return estimates.get(db, project_id, query)


@router.post("/certificates", status_code=201, responses=documented(409))
def start_certificate(project_id: Id, body: CertificateCreate, store: Store) -> CertificateDetail:
    """Starts to prove the labels of today's items, and reserves the judges' expected pay."""
    with store.write() as db:
        return reports.get(db, project_id, certificates.start(db, project_id, body))


@router.get("/certificates")
def list_certificates(project_id: Id, window: Paging, store: Store) -> Page[Certificate]:
    """Every attempt. None can be deleted."""
    with store.snapshot() as db:
        return reports.page(db, project_id, window)


@router.get(_ONE)
def get_certificate(project_id: Id, certificate_id: Id, store: Store) -> CertificateDetail:
    with store.snapshot() as db:
        return reports.get(db, project_id, certificate_id)


@router.get(f"{_ONE}/document", response_class=Response, responses=a_file(["text/html"]))
def export_certificate(project_id: Id, certificate_id: Id, store: Store) -> HTMLResponse:
    """The page to hand on, as one HTML file. It names no money."""
    with store.snapshot() as db:
        certificate = reports.get(db, project_id, certificate_id)
        page = certificate_pages.document(certificate, lookup.project(db, project_id))
    return HTMLResponse(page, headers=saved_as(f"certificate-{certificate_id}.html"))


@router.post(f"{_ONE}/close")
def stop_certificate(project_id: Id, certificate_id: Id, store: Store) -> CertificateDetail:
    """It claims nothing. Its verdicts stay in the labels, and the rest of its money is freed."""
    with store.write() as db:
        certificates.stop(db, project_id, certificate_id)
        return reports.get(db, project_id, certificate_id)


@router.post(f"{_ONE}/resume", responses=documented(409))
def resume_certificate(
    project_id: Id, certificate_id: Id, store: Store, body: Panel = _SAME_JUDGES
) -> CertificateDetail:
    """Goes on where it stopped, with the same draw. A body that is not empty names new judges."""
    with store.write() as db:
        panel = body if body.model_fields_set else None
        certificates.resume(db, project_id, certificate_id, panel)
        return reports.get(db, project_id, certificate_id)


@router.get(f"{_ONE}/next")
def next_certificate_item(
    project_id: Id, certificate_id: Id, caller: Anyone, store: Store, hide_ids: HideIds = False
) -> JudgingProgress:
    """For a judge: their next item, with no label and no answers."""
    with store.write() as db:
        return desk.progress(db, project_id, certificate_id, caller, hide_ids=hide_ids)


@router.post(f"{_ONE}/answers", responses=documented(409))
def answer_certificate(
    project_id: Id,
    certificate_id: Id,
    body: AuditAnswer,
    caller: Anyone,
    store: Store,
    hide_ids: HideIds = False,
) -> JudgingProgress:
    """For a judge: judges their next item, or changes an earlier verdict at no second charge."""
    with store.write() as db:
        return desk.answer(db, project_id, certificate_id, body, caller, hide_ids=hide_ids)
