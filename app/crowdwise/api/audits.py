from fastapi import APIRouter

from crowdwise.api.access import Anyone, HideIds, Id, Paging, Store
from crowdwise.api.guard import GuardedRoute
from crowdwise.api.problems import documented
from crowdwise.schemas.audits import Audit, AuditAnswer, AuditCreate, AuditProgress
from crowdwise.schemas.common import Page
from crowdwise.services.quality import audits

router = APIRouter(
    prefix="/projects/{project_id}/audits", tags=["audits"], route_class=GuardedRoute
)


@router.post("", status_code=201, responses=documented(409))
def draw_audit(project_id: Id, body: AuditCreate, store: Store) -> Audit:
    """Draws a random sample of the items, notes their labels, and reserves the auditor's pay."""
    with store.write() as db:
        return audits.draw(db, project_id, body)


@router.get("")
def list_audits(project_id: Id, window: Paging, store: Store) -> Page[Audit]:
    with store.snapshot() as db:
        return audits.page(db, project_id, window)


@router.get("/{audit_id}")
def get_audit(project_id: Id, audit_id: Id, store: Store) -> Audit:
    with store.snapshot() as db:
        return audits.get(db, project_id, audit_id)


@router.post("/{audit_id}/close")
def close_audit(project_id: Id, audit_id: Id, store: Store) -> Audit:
    """Ends it early. The result rests on what was judged, and the rest of the money is freed."""
    with store.write() as db:
        return audits.close(db, project_id, audit_id)


@router.get("/{audit_id}/next")
def next_audit_item(
    project_id: Id, audit_id: Id, caller: Anyone, store: Store, hide_ids: HideIds = False
) -> AuditProgress:
    """For its auditor: the next item, with no label and no answers."""
    with store.snapshot() as db:
        return audits.progress(db, project_id, audit_id, caller, hide_ids=hide_ids)


@router.post("/{audit_id}/answers", responses=documented(409))
def answer_audit(
    project_id: Id,
    audit_id: Id,
    body: AuditAnswer,
    caller: Anyone,
    store: Store,
    hide_ids: HideIds = False,
) -> AuditProgress:
    """For its auditor: judges the next item, or changes an earlier answer at no second charge."""
    with store.write() as db:
        return audits.answer(db, project_id, audit_id, body, caller, hide_ids=hide_ids)
