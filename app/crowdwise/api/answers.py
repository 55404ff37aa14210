from fastapi import APIRouter

from crowdwise.api.access import Anyone, HideIds, Id, OneItem, Paging, Store
from crowdwise.api.guard import GuardedRoute
from crowdwise.api.problems import BATCH_BODY_LIMIT, documented
from crowdwise.schemas.answers import Answer, AnswerBatch, Choice
from crowdwise.schemas.common import Added, Page
from crowdwise.schemas.tasks import alias_for
from crowdwise.services.transfer import imported_answers
from crowdwise.services.work import answers

router = APIRouter(tags=["answers"], route_class=GuardedRoute)


@router.post(
    "/projects/{project_id}/answers",
    status_code=201,
    responses=documented(409),
    max_body_size=BATCH_BODY_LIMIT,
)
def import_answers(project_id: Id, body: AnswerBatch, store: Store) -> Added:
    """Adds answers got elsewhere, at no charge: all of them or none."""
    with store.write() as db:
        return imported_answers.add(db, project_id, body.answers)


@router.get("/projects/{project_id}/answers")
def list_answers(
    project_id: Id, window: Paging, store: Store, item_id: OneItem = None
) -> Page[Answer]:
    """Every answer, oldest first, superseded ones included."""
    with store.snapshot() as db:
        return answers.page(db, project_id, window, item_id)


@router.post("/answers/{answer_id}/correction", responses=documented(409))
def correct_answer(
    answer_id: Id, body: Choice, caller: Anyone, store: Store, hide_ids: HideIds = False
) -> Answer:
    """Supersedes an answer, at no second charge. The same correction again changes nothing.

    Annotators correct their own answers, and managers imported ones.
    """
    with store.write() as db:
        answer = answers.correct(db, answer_id, caller.annotator_id, body.given)
    if hide_ids and answer.task_id:
        answer.item_id = alias_for(answer.task_id)
    return answer
