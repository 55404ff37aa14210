"""Who may see an uploaded picture."""

from sqlalchemy import Connection, exists, select

from crowdwise.db.tables import Item, Picture, Task
from crowdwise.errors import NotFoundError
from crowdwise.services import pictures
from crowdwise.services.tokens import Caller


def get(db: Connection, project_id: int, digest: str, caller: Caller) -> Picture:
    entitled = caller.is_manager or caller.reviewer or _was_given(db, caller, digest)
    picture = pictures.find(db, project_id, digest) if entitled else None
    if picture is None:
        raise NotFoundError("there is no such picture, or it is not of one of your tasks")
    return picture


def _was_given(db: Connection, caller: Caller, digest: str) -> bool:
    theirs = (Task.item_id == Item.id) & (Task.annotator_id == caller.annotator_id)
    return bool(db.scalar(select(exists().where(Item.picture == digest, theirs))))
