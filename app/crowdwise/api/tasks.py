from fastapi import APIRouter, Request

from crowdwise.api import queueing
from crowdwise.api.access import HideIds, Id, OneItem, OwnId, Paging, Store, own_id
from crowdwise.api.guard import GuardedRoute
from crowdwise.api.problems import documented
from crowdwise.api.queueing import QueuedRoute
from crowdwise.schemas.annotators import Me
from crowdwise.schemas.answers import Answer, Choice
from crowdwise.schemas.common import Page
from crowdwise.schemas.review import Flag, FlagCreate
from crowdwise.schemas.tasks import NextTask, Skipped, TaskOffered, TaskRecord, alias_for
from crowdwise.services.people import annotators
from crowdwise.services.quality import flags
from crowdwise.services.work import routing, tasks

router = APIRouter(tags=["tasks"], route_class=GuardedRoute)
queued = APIRouter(tags=["tasks"], route_class=QueuedRoute)


@queued.post("/projects/{project_id}/next-task")
async def next_task(project_id: Id, request: Request, hide_ids: HideIds = False) -> NextTask:
    """An annotator gets their open task, or else the best new one for them.

    For a manager the router picks the item and the annotator, and leases the task to that
    annotator, whose next call returns it.
    """
    queues, caller = queueing.of(request)
    if caller.annotator_id is None:
        return await queues.write(caller, project_id, routing.assign, project_id)
    reply = await queues.write(caller, project_id, routing.pull, project_id, caller.annotator_id)
    if hide_ids and isinstance(reply, TaskOffered):
        reply.task.item = reply.task.item.known_as(alias_for(reply.task.id))
    return reply


@queued.post("/tasks/{task_id}/answer", responses=documented(409))
async def answer_task(
    task_id: Id, body: Choice, request: Request, hide_ids: HideIds = False
) -> Answer:
    """The same answer again changes nothing. A late one counts if money and a place remain."""
    queues, caller = queueing.of(request)
    answer = await queues.write(
        caller, caller.project_id, tasks.answer, task_id, await own_id(caller), body.given
    )
    return answer.model_copy(update={"item_id": alias_for(task_id)}) if hide_ids else answer


@router.post("/tasks/{task_id}/skip", responses=documented(409))
def skip_task(task_id: Id, annotator_id: OwnId, store: Store) -> Skipped:
    """Costs nothing. The item is never offered to this annotator again."""
    with store.write() as db:
        return tasks.skip(db, task_id, annotator_id)


@router.post("/tasks/{task_id}/flag", responses=documented(409))
def flag_task(
    task_id: Id, body: FlagCreate, annotator_id: OwnId, store: Store, hide_ids: HideIds = False
) -> Flag:
    """Skips the task, and sends its item to review with a comment."""
    with store.write() as db:
        flag = flags.raise_on(db, task_id, annotator_id, body.comment)
    return flag.model_copy(update={"item_id": alias_for(task_id)}) if hide_ids else flag


@router.get("/me")
def get_me(annotator_id: OwnId, store: Store) -> Me:
    """The calling annotator's project, classes and earnings."""
    with store.read() as db:
        return annotators.me(db, annotator_id)


@router.get("/projects/{project_id}/tasks")
def list_tasks(
    project_id: Id, window: Paging, store: Store, item_id: OneItem = None
) -> Page[TaskRecord]:
    """Every task, oldest first, with why it went to whom."""
    with store.read() as db:
        return tasks.page(db, project_id, window, item_id)
