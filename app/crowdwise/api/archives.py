from typing import Annotated

from fastapi import APIRouter, Form, Response, UploadFile
from fastapi.responses import StreamingResponse

from crowdwise.api.access import Anyone, Id, Seed, Store
from crowdwise.api.exports import a_file, send_file
from crowdwise.api.guard import GuardedRoute
from crowdwise.api.problems import UPLOAD_LIMIT
from crowdwise.formats.archive import reader
from crowdwise.schemas.common import Name, Request
from crowdwise.schemas.jobs import Job
from crowdwise.services.common import jobs, uploads
from crowdwise.services.transfer import archives, restores

router = APIRouter(tags=["archives"], route_class=GuardedRoute)

_ZIP = "application/zip"


class ArchiveUpload(Request):
    file: UploadFile
    name: Name | None = None
    """For the new project, in place of the archive's."""


@router.get(
    "/projects/{project_id}/archive", response_class=StreamingResponse, responses=a_file([_ZIP])
)
def download_archive(project_id: Id, store: Store) -> Response:
    """The whole project as of one moment, without tokens or models."""
    return send_file(archives.archive(store, project_id), f"project-{project_id}.zip", _ZIP)


@router.post("/restores", status_code=202, max_body_size=UPLOAD_LIMIT)
def restore_archive(
    form: Annotated[ArchiveUpload, Form(media_type="multipart/form-data")],
    store: Store,
    seed: Seed,
    caller: Anyone,
) -> Job:
    """Starts a job that makes a new project of an archive. Its `result` has the `project_id`."""
    file = form.file.file
    # Opening is enough to refuse a foreign, newer or oversized file at once.
    with reader.opened(file):
        file.seek(0)
    with uploads.stored(store, file) as upload_id, store.write() as db:
        job_id = restores.request(db, upload_id, form.name, seed)
        jobs.belongs_to(db, job_id, caller.manager_id)
        return jobs.get(db, job_id)
