from fastapi import APIRouter, Response

from crowdwise.api.access import Id, Store
from crowdwise.api.exports import a_binary_file, saved_as
from crowdwise.api.guard import GuardedRoute
from crowdwise.api.problems import BATCH_BODY_LIMIT, documented
from crowdwise.db import disk
from crowdwise.schemas.items import PredictionRequest, Predictions
from crowdwise.schemas.jobs import Job
from crowdwise.services.common import jobs, lookup
from crowdwise.services.projects import encoders, predictions
from crowdwise.services.selection import retrains

router = APIRouter(tags=["models"], route_class=GuardedRoute)

_ZIP = "application/zip"


@router.post("/projects/{project_id}/retrain", status_code=202)
def retrain(project_id: Id, store: Store) -> Job:
    """Starts a job that covers every item and answer so far, and retries unread pictures."""
    with store.write() as db:
        lookup.project(db, project_id, lock=True)
        encoders.forget_failures(db, project_id)
        return jobs.get(db, retrains.request(db, project_id))


@router.get("/jobs/{job_id}")
def get_job(job_id: Id, store: Store) -> Job:
    with store.read() as db:
        job = jobs.get(db, job_id)
    # A worker may not even be able to record this.
    if not job.finished_at and store.disk_is_full():
        job.warning = disk.FULL
    return job


@router.post(
    "/projects/{project_id}/predict", responses=documented(409), max_body_size=BATCH_BODY_LIMIT
)
def predict(project_id: Id, body: PredictionRequest, store: Store) -> Predictions:
    """Asks the trained classifier about new items. They are not stored."""
    return predictions.predict(store, project_id, body.items)


@router.get(
    "/projects/{project_id}/classifier",
    response_class=Response,
    responses=a_binary_file(_ZIP) | documented(409),
)
def download_classifier(project_id: Id, store: Store) -> Response:
    """The trained classifier, as a file that `crowdwise predict` uses without the server."""
    name = f"classifier-{project_id}.zip"
    return Response(
        predictions.classifier_file(store, project_id), media_type=_ZIP, headers=saved_as(name)
    )
