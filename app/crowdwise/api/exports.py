from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from crowdwise.api.access import MANAGERS_ONLY, Id, Store
from crowdwise.api.guard import GuardedRoute
from crowdwise.formats.writers import MEDIA_TYPES, ExportFormat, Table, encode
from crowdwise.services import exports

router = APIRouter(
    prefix="/projects/{project_id}/export",
    tags=["exports"],
    route_class=GuardedRoute,
    dependencies=MANAGERS_ONLY,
    default_response_class=StreamingResponse,
)

Format = Annotated[ExportFormat, Query(alias="format")]
_FILE: dict[int | str, dict[str, Any]] = {
    200: {"content": {media: {"schema": {"type": "string"}} for media in MEDIA_TYPES.values()}}
}


def _download(table: Table, name: str, file_format: ExportFormat) -> StreamingResponse:
    return StreamingResponse(
        encode(table, file_format),
        media_type=f"{MEDIA_TYPES[file_format]}; charset=utf-8",
        headers={"Content-Disposition": f'attachment; filename="{name}.{file_format}"'},
    )


@router.get("/labels", responses=_FILE)
def export_labels(project_id: Id, store: Store, file_format: Format = "csv") -> StreamingResponse:
    """A row for every item: id, label, confidence, source, answer_count, tied and the content."""
    return _download(exports.labels(store, project_id), f"labels-{project_id}", file_format)


@router.get("/answers", responses=_FILE)
def export_answers(project_id: Id, store: Store, file_format: Format = "csv") -> StreamingResponse:
    """A row for every live answer: item_id, annotator, label, price, source and answered_at."""
    return _download(exports.answers(store, project_id), f"answers-{project_id}", file_format)
