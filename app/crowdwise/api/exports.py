from collections.abc import Generator, Iterable
from itertools import chain
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

from crowdwise.api.access import Id, Store
from crowdwise.api.guard import GuardedRoute
from crowdwise.formats.writing.cells import Table
from crowdwise.formats.writing.read_ahead import read_ahead
from crowdwise.formats.writing.writers import MEDIA_TYPES, encode
from crowdwise.schemas.common import MAX_ID
from crowdwise.schemas.exports import ExportFormat
from crowdwise.services.transfer import exports, label_studio_export

router = APIRouter(
    prefix="/projects/{project_id}/export",
    tags=["exports"],
    route_class=GuardedRoute,
    default_response_class=StreamingResponse,
)

Format = Annotated[ExportFormat, Query(alias="format")]
Asked = Annotated[str | None, Query(max_length=200, description="By default, the first.")]
Certified = Annotated[
    int | None,
    Query(ge=0, le=MAX_ID, description="Gives id, label and judged, as this certificate proved."),
]


def a_file(media_types: Iterable[str]) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {media: {"schema": {"type": "string"}} for media in media_types}}}


def a_binary_file(media_type: str) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {media_type: {"schema": {"type": "string", "format": "binary"}}}}}


A_TABLE = a_file(MEDIA_TYPES.values())


def saved_as(name: str) -> dict[str, str]:
    """Without this header, a browser shows the file in place of the page."""
    return {"Content-Disposition": f'attachment; filename="{name}"'}


def send_file(chunks: Generator[bytes, None, None], name: str, media_type: str) -> Response:
    rest = read_ahead(chunks)
    # The status is sent only after the first chunk, so that a refusal can still be one.
    content = chain([next(rest, b"")], rest)
    return StreamingResponse(content, media_type=media_type, headers=saved_as(name))


def send_table(table: Table, name: str, file_format: ExportFormat) -> Response:
    suffix = file_format.partition("-")[0]
    return send_file(encode(table, file_format), f"{name}.{suffix}", MEDIA_TYPES[file_format])


@router.get("/labels", responses=A_TABLE)
def export_labels(
    project_id: Id, store: Store, file_format: Format = "csv", certificate: Certified = None
) -> Response:
    """A row for every item that is not withdrawn: its label, probabilities and content."""
    if certificate is not None:
        table = exports.certified(store, project_id, certificate)
        return send_table(table, f"certified-labels-{certificate}", file_format)
    table = exports.labels(store, project_id, nested=file_format == "jsonl")
    return send_table(table, f"labels-{project_id}", file_format)


@router.get("/answers", responses=A_TABLE)
def export_answers(project_id: Id, store: Store, file_format: Format = "csv") -> Response:
    """A row for every live answer: item_id, annotator, label, price, source and answered_at."""
    table = exports.answers(store, project_id, nested=file_format == "jsonl")
    return send_table(table, f"answers-{project_id}", file_format)


@router.get("/crowd-kit", responses=A_TABLE)
def export_crowd_kit(
    project_id: Id, store: Store, file_format: Format = "csv", question: Asked = None
) -> Response:
    """Live answers but copies, as task, worker and label, which crowd-kit reads as they are."""
    table = exports.crowd_kit(store, project_id, question)
    return send_table(table, f"crowd-kit-{project_id}", file_format)


@router.get("/label-studio", responses=a_file(["application/json"]))
def export_label_studio(project_id: Id, store: Store) -> Response:
    """Tasks for Label Studio to import: answers as annotations, and labels as predictions."""
    tasks = label_studio_export.tasks(store, project_id)
    return send_file(tasks, f"label-studio-{project_id}.json", "application/json")


@router.get("/label-studio-config", responses=a_file(["application/xml"]))
def export_label_studio_config(project_id: Id, store: Store) -> Response:
    """The labelling config that those tasks need."""
    with store.read() as db:
        config = label_studio_export.config(db, project_id)
    name = f"label-studio-{project_id}.config.xml"
    return Response(config, media_type="application/xml", headers=saved_as(name))
