from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse

from crowdwise.api.access import Id, Paging, Store
from crowdwise.api.exports import A_TABLE, Format, send_table
from crowdwise.api.guard import GuardedRoute
from crowdwise.api.problems import documented
from crowdwise.schemas.common import Page
from crowdwise.schemas.payouts import Owed, Payout, PayoutCreate, RecordedPayout
from crowdwise.services.money import payouts

router = APIRouter(prefix="/projects/{project_id}", tags=["payouts"], route_class=GuardedRoute)

_REPEATED = {"model": RecordedPayout, "description": "The batch that already has this reference"}


@router.get("/owed")
def get_owed(project_id: Id, store: Store) -> Owed:
    """What each annotator has earned, has been paid and is still owed."""
    with store.read() as db:
        return payouts.owed(db, project_id)


@router.post("/payouts", status_code=201, responses=documented(409) | {200: _REPEATED})
def record_payout(
    project_id: Id, body: PayoutCreate, store: Store, response: Response
) -> RecordedPayout:
    """Records what is owed as paid, in one batch. No money is sent: pay from the batch."""
    with store.write() as db:
        payout = payouts.record(db, project_id, body)
    if payout.repeated:
        response.status_code = 200
    return payout


@router.get("/payouts")
def list_payouts(project_id: Id, window: Paging, store: Store) -> Page[Payout]:
    with store.read() as db:
        return payouts.page(db, project_id, window)


@router.get("/payouts/{payout_id}")
def get_payout(project_id: Id, payout_id: Id, store: Store) -> Payout:
    with store.read() as db:
        return payouts.get(db, project_id, payout_id)


@router.get("/payouts/{payout_id}/export", response_class=StreamingResponse, responses=A_TABLE)
def export_payout(
    project_id: Id, payout_id: Id, store: Store, file_format: Format = "csv"
) -> Response:
    """A row for each annotator in the batch."""
    with store.read() as db:
        table = payouts.table(db, project_id, payout_id)
    return send_table(table, f"payout-{payout_id}", file_format)
