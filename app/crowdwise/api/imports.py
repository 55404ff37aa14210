from typing import Annotated

from fastapi import APIRouter, Form, UploadFile
from pydantic import Field, Json, WithJsonSchema

from crowdwise.api.access import Anyone, Id, Paging, Store
from crowdwise.api.guard import GuardedRoute
from crowdwise.api.problems import UPLOAD_LIMIT, documented
from crowdwise.schemas.common import Page, Request
from crowdwise.schemas.imports import ImportOptions, PastImport
from crowdwise.schemas.jobs import Job
from crowdwise.services.common import jobs, lookup, uploads
from crowdwise.services.transfer import import_history, import_undo, imports

router = APIRouter(tags=["imports"], route_class=GuardedRoute)

_OPTIONS_TEXT = {"type": "string", "examples": ['{"roles": {"Message": "text"}}']}


class Upload(Request):
    file: UploadFile
    """CSV, TSV, JSON, JSON Lines, xlsx or Parquet; or a zip of pictures, with or without one."""
    options: Annotated[Json[ImportOptions], WithJsonSchema(_OPTIONS_TEXT)] = Field(
        default="{}", validate_default=True
    )
    """A JSON object: layout, roles, other_columns, sheet, encoding, header_row, quoted,
    unnest, decimal, annotator, model, class_names, no_answer, match_content and on_change (refuse,
    update or skip). What is left out is worked out from the file."""


UploadForm = Annotated[Upload, Form(media_type="multipart/form-data")]


def _start(
    store: Store, kind: str, project_id: int | None, form: Upload, manager_id: int | None = None
) -> Job:
    with uploads.stored(store, form.file.file) as upload_id, store.write() as db:
        if project_id is not None:
            lookup.project(db, project_id)
        job_id = imports.request(db, kind, project_id, upload_id, form.file.filename, form.options)
        jobs.belongs_to(db, job_id, manager_id)
        return jobs.get(db, job_id)


@router.post("/projects/{project_id}/imports", status_code=202, max_body_size=UPLOAD_LIMIT)
def import_file(project_id: Id, form: UploadForm, store: Store) -> Job:
    """Starts a job that adds all of the file's items, answers and predictions, or none."""
    return _start(store, jobs.IMPORT, project_id, form)


@router.get("/projects/{project_id}/imports")
def list_imports(project_id: Id, window: Paging, store: Store) -> Page[PastImport]:
    """The files that were added, oldest first."""
    with store.read() as db:
        return import_history.page(db, project_id, window)


@router.delete(
    "/projects/{project_id}/imports/{job_id}", status_code=202, responses=documented(409)
)
def undo_import(project_id: Id, job_id: Id, store: Store) -> Job:
    """Starts a job that removes what the import added, so that its ids are free again."""
    with store.snapshot() as db:
        import_undo.check(db, project_id, job_id)
    with store.write() as db:
        return jobs.get(db, import_undo.request(db, project_id, job_id))


@router.post("/previews", status_code=202, max_body_size=UPLOAD_LIMIT)
def preview_file(form: UploadForm, store: Store, caller: Anyone) -> Job:
    """Starts a job that adds nothing. Its `result` has the columns' roles and the counts."""
    return _start(store, jobs.PREVIEW, None, form, caller.manager_id)


@router.post("/projects/{project_id}/previews", status_code=202, max_body_size=UPLOAD_LIMIT)
def preview_import(project_id: Id, form: UploadForm, store: Store) -> Job:
    """As `/previews`. The `result` also says what is new to the project, the same and changed."""
    return _start(store, jobs.PREVIEW, project_id, form)
