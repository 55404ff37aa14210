from fastapi import APIRouter

from crowdwise.api.access import Id, Store
from crowdwise.api.guard import GuardedRoute
from crowdwise.api.problems import documented
from crowdwise.schemas.jobs import Job
from crowdwise.schemas.language_models import TrialCreate
from crowdwise.services.common import jobs
from crowdwise.services.work import llm_trials

router = APIRouter(tags=["annotators"], route_class=GuardedRoute)


@router.post("/projects/{project_id}/model-trials", status_code=202, responses=documented(409))
def try_model(project_id: Id, body: TrialCreate, store: Store) -> Job:
    """Starts a job that asks a language model about three items, and keeps no answer.

    Its `result` has the `calls`, each with its reply, and their `cost`, which the budget pays.
    """
    with store.write() as db:
        return jobs.get(db, llm_trials.request(db, project_id, body))
