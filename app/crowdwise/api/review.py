from fastapi import APIRouter

from crowdwise.api.access import Anyone, Id, OneItem, Paging, Store
from crowdwise.api.guard import GuardedRoute
from crowdwise.api.problems import documented
from crowdwise.schemas.common import Page
from crowdwise.schemas.items import ReviewDecision
from crowdwise.schemas.review import Flag, ReviewQueue
from crowdwise.services.quality import flags, review

router = APIRouter(prefix="/projects/{project_id}", tags=["review"], route_class=GuardedRoute)


@router.get("/review")
def list_review_queue(project_id: Id, window: Paging, caller: Anyone, store: Store) -> ReviewQueue:
    """Flagged items, those that everyone has skipped, and open disputes: most valuable first."""
    with store.snapshot() as db:
        return review.page(db, project_id, window, for_manager=caller.is_manager)


@router.get("/review/too-quick")
def list_too_quick(project_id: Id, window: Paging, store: Store) -> ReviewQueue:
    """Items that people have answered only too quickly to have read them: least sure first."""
    with store.snapshot() as db:
        return review.too_quick(db, project_id, window)


@router.post("/review", responses=documented(409))
def decide_item(
    project_id: Id, body: ReviewDecision, caller: Anyone, store: Store
) -> ReviewDecision:
    """The decision becomes gold, and resolves the item's flags.

    A reviewer decides queued items and may change their own decisions; a manager, any item.
    """
    with store.write() as db:
        review.decide(db, project_id, body, caller.annotator_id)
    return body


@router.get("/flags")
def list_flags(project_id: Id, window: Paging, store: Store, item_id: OneItem = None) -> Page[Flag]:
    with store.read() as db:
        return flags.page(db, project_id, window, item_id)
