from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse

from crowdwise.api.access import Id, Paging, PublicUrl, Seed, Store
from crowdwise.api.exports import a_file, saved_as
from crowdwise.api.guard import GuardedRoute
from crowdwise.api.problems import documented
from crowdwise.schemas.common import Page
from crowdwise.schemas.recruiting import (
    Code,
    IssuedJoinLink,
    JoinLink,
    JoinLinkCreate,
    JoinLinkUpdate,
    StudyCurrency,
)
from crowdwise.services.people import bonuses, recruiting

router = APIRouter(prefix="/projects/{project_id}", tags=["recruiting"], route_class=GuardedRoute)


@router.post("/join-links", status_code=201, responses=documented(409))
def add_join_link(
    project_id: Id, body: JoinLinkCreate, store: Store, public_url: PublicUrl, seed: Seed
) -> IssuedJoinLink:
    """One link for many people. Each who opens it becomes an annotator."""
    with store.write() as db:
        return recruiting.add(db, project_id, body, public_url, seed)


@router.get("/join-links")
def list_join_links(project_id: Id, window: Paging, store: Store) -> Page[JoinLink]:
    with store.read() as db:
        return recruiting.page(db, project_id, window)


@router.patch("/join-links/{link_id}", responses=documented(409))
def update_join_link(project_id: Id, link_id: Id, body: JoinLinkUpdate, store: Store) -> JoinLink:
    with store.write() as db:
        return recruiting.update(db, project_id, link_id, body)


@router.get(
    "/payouts/{payout_id}/prolific",
    response_class=Response,
    responses=documented(409) | a_file(["text/plain"]),
)
def export_prolific_bonuses(
    project_id: Id,
    payout_id: Id,
    store: Store,
    study_id: Code | None = None,
    currency: StudyCurrency | None = None,
) -> Response:
    """The batch's participants as `participant_id,amount` lines, for Prolific's bulk bonus.

    Prolific takes one study's at a time, so give `study_id` if there are several. With the study's
    `currency`, amounts in any other are refused.
    """
    with store.read() as db:
        lines = bonuses.lines(db, project_id, payout_id, study_id, currency)
    name = f"prolific-bonuses-{payout_id}{f'-{study_id}' if study_id else ''}.csv"
    return PlainTextResponse(lines, headers=saved_as(name))
