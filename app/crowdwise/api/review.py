from fastapi import APIRouter

from crowdwise.api.access import REVIEWERS_ONLY, Id, Member, Paging, Store
from crowdwise.api.guard import GuardedRoute
from crowdwise.api.problems import documented
from crowdwise.schemas.common import Page
from crowdwise.schemas.items import ReviewDecision
from crowdwise.schemas.tasks import TaskItem
from crowdwise.services import review

router = APIRouter(
    prefix="/projects/{project_id}/review",
    tags=["review"],
    route_class=GuardedRoute,
    dependencies=REVIEWERS_ONLY,
)


@router.get("")
def list_review_queue(project_id: Id, window: Paging, store: Store) -> Page[TaskItem]:
    """The items that everyone who could answer has skipped."""
    with store.read() as db:
        return review.page(db, project_id, window)


@router.post("", responses=documented(409))
def decide_item(
    project_id: Id, body: ReviewDecision, caller: Member, store: Store
) -> ReviewDecision:
    """The decision becomes gold. A reviewer decides items in the queue; a manager, any item."""
    with store.write() as db:
        review.decide(db, project_id, body, queued_only=not caller.is_manager)
    return body
