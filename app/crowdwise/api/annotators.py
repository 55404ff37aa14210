from fastapi import APIRouter

from crowdwise.api.access import Anyone, Configuration, Id, Paging, PublicUrl, Seed, Store
from crowdwise.api.guard import GuardedRoute
from crowdwise.api.problems import BATCH_BODY_LIMIT, documented
from crowdwise.schemas.annotators import (
    Annotator,
    AnnotatorCreate,
    AnnotatorUpdate,
    EligibleItems,
    InvitedAnnotator,
)
from crowdwise.schemas.common import Page
from crowdwise.services.accounts import sign_on
from crowdwise.services.people import annotators

router = APIRouter(
    prefix="/projects/{project_id}/annotators", tags=["annotators"], route_class=GuardedRoute
)


@router.post("", status_code=201, responses=documented(409))
def add_annotator(
    project_id: Id,
    body: AnnotatorCreate,
    caller: Anyone,
    settings: Configuration,
    store: Store,
    public_url: PublicUrl,
    seed: Seed,
) -> InvitedAnnotator:
    """A name known from imported answers keeps those answers, and what was learned from them."""
    sign_on.check_usable(settings, body.email)
    with store.write() as db:
        return annotators.add(db, project_id, body, public_url, seed, caller.rights)


@router.get("")
def list_annotators(project_id: Id, window: Paging, store: Store) -> Page[Annotator]:
    with store.read() as db:
        return annotators.page(db, project_id, window)


@router.get("/{annotator_id}")
def get_annotator(project_id: Id, annotator_id: Id, store: Store) -> Annotator:
    with store.read() as db:
        return annotators.get(db, project_id, annotator_id)


@router.patch("/{annotator_id}", responses=documented(409))
def update_annotator(
    project_id: Id, annotator_id: Id, body: AnnotatorUpdate, store: Store
) -> Annotator:
    """Changes the fields that are sent. A new price holds for new tasks only."""
    with store.write() as db:
        return annotators.update(db, project_id, annotator_id, body)


@router.delete("/{annotator_id}")
def remove_annotator(project_id: Id, annotator_id: Id, store: Store) -> Annotator:
    """Ends their access and their open task. Their answers and earnings stay."""
    with store.write() as db:
        return annotators.remove(db, project_id, annotator_id)


@router.post("/{annotator_id}/token", status_code=201, responses=documented(409))
def reissue_annotator_token(
    project_id: Id, annotator_id: Id, store: Store, public_url: PublicUrl
) -> InvitedAnnotator:
    """Revokes their token and invite link, and gives new ones."""
    with store.write() as db:
        return annotators.reinvite(db, project_id, annotator_id, public_url)


@router.put(
    "/{annotator_id}/eligible-items", responses=documented(409), max_body_size=BATCH_BODY_LIMIT
)
def set_eligible_items(
    project_id: Id, annotator_id: Id, body: EligibleItems, store: Store
) -> Annotator:
    """Limits the annotator's new tasks to these items."""
    with store.write() as db:
        return annotators.limit_to(db, project_id, annotator_id, body.item_ids)
