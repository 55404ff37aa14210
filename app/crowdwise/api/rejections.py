from fastapi import APIRouter

from crowdwise.api.access import Id, Store
from crowdwise.api.guard import GuardedRoute
from crowdwise.api.problems import documented
from crowdwise.schemas.answers import Reinstated, Rejected, Rejection
from crowdwise.services.people import rejections

router = APIRouter(
    prefix="/projects/{project_id}",
    tags=["rejections"],
    route_class=GuardedRoute,
    responses=documented(409),
)


@router.post("/answers/{answer_id}/rejection")
def reject_answer(project_id: Id, answer_id: Id, body: Rejection, store: Store) -> Rejected:
    """It stops counting, and its place is free for someone else."""
    with store.write() as db:
        return rejections.reject_answer(db, project_id, answer_id, pay=body.pay)


@router.delete("/answers/{answer_id}/rejection")
def reinstate_answer(project_id: Id, answer_id: Id, store: Store) -> Reinstated:
    """It counts again, and is paid in full."""
    with store.write() as db:
        return rejections.reinstate_answer(db, project_id, answer_id)


@router.post("/annotators/{annotator_id}/rejection")
def reject_annotator(project_id: Id, annotator_id: Id, body: Rejection, store: Store) -> Rejected:
    """None of their answers counts any more, nor any imported later. They are paused."""
    with store.write() as db:
        return rejections.reject_annotator(db, project_id, annotator_id, pay=body.pay)


@router.delete("/annotators/{annotator_id}/rejection")
def reinstate_annotator(project_id: Id, annotator_id: Id, store: Store) -> Reinstated:
    """Their answers count and are paid again, but for those rejected singly. They stay paused."""
    with store.write() as db:
        return rejections.reinstate_annotator(db, project_id, annotator_id)
