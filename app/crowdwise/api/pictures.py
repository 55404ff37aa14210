from typing import Annotated

from fastapi import APIRouter, Path, Response, UploadFile

from crowdwise.api.access import Anyone, Id, Store
from crowdwise.api.exports import a_binary_file
from crowdwise.api.guard import GuardedRoute
from crowdwise.api.problems import MEGABYTE
from crowdwise.formats.pictures.decoding import MAX_PICTURE_BYTES, identify
from crowdwise.schemas.pictures import Picture
from crowdwise.services.common import lookup, picture_access, pictures

router = APIRouter(
    prefix="/projects/{project_id}/pictures", tags=["pictures"], route_class=GuardedRoute
)

_HEADERS = {"X-Content-Type-Options": "nosniff", "Cache-Control": "private, no-cache"}


@router.post("", status_code=201, max_body_size=MAX_PICTURE_BYTES + MEGABYTE)
def upload_picture(project_id: Id, file: UploadFile, store: Store) -> Picture:
    """Stores one picture, for an item or a prediction to name. For many, import a zip."""
    content = file.file.read()
    media_type = identify(content)
    with store.write() as db:
        lookup.project(db, project_id, lock=True)
        digest = pictures.store(db, project_id, content, media_type)
    return Picture(digest=digest, media_type=media_type)


@router.get("/{digest}", response_class=Response, responses=a_binary_file("image/*"))
def get_picture(
    project_id: Id, digest: Annotated[str, Path(pattern=r"^\w+$")], caller: Anyone, store: Store
) -> Response:
    """For managers and reviewers; for an annotator, only the picture of a task they were given."""
    with store.read() as db:
        picture = picture_access.get(db, project_id, digest, caller)
    return Response(picture.content, media_type=picture.media_type, headers=_HEADERS)
